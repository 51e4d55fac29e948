import pytest

from rules.curam import check
from rules.curam.failures import Failure
from tests.support.curam import (
    ABSTRACT,
    CURRENT,
    NUMBER,
    attribute,
    call,
    cls,
    create,
    each,
    evaluate,
    given,
    initialization,
    over_time,
    pack,
    prop,
    readall,
    ref,
    rule,
    then,
    timeline_of,
    x,
)

FILES = pack(
    cls(
        "T",
        attribute("java", call("gov.Db.lookUp")),
        attribute("viaJava", [ref("java"), ref("loop")]),
        attribute("loop", ref("viaJava")),
        attribute("rate", x("rate", table="Limits", row="a", column="b")),
        attribute("both", [ref("rate"), ref("viaJava")]),
        attribute("set", readall("Wage", "Evidence")),
        attribute("free", 1),
        attribute("typedOnly", None, rule("Wage", "Evidence")),
    )
)


def missing(files):
    report = check(files)
    assert report.errors == []
    return [(row["kind"], row["name"], row["blocks"]) for row in report.migration["missing"]]


def test_gaps_are_ranked_by_the_attributes_that_each_blocks_directly_or_not():
    assert missing(FILES) == [
        ("Java method", "gov.Db.lookUp", 4),
        ("rate table", "Limits", 2),
        ("rule set", "Evidence", 1),
    ]


def test_the_report_says_what_loads_and_what_can_run():
    report = check(FILES)
    assert report.program is None
    assert report.migration["rule_sets"] == [
        {
            "rule_set": "Main",
            "file": "Main.xml",
            "classes": 1,
            "attributes": 8,
            "calculated": 8,
            "can_run": 2,
            "blocked": 6,
        }
    ]
    both = {
        "attribute": "Main.T.both",
        "needs": "Java method gov.Db.lookUp, rate table Limits",
        "file": "Main.xml",
        "line": 7,
    }
    assert both in report.migration["blocked_attributes"]
    assert [(w.line, w.code) for w in report.warnings] == [
        (3, "MISSING_JAVA_METHOD"),
        (6, "MISSING_RATE_TABLE"),
        (8, "MISSING_RULE_SET"),
    ]


def test_a_gap_stops_only_the_attributes_that_need_it():
    assert evaluate(FILES, "T.free") == "1"
    for name, gap in (("java", "gov.Db.lookUp"), ("rate", "Limits"), ("set", "Evidence")):
        with pytest.raises(Failure, match=gap):
            evaluate(FILES, f"T.{name}")


def test_a_gap_is_followed_through_loops_timelines_and_overrides():
    base = cls("Base", attribute("n", ABSTRACT), abstract="true")
    child = cls("Child", attribute("n", prop("frobnicate", "text")), extends="Base")
    readers = [
        attribute("loop", each(readall("Base"), ref("n", CURRENT))),
        given("who", timeline_of(rule("Base"))),
        attribute("timed", over_time(ref("n", then(ref("who"))))),
        attribute("n", 1),
        attribute("own", ref("n")),
    ]
    assert missing(pack(base, child, cls("T", *readers))) == [("Java method", "String.frobnicate", 3)]


@pytest.mark.parametrize(
    ("parent", "vendor"),
    [("Unknown", "VendorRuleSet"), ("ActiveSuccessionSet", "PropagatorRuleSet"), ("Unknown", "PropagatorRuleSet")],
)
def test_a_class_whose_parent_is_missing_or_a_stand_in_runs_but_for_what_it_would_inherit(parent, vendor):
    child = cls(
        "Child", initialization(n=NUMBER), attribute("inherits", ref("theirs")), extends=parent, extendsRuleSet=vendor
    )
    made = create("Child", "for the parent", 5, unseen=1)
    files = pack(child, cls("T", attribute("it", ref("n", made)), attribute("stuck", ref("inherits", made))))
    assert missing(files) == [("rule set", vendor, 2)]
    assert evaluate(files) == "5"
    with pytest.raises(Failure, match=vendor):
        evaluate(files, "T.stuck")
