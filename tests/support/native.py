"""Small packs in the Condition/Event/Rule dialect, written in a line."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rules import loader
from schemas import jsonio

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


def interpreted(files):
    """The program, with no compiled function to spare the interpreter."""
    program = loader.load(files)
    compiled = program._in_force
    program._in_force = lambda *key: (compiled(*key)[0], None, *compiled(*key)[2:])
    return program


def decide(files, facts=None, verdict=None, **options):
    """The evaluation, on which the compiled function and the interpreter must agree."""
    program = loader.load(files)
    case = program.validate(facts or {}, now=NOW, **options)
    result = program.evaluate(case, verdict=verdict)
    assert jsonio.dumps(interpreted(files).evaluate(case, verdict=verdict)) == jsonio.dumps(result)
    return result


def errors(files):
    return [f"{error.code}: {error.message}" for error in loader.check(files).errors]


def example(page, language="xml", at=0):
    """A fenced block of the manual."""
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)[at]


def comparisons(result):
    return [each for reason in result.reasons for each in reason.get("comparisons", ())]


def shared(name):
    if not (path := ROOT.parent / "shared" / name).exists():
        pytest.skip("the reference material is not beside the repository")
    return path.read_bytes()
