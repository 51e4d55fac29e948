"""The difference between two versions of a pack."""

from rules import loader
from rules.tools.changes import in_files, in_meaning

PACK = """<ruleSet name="grant" version="{version}">
  <condition name="income" type="AMOUNT" {income}/>
  <event name="Apply" entry="true"/>{above}
  <rule id="MEANS" appliesToEvent="Apply" citation="Act, s. 1"><action>eligible = income &lt;= {limit}</action></rule>
</ruleSet>"""


def pack(version="1.0.0", income="", above="", limit=2000, **files):
    text = PACK.format(version=version, income=income, above=above, limit=limit)
    return loader.load({"rules.xml": text.encode(), **files})


def edits(changes):
    return {
        (each.kind, each.name, each.how): [line for line in each.lines if line.mark in ("added", "removed")]
        for each in changes
    }


def test_a_changed_formula_a_new_limit_and_a_new_rule_are_each_named():
    floor = '<rule id="FLOOR" priority="1" appliesToEvent="Apply"><action>eligible = income > 0</action></rule>'
    old, new = pack(), pack("1.1.0", income='minimum="0"', above=floor, limit=2100)
    found = edits(in_meaning(old, new))
    assert found.keys() == {("Rule", "MEANS", "changed"), ("Rule", "FLOOR", "added"), ("Fact", "income", "changed")}
    assert found["Rule", "MEANS", "changed"][-1] == ("added", "eligible = income <= 2100")
    assert ("removed", "eligible = income <= 2000") in found["Rule", "MEANS", "changed"]
    assert found["Fact", "income", "changed"] == [("added", "at least 0")]
    assert ("Rule", "FLOOR", "removed") in edits(in_meaning(new, old))


def test_a_comment_or_a_version_changes_a_file_but_not_the_meaning_and_test_cases_are_never_shown():
    old, new = pack(), pack("1.0.1", above="\n<!-- why -->", **{"cases.jsonl": b'{"id": "a real household"}'})
    assert in_meaning(old, new) == []
    ((name, lines),) = edits(in_files(old.files, new.files)).items()
    assert name == ("File", "rules.xml", "changed") and lines[-1] == ("added", "<!-- why -->")
