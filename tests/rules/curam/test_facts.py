from decimal import Decimal

import pytest
from hypothesis import given as generated
from hypothesis import settings
from hypothesis import strategies as st

from rules.curam.facts import Supplied
from rules.curam.failures import Failure
from rules.curam.folder import Folder
from schemas.errors import Refused
from schemas.jsonio import dumps, loads
from tests.support.curam import (
    BOOLEAN,
    DATE,
    NUMBER,
    OBJECT,
    STRING,
    TODAY,
    attribute,
    cls,
    given,
    java,
    pack,
    readall,
    ref,
    rule,
    steps,
    timeline_of,
    x,
)

TYPES = {
    "number": NUMBER,
    "long": java("java.lang.Long"),
    "flag": BOOLEAN,
    "text": STRING,
    "date": DATE,
    "time": java("curam.util.type.DateTime"),
    "pattern": java("curam.util.type.FrequencyPattern"),
    "code": x("codetableentry", table="Kinds"),
    "anything": OBJECT,
    "numbers": java("List", NUMBER),
    "series": timeline_of(NUMBER),
    "lists": timeline_of(java("List", NUMBER)),
    "friend": rule("T"),
    "job": rule("Job"),
}
JOB = cls(
    "Job",
    x("Annotations", x("SuccessionSetPopulation", startDateAttribute="start", endDateAttribute="end")),
    given("start", DATE),
    given("end", DATE),
    *(given(name, timeline_of(item)) for name, item in {"pay": NUMBER, "title": STRING, "due": DATE}.items()),
    extends="ActiveSuccessionSet",
    extendsRuleSet="PropagatorRuleSet",
)
FOLDER = Folder(
    pack(
        cls(
            "T",
            *(given(name, type_) for name, type_ in TYPES.items()),
            attribute("calculated", 1, NUMBER),
            attribute("jobs", readall("Job")),
            attribute("isOwnFriend", x("equals", ref("friend"), x("this"))),
            attribute("isKindA", x("equals", ref("code"), x("Code", "A", table="Kinds"))),
        ),
        JOB,
    )
)


def read(target, **facts):
    return FOLDER.evaluate(target if "." in target else f"T.{target}", facts, TODAY, [])


@pytest.mark.parametrize(
    ("name", "sent", "expected"),
    [
        ("number", Decimal("0.1"), "0.1"),
        ("number", "2,500.00", "2500"),
        ("number", {"$null": True}, None),
        ("long", 2**62, str(2**62)),
        ("flag", "Y", True),
        ("text", "", ""),
        ("date", None, None),
        ("date", "0001-01-01", "0001-01-01"),
        ("time", "2026-01-01T10:00:00Z", "2026-01-01T10:00:00+00:00"),
        ("pattern", "100100100", "100100100"),
        ("anything", Decimal("1.5"), "1.5"),
        ("numbers", [1, "2"], ["1", "2"]),
        ("series", 5, steps("5")),
        ("series", steps(1, "2026-01-01", 2)[::-1], steps("1", "2026-01-01", "2")),
        ("lists", [], steps([])),
        ("lists", steps([], "2026-01-01", [1]), steps([], "2026-01-01", ["1"])),
        ("calculated", 2, "2"),
    ],
)
def test_a_fact_is_typed_by_its_attribute(name, sent, expected):
    assert read(name, **{name: sent}) == expected


def test_codes_references_and_nested_objects_keep_their_identity():
    assert read("isKindA", code="A") is True
    assert read("isOwnFriend", **{"$id": "me", "friend": {"$ref": "me"}}) is True
    jobs = read("jobs", friend={"job": {"$ref": 1}}, job={}, Job=[{"$id": "1"}])
    assert [each["$object"] for each in jobs] == ["job", "Job[0]"]


