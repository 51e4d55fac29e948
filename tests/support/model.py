"""A real HTTP server on loopback that speaks the chat-completions protocol, and says what a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer(ThreadingHTTPServer):
    """Each item of `script` answers one call, and the last answers all later ones.

    An item is the output as text, a dict to send as JSON output, or a function that is given the handler.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests = [], []
        self.closing = threading.Event()

    def says(self, *script):
        self.script, self.requests = list(script), []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        if not _is_strict(body.get("response_format", {}).get("json_schema", {}).get("schema", {"type": "null"})):
            self.send(b'{"error": {"code": "invalid_json_schema", "param": "response_format"}}', 400)
            return
        script = self.server.script
        item = script.pop(0) if len(script) > 1 else script[0]
        with suppress(OSError):
            item(self) if callable(item) else self.complete(item if isinstance(item, str) else json.dumps(item))

    def complete(self, content, finish_reason="stop"):
        self.send(json.dumps({"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}).encode())

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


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
    handler.server.closing.wait(30)


def trickle(handler):
    """Each byte comes in time; the whole never does."""
    handler.send_response(200)
    handler.send_header("Content-Length", "100000")
    handler.end_headers()
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
