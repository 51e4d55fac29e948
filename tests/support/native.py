"""Small packs in the Condition/Event/Rule dialect, written in a line."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from rules import loader

ROOT = Path(__file__).parents[2]
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
FACTS = "".join(f'<condition name="{name}" type="AMOUNT"/>' for name in "ab")
TABLE = '<table name="t"><key name="k" type="INTEGER"/><column name="v" type="INTEGER"/><row>{}</row></table>'


def code(tag, text):
    return f"<{tag}><![CDATA[{text}]]></{tag}>"


def rule(action, id="R", priority=1, event="A", more="", inner=""):
    opening = f'<rule id="{id}" priority="{priority}" appliesToEvent="{event}" citation="Act" {more}>'
    return f"{opening}{inner}{code('action', action)}</rule>"


def enum(values):
    return f"<enumValues>{''.join(f'<value>{value}</value>' for value in values.split())}</enumValues>"


def pack(*parts, settings=""):
    """With the amounts `a` and `b`. The first part is on line 2, and each other on a line of its own."""
    lines = [f'<ruleSet name="p" version="1" {settings}>{FACTS}', *parts, "</ruleSet>"]
    return {"r.xml": "\n".join(lines).encode()}


def decide(files, facts=None, **options):
    program = loader.load(files)
    return program.evaluate(program.validate(facts or {}, now=NOW, **options))


def comparisons(result):
    return [each for reason in result.reasons for each in reason.get("comparisons", ())]


def shared(name):
    if not (path := ROOT.parent / "shared" / name).exists():
        pytest.skip("the reference material is not beside the repository")
    return path.read_bytes()
