"""What it means that nothing was dropped. Later releases may add to a value, and may do nothing else to it."""

import json
from decimal import Decimal


def exact(text):
    return json.loads(text, parse_float=Decimal)


def lost(stored, now, path=""):
    """Each place at which `now` lacks something of `stored`, or has it otherwise."""
    if isinstance(stored, dict) and isinstance(now, dict):
        gone = [f"{path}.{key}: gone" for key in stored if key not in now]
        return gone + [each for key in stored if key in now for each in lost(stored[key], now[key], f"{path}.{key}")]
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return [each for at in range(len(stored)) for each in lost(stored[at], now[at], f"{path}[{at}]")]
    same = type(stored) is type(now) and stored == now
    return [] if same else [f"{path}: {stored!r:.200} became {now!r:.200}"]


def lost_rows(before, after):
    """Of rows by view. A row that has no match is held against the nearest."""
    found = []
    for view, rows in before.items():
        for row in rows:
            candidates = after.get(view) or [None]
            if not any(each and row.items() <= each.items() for each in candidates):
                found += min((lost(row, each, view) for each in candidates), key=len)
    return found


def keys_of(value, path=""):
    """The path of every key, at any depth."""
    if isinstance(value, dict):
        return {each for key in value for each in (f"{path}.{key}", *keys_of(value[key], f"{path}.{key}"))}
    return {each for item in value for each in keys_of(item, path)} if isinstance(value, list) else set()
