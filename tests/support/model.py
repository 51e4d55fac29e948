"""A real HTTP server on loopback that speaks the chat-completions protocol, and says what a test tells it to."""

import json
from contextlib import suppress

from tests.support.loopback import Handler, LoopbackServer


class ModelServer(LoopbackServer):
    """Each item of `script` answers one call, and the last answers all later ones.

    An item is the output as text, a dict to send as JSON output, or a function that is given the handler.
    """

    def __init__(self):
        super().__init__(_Handler, path="/v1")
        self.script, self.requests = [], []

    def says(self, *script):
        self.script, self.requests = list(script), []


class _Handler(Handler):
    def do_POST(self):
        body = json.loads(self.read_body())
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        if not _is_strict(body.get("response_format", {}).get("json_schema", {}).get("schema", {"type": "null"})):
            self.reply(b'{"error": {"code": "invalid_json_schema", "param": "response_format"}}', 400)
            return
        script = self.server.script
        item = script.pop(0) if len(script) > 1 else script[0]
        with suppress(OSError):
            item(self) if callable(item) else self.complete(item if isinstance(item, str) else json.dumps(item))

    def complete(self, content, finish_reason="stop"):
        self.reply({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]})


def _is_strict(schema):
    """As OpenAI asks of a strict schema: each part has a type, and each object all its properties and no others."""
    if "anyOf" in schema:
        return all(map(_is_strict, schema["anyOf"]))
    if schema.get("type") == "object":
        parts = schema["properties"]
        is_closed = schema.get("additionalProperties") is False and set(schema["required"]) == set(parts)
        return is_closed and all(map(_is_strict, parts.values()))
    return _is_strict(schema["items"]) if "items" in schema else "type" in schema


def hang(handler):
    handler.server.stopping.wait(30)


def trickle(handler):
    """Each byte comes in time; the whole never does."""
    handler.send_response(200)
    handler.send_header("Content-Length", "100000")
    handler.end_headers()
    while not handler.server.stopping.wait(0.02):
        handler.wfile.write(b" ")
