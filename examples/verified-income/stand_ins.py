"""Stand-ins for the three outside systems of sources.toml, with invented records. Run it, then `decisis decide`."""

import json
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

WAGES = {"P-100": "1850.00", "P-200": "5200.00", "P-300": "1500.00", "P-400": "1700.00", "P-500": "900.00"}
PROPERTY = {"P-200": "0", "P-300": "12500.00", "P-500": "180000.00"}
SLOW_WAGES = "P-300"
BROKEN_REGISTRY = "P-400"


def respond(target: str, body: bytes, authorization: str | None) -> tuple[int, object]:
    url = urlsplit(target)
    match url.path.split("/")[1:]:
        case ["wage-record", "people", person, "wages"]:
            if authorization != "Bearer example-token":
                return 401, {"error": "bad token"}
            if person == SLOW_WAGES:
                time.sleep(2)
            if person in WAGES:
                return 200, {"person": person, "latest": {"gross": WAGES[person]}}
        case ["registry", "holdings"]:
            person = parse_qs(url.query).get("owner", [""])[0]
            if person == BROKEN_REGISTRY:
                return 503, {"error": "down for maintenance"}
            if person in PROPERTY:
                return 200, {"totals": {"assessed_value": PROPERTY[person]}}
        case ["legacy", "income"]:
            if (person := json.loads(body).get("person_id")) in WAGES:
                return 200, {"monthly_wages": WAGES[person]}
    return 404, {"error": "no such record"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = respond(self.path, body, self.headers["Authorization"])
        with suppress(ConnectionError):  # The gateway hangs up when its budget runs out.
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    do_POST = do_GET


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 8471), Handler) as server, suppress(KeyboardInterrupt):
        print("Listening on http://127.0.0.1:8471", flush=True)
        server.serve_forever()
