"""`python -m tests.promises.write_fixtures` has the first release write `first_release/`.

It uses the servers that the `DECISIS_*` variables name. Run it only to add a case: a fixture that today's code cannot
open is a fault of today's code.
"""

import gzip
import json
import os
import shutil
import tempfile
from pathlib import Path

import clickhouse_connect
import redis

from tests.promises import scenario, surface
from tests.promises.installation import FIXTURES, Installation, first_release
from tests.support.services import Services, fresh_settings


def write(old):
    scenario.fill(old)
    home, facts = old.settings.home, old.inspect("rarely_stored") | old.inspect("lost_traces")
    facts |= {"redis": _redis_keys(old.settings), "migrations": _migrations(old.settings)}
    facts |= {"settings": old.inspect("settings_read"), "api_key": old.json("serve", "--new-key", "albany")}
    facts |= {"rollouts": scenario.rollouts(old)}
    entries = surface.of_code(old) | surface.of_servers(old)
    topics = [
        entry.name.partition(".")[2] for entry in entries if entry.kind == "topic" and "monitor" not in entry.name
    ]

    shutil.rmtree(FIXTURES, ignore_errors=True)
    shutil.copytree(old.folder / "backup", FIXTURES / "backup")
    shutil.copytree(home / "knowledge", FIXTURES / "home/knowledge")
    shutil.copytree(home / "spool" / old.settings.namespace, FIXTURES / "home/spool/decisis")
    shutil.copy(home / "stack.json", FIXTURES / "home")
    for path in (old.folder / "backtest.json", old.folder / "checkpoints.jsonl", home / "keys/public.pem"):
        shutil.copy(path, FIXTURES)
    (FIXTURES / "facts.json").write_text(json.dumps(facts, indent=1, ensure_ascii=False) + "\n", "utf-8")
    _pack("topics.json.gz", {topic: list(_messages(old.settings, topic)) for topic in sorted(topics)})
    _pack("views.json.gz", scenario.view_rows(old.settings))
    surface.write(surface.RELEASED, entries)
    surface.write(FIXTURES / "stored-fields.txt", {surface.Entry(*each) for each in old.inspect("stored_fields")})


def _pack(name, value):
    (FIXTURES / name).write_bytes(gzip.compress(json.dumps(value, indent=0).encode(), mtime=0))


def _messages(settings, topic):
    """Of the inner topics, one request of each sort is enough."""
    for message in scenario.messages(settings, topic):
        value, headers = message.value().decode(), {name: raw.decode() for name, raw in message.headers() or ()}
        if '"request_id":"on-' not in value.replace('": "', '":"'):
            yield {"key": (message.key() or b"").decode(), "headers": headers, "value": value}


def _redis_keys(settings):
    with redis.Redis.from_url(settings.redis_url.get_secret_value(), decode_responses=True) as client:
        found = {}
        for key in sorted(client.scan_iter(f"{settings.namespace}:*", 5000)):
            kind = client.type(key)
            read = {"zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)), "hash": client.hgetall}
            read |= {"set": lambda key: sorted(client.smembers(key)), "string": client.get}
            found[key.removeprefix(settings.namespace)] = {kind: read[kind](key)}
    return found


def _migrations(settings):
    with clickhouse_connect.get_client(dsn=settings.clickhouse_admin_url.get_secret_value()) as client:
        return dict(client.query("SELECT name, checksum FROM migrations ORDER BY name").result_rows)


def main():
    servers = ("KAFKA", "REDIS_URL", "CLICKHOUSE_URL", "CLICKHOUSE_AUDITOR_URL", "CLICKHOUSE_ADMIN_URL")
    services = Services("external", {f"DECISIS_{name}": os.environ[f"DECISIS_{name}"] for name in servers})
    with tempfile.TemporaryDirectory() as temporary, fresh_settings(services, Path(temporary, "home")) as settings:
        (folder := Path(temporary, "agency")).mkdir()
        write(Installation(first_release(Path(temporary, "release")), folder, settings, scenario.FILES))


if __name__ == "__main__":
    main()
