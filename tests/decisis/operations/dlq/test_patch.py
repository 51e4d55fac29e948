"""Patches, and the changes that they are found to have made."""

import json

import pytest

from decisis.operations.dlq.changes import changes
from decisis.operations.dlq.patch import Patch, Unfit
from schemas.errors import UsageError
from schemas.jsonio import dumps_numbers
from schemas.strict_json import read_json

REQUEST = {"a": 1, "b/c": {"d": "secret"}, "kids": [{"is": "kid"}, {"is": "self"}, {"is": "kid", "old": 1}]}


def op(name, path, value=None, source=None):
    return {"op": name, "path": path} | ({"from": source} if source else {"value": value})


def changed(patch):
    patched = Patch(json.dumps(patch).encode()).applied(REQUEST)
    return [(each.path, each.was, each.now) for each in changes(REQUEST, patched)]


@pytest.mark.parametrize(
    ("patch", "expected"),
    [
        ({"a": None, "b/c": {"e": {"f": 2, "g": None}}}, [("/a", "1", None), ("/b~1c/e", None, '{"f":2}')]),
        ({"a": True}, [("/a", "1", "true")]),
        ([op("test", "/a", 1.0), op("replace", "/a", None)], [("/a", "1", "null")]),
        ([op("move", "/z", source="/b~1c/d")], [("/b~1c/d", '"secret"', None), ("/z", None, '"secret"')]),
        ([op("copy", "/z", source="/a"), op("remove", "/a")], [("/a", "1", None), ("/z", None, "1")]),
        (
            [op("test", "/kids/*/is", "kid"), op("replace", "/kids/*/is", "child")],
            [("/kids/0/is", '"kid"', '"child"'), ("/kids/2/is", '"kid"', '"child"')],
        ),
        (
            [op("add", "/kids/*/x", 2), op("move", "/kids/*/age", source="/kids/*/old")],
            [("/kids/2/old", "1", None), ("/kids/2/x", None, "2"), ("/kids/2/age", None, "1")],
        ),
    ],
)
def test_a_patch_sets_removes_renames_and_replaces(patch, expected):
    assert changed(patch) == expected


@pytest.mark.parametrize(
    ("patch", "why"),
    [
        ({"a": 1.0, "z": None}, "changes nothing"),
        ([op("test", "/a", True), op("remove", "/a")], "/a has another value"),
        ([op("test", "/b~1c/d", "other")], "/b~1c/d has another value"),
        ([op("remove", "/a"), op("replace", "/z", 1)], "has no /z"),
        ([op("remove", "/b~1c/d/0")], "has no /b~1c/d/0"),
        ([op("add", "/kids/4", 1)], "no place for /kids/4"),
        ([op("move", "/a", source="/b~1c")], "has both"),
        ([op("remove", "/kids/*/z")], "fits no item of /kids"),
        ([op("copy", f"/b~1c/{n}", source="/b~1c") for n in range(30)], "more than 256 KiB"),
    ],
)
def test_a_patch_that_does_not_fit_says_why_and_quotes_no_value(patch, why):
    before = json.dumps(REQUEST)
    with pytest.raises(Unfit, match=why) as unfit:
        changed(patch)
    assert "secret" not in str(unfit.value) and json.dumps(REQUEST) == before


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "cannot be read"),
        ('{"a": 1, "a": 2}', "given twice"),
        ("[]", "changes nothing"),
        ('[{"op": "rename", "path": "/a"}]', "one of add"),
        ('[{"op": "add", "path": "/a"}]', 'needs a "value"'),
        ('[{"op": "remove", "path": "facts.region"}]', "JSON Pointer"),
        ('[{"op": "remove", "path": "/a/*"}]', "ends in"),
        ('[{"op": "move", "path": "/a/b", "from": "/a"}]', "into itself"),
        ('[{"op": "move", "path": "/b", "from": "/a/*/b"}]', "within one item"),
    ],
)
def test_what_is_no_patch_is_refused(text, why):
    with pytest.raises(UsageError, match=why):
        Patch(text.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_numbers_stay_exact_however_the_patch_was_saved(encoding):
    patch = Patch('{"b":\r\n 0.10}\r\n'.encode(encoding))
    patched = patch.applied(read_json(b'{"a": 12345678901234567890.123456789}'))
    assert dumps_numbers(patched) == b'{"a":12345678901234567890.123456789,"b":0.10}'
    assert patch.hash == Patch(b'{"b":0.1}').hash


def test_very_many_changes_are_told_as_one_of_what_holds_them():
    old, new = ({"id": n, "facts": {"list": [n] * 2000}} for n in (1, 2))
    first, second = changes(old, new)
    assert (first.path, second.path, len(second.now)) == ("/id", "/facts/list", 1001)
