import re

import pytest

from rules import loader
from rules.program import PackError
from rules.replies import passages

GOOD = 'version = 1\n\n[[passage]]\nid = "a"\ntitle = "A"\ntext = """\nOne\ntwo:\n- three\n"""\nrule_ids = ["R-1"]\n'
PACKS = ("snap-ny", "snap-us", "medicaid-ny", "medicaid-magi", "screening", "airline")


def shipped(pack, language="en"):
    return passages.read(loader.read_pack(loader.SHIPPED / pack), pack, language)


def test_a_file_gives_its_language_and_the_pack_its_program():
    files = {"passages/income.es.toml": b"\xef\xbb\xbf" + GOOD.replace("\n", "\r\n").encode(), "rules.xml": b""}
    (passage,) = passages.read(files, "snap", "es")
    assert (passage.id, passage.program, passage.language, passage.text) == (
        "snap/a",
        "snap",
        "es",
        "One two:\n- three",
    )
    assert passages.read(files, "snap", "en") == passages.check(files, {"R-1"}) == []


@pytest.mark.parametrize(
    ("source", "line", "code", "words"),
    [
        (GOOD + "colour = 1", 3, "BAD_PASSAGE", "colour"),
        (GOOD + "effective = 2026-02-01\nend = 2026-01-01", 3, "BAD_PASSAGE", "ends before"),
        (GOOD + 'authority = "blog"', 3, "BAD_PASSAGE", "authority"),
        (GOOD + "end = 2023-02-29", 12, "BAD_PASSAGE", "not TOML"),
        (GOOD.replace('title = "A"', 'title = " "'), 3, "BAD_PASSAGE", "blank"),
        (GOOD.replace("version = 1", "version = 2"), 1, "BAD_PASSAGE", "version = 1"),
        (GOOD + GOOD.removeprefix("version = 1\n"), 13, "DUPLICATE_PASSAGE", "twice"),
        (GOOD.replace("R-1", "R-2"), 3, "UNKNOWN_RULE", "R-2"),
    ],
)
def test_a_fault_is_found_with_its_line(source, line, code, words):
    (finding,) = passages.check({"passages/en.toml": source.encode()}, {"R-1"})
    assert (finding.file, finding.line, finding.code) == ("passages/en.toml", line, code)
    assert words in finding.message


def test_a_file_that_would_never_be_read_is_a_fault():
    assert [finding.file for finding in passages.check({"passages/notes.md": b"x"})] == ["passages/notes.md"]


def test_faulty_passages_are_never_served_in_part():
    with pytest.raises(PackError, match="UTF-8"):
        passages.read({"passages/en.toml": b"\xff"}, "snap", "en")


@pytest.mark.parametrize("pack", PACKS)
def test_shipped_passages_are_cited_and_explain_every_rule(pack):
    files = loader.read_pack(loader.SHIPPED / pack)
    rules = {rule.id for rule in loader.load(files).structure.rules.values() if not rule.pack}
    assert passages.check(files, rules) == []
    assert {rule for passage in shipped(pack) for rule in passage.rule_ids} == rules
    assert all(passage.citation or passage.refers for passage in shipped(pack))


@pytest.mark.parametrize("pack", PACKS)
def test_spanish_passages_have_the_same_figures_rules_and_dates(pack):
    def facts(language):
        return [
            (p.id, p.rule_ids, p.figures, p.effective, p.end, sorted(re.findall(r"\d+", p.text)))
            for p in shipped(pack, language)
        ]

    assert facts("es") == facts("en")


def test_an_overlay_inherits_passages_which_the_knowledge_base_holds_once():
    def passage(id_, rule):
        return f'[[passage]]\nid = "{id_}"\ntitle = "T"\ntext = "{id_}"\nrule_ids = ["{rule}"]\n'

    base = {
        "rules.xml": b"<ruleSet/>",
        "passages/en.toml": f"version = 1\n{passage('a', 'A')}{passage('b', 'B')}{passage('c', 'C')}".encode(),
    }
    files = {f".imports/{pack}/{path}": data for pack in ("base", "called") for path, data in base.items()} | {
        "rules.xml": b'<ruleSet><import pack="base"/><program pack="called"/><rule id="B" overrides="true"/></ruleSet>',
        "passages/en.toml": f"version = 1\n{passage('c', 'C')}".encode(),
    }
    north = passages.read(files, "north", "en")
    assert [(p.id, p.program, p.rule_ids) for p in north] == [
        ("base/a", "north", ("A",)),
        ("base/b", "north", ()),
        ("north/c", "north", ("C",)),
    ]
    both = north + passages.read(base, "base", "en")
    assert [p.program for p in passages.each_once(both, None)] == ["base", "base", "north", "base"]
    assert [p.program for p in passages.each_once(both, "north")] == ["north", "north", "north", "base"]