@pytest.mark.parametrize("name", ["number", "flag", "numbers", "series"])
def test_a_null_amount_or_answer_is_unsupplied(name):
    with pytest.raises(Failure) as caught:
        read(name, **{name: None})
    assert caught.value.missing == (name,)


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"friend": {"numbers": [1, "x"]}}, r"friend\.numbers\[1\]: .*not a number"),
        ({"numbers": [None]}, "empty"),
        ({"numbers": 1}, "a list is wanted"),
        ({"long": "1.5"}, "whole"),
        ({"date": "03/04/2026"}, "ambiguous"),
        ({"series": [{"from": "2026-01-01", "value": 1}]}, "first value"),
        ({"series": steps(1, None, 2)}, "same start"),
        ({"series": [{"start": None, "value": 1}]}, "an interval is wanted"),
        ({"friend": 3}, "a T is wanted"),
        ({"friend": {"$ref": "x"}}, r"no object has the \$id"),
        ({"friend": {"$ref": "x"}, "job": {"$id": "x"}}, "is to a Job"),
        ({"Job": [{"$id": "x"}, {"$id": "x"}]}, r"already that of Job\[0\]"),
        ({"friend": {"$class": "Job"}}, "extends Main.T"),
        ({"Job": [], "Main.Job": []}, "twice"),
        ({"job": {"start": "2026-02-01", "end": "2026-01-01"}}, "ends before"),
        ({"job": {"start": "2026-01-01", "end": None, "pay": [{"from": "2026-02-01", "value": 1}]}}, "starts after"),
    ],
)
def test_a_bad_fact_is_refused_by_its_path(facts, message):
    with pytest.raises(Refused, match=message):
        read("calculated", **facts)


def test_an_unknown_fact_is_refused_with_the_nearest_name():
    with pytest.raises(
        Refused, match=r"friend\.numbr is not a known fact\. The nearest known name is number"
    ) as caught:
        FOLDER.evaluate("T.calculated", {"friend": {"numbr": 1}}, TODAY, [])
    assert caught.value.code == "UNKNOWN_FACT"


def test_a_row_of_a_table_has_loose_names_and_json_in_its_cells():
    assert read("isKindA", is_kind_a=False) is False
    assert read("numbers", Numbers="[1, 0.1]") == ["1", "0.1"]
    assert read("jobs", Job="[{}]") == [{"$class": "Main.Job", "$object": "Job[0]"}]
    with pytest.raises(Refused, match="given twice"):
        read("number", number=1, Number=2)


def test_outside_its_lifetime_evidence_has_blank_values():
    job = {"start": "2026-01-01", "end": "2026-06-30", "pay": 9, "title": "cook", "due": "2026-02-02"}
    for name, blank, held in (
        ("exists", False, True),
        ("pay", "0", "9"),
        ("title", "", "cook"),
        ("due", None, "2026-02-02"),
    ):
        assert read(f"Job.{name}", **job) == steps(blank, "2026-01-01", held, "2026-07-01", blank)
    assert read("Job.pay", **job | {"end": "0001-01-01"}) == steps("0", "2026-01-01", "9")
    assert read("Job.pay", pay=9, exists=steps(True, "2026-05-01", False)) == steps("9", "2026-05-01", "0")


def test_evidence_is_not_assumed_to_last_for_ever():
    with pytest.raises(Failure) as caught:
        read("Job.pay", start="2026-01-01", pay=9)
    assert caught.value.missing == ("end",)


KEYS = st.sampled_from([*TYPES, "Job", "pay", "start", "end", "exists", "$id", "$ref", "$class", "$null", "$number"])
LEAVES = st.sampled_from([None, True, 1, Decimal("2.500"), "", "T", "2026-01-01", "100100100", "2026-01-01T10:00:00Z"])
JSON = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(KEYS, inner, max_size=2)
        | st.lists(st.fixed_dictionaries({"from": LEAVES, "value": inner}), max_size=2)
    ),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@generated(st.dictionaries(KEYS, JSON, min_size=1, max_size=2))
def test_any_json_is_refused_or_is_stored_in_a_form_that_reads_back_the_same(facts):
    entry = FOLDER.find_class("T")
    try:
        stored = dumps(Supplied(FOLDER.library, entry, facts).plain)
    except Refused:
        return
    assert dumps(Supplied(FOLDER.library, entry, loads(stored)).plain) == stored
