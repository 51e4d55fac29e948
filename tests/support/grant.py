"""A small pack, and variants of it, for tests that compare two rule sets."""

from rules import loader

_TABLES = {"deduction": 100, "cap": 500, "small": 10, "large": 40}
_PACK = """<ruleSet name="grant" version="{version}">
  <condition name="income" type="AMOUNT" minimum="0"/>
  <condition name="size" type="INTEGER" minimum="1" maximum="20"/>
  <event name="Apply" entry="true"/>
  {tables}
  <rule id="NET" appliesToEvent="Apply" priority="1" citation="1">
    <action>net = max(income - deduction(), 0)</action>
  </rule>
  <rule id="AWARD" appliesToEvent="Apply" priority="2" citation="2">
    <dependsOn rule="NET"/><action>award = min(max(1000 - net, 0), cap())</action>
  </rule>
  <rule id="EXTRA" appliesToEvent="Apply" priority="3" citation="3">
    <action>extra = if size > 3 then large() else small()</action>
  </rule>
  <rule id="DECIDE" appliesToEvent="Apply" priority="4" citation="4">
    <dependsOn rule="AWARD"/><action>eligible = award > 0</action>
  </rule>
  <output name="award"/>
  <output name="net"/>
  <output name="extra"/>
</ruleSet>"""
_TABLE = """<table name="{}" citation="5"><column name="amount" type="AMOUNT"/>
    <period effectiveDate="2020-01-01"><row>{}</row></period></table>"""

NARROWER = ('maximum="20"', 'maximum="5"')
"""An edit that refuses large households."""
SOURCED = (
    ("<event ", '<condition name="bonus" type="AMOUNT"><source name="bonuses"/></condition><event '),
    ("else small()", "else small() + bonus"),
)
"""Edits that make it ask a source."""


def source(*edits, version="2.0.0", **figures):
    """Each edit is (old text, new text). A figure replaces the one row of the table of that name."""
    text = _PACK.format(version=version, tables="".join(_TABLE.format(*each) for each in (_TABLES | figures).items()))
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def grant(*edits, **options):
    return loader.load({"rules.xml": source(*edits, **options).encode()})


def write_grant(folder, *edits, **options):
    folder.mkdir(parents=True)
    (folder / "rules.xml").write_text(source(*edits, **options))
    return folder


def claim(request_id, income=700, size=2, **fields):
    """By default, for an award of 400."""
    facts = {"income": income, "size": size}
    return {"request_id": request_id, "program": "grant", "as_of": "2026-03-10", "facts": facts} | fields
