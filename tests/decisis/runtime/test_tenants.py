import re
from dataclasses import fields
from pathlib import Path

import pytest

from decisis.runtime.tenants import load_tenants
from schemas.errors import UsageError
from schemas.tenant import GuardrailRule, GuardrailSettings, KnowledgeSettings, SegmentSettings, TenantSettings

ROOT = Path(__file__).parents[3]
RULE = '[[tenants.a.guardrail.rules]]\nid = "r"\n'


@pytest.fixture
def load(tmp_path):
    def read(text, start="version = 1\n"):
        (tmp_path / "tenants.toml").write_text(start + text, encoding="utf-8")
        return load_tenants(tmp_path / "tenants.toml")

    return read


def test_with_no_file_or_an_empty_one_every_tenant_has_the_defaults(load):
    assert load_tenants()("anyone") == load("", start="\ufeffversion = 1\r\n")("anyone") == TenantSettings()


def test_a_tenant_overrides_the_files_defaults_key_by_key(monkeypatch):
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(ROOT / "examples" / "tenants.toml"))
    tenants = load_tenants()
    albany, other = tenants("albany"), tenants("other")
    assert (albany.knowledge.top_k, albany.knowledge.min_hit_rate, other.knowledge.top_k) == (2, 0.8, 3)
    assert [(rule.id, rule.action, rule.origin) for rule in albany.guardrail.rules] == [
        ("no-promises", "log", "tenants.albany"),
        ("client-number", "mask", "defaults"),
        ("old-name", "replace", "tenants.albany"),
    ]
    assert albany.guardrail.rules[0].words == other.guardrail.rules[0].words
    assert other.guardrail.rules[0].action == "block"
    assert tenants("text-line").dialogue.tool_timeout_ms == 1000


def test_allow_lists_and_fixed_replies_add_to_the_inherited_ones(load):
    text = '[defaults.guardrail]\nallow = ["x"]\n[tenants.a.guardrail]\nallow = ["y"]\nblocked_reply.fr = "Désolé."'
    guardrail = load(text)("a").guardrail
    assert (guardrail.allow, sorted(guardrail.blocked_reply)) == (("x", "y"), ["en", "es", "fr", "zh"])


def test_an_override_may_change_what_a_rule_looks_for_and_does(load):
    inherited = '[[defaults.guardrail.rules]]\nid = "r"\nwords = ["x"]\naction = "replace"\nreplacement = "y"\n'
    (rule,) = load(f'{inherited}{RULE}pattern = "z+z"\naction = "mask"')("a").guardrail.rules
    assert rule == GuardrailRule("r", pattern="z+z", origin="tenants.a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[defaults.knowledge]\ntopk = 1", "defaults.knowledge.topk: unknown key; the keys here are top_k"),
        ("[tenants.a.knowlege]\ntop_k = 1", "tenants.a.knowlege: unknown key"),
        ("[tenant.a]", "tenant: unknown key"),
        ("tenants = 3", "tenants: must be a table"),
        ("[tenants]\na = 3", "tenants.a: must be a table"),
        ("[tenants.a]\nguardrail = 3", "tenants.a.guardrail:"),
        ("[tenants.a.knowledge]\ntop_k = 0", "tenants.a.knowledge.top_k: Input should be greater than or equal to 1"),
        ('[tenants.a.knowledge]\ntop_k = "3"', "tenants.a.knowledge.top_k"),
        ("[tenants.a.knowledge]\nthreshold = nan", "tenants.a.knowledge.threshold"),
        ("[tenants.a.knowledge]\nmin_hit_rate = 80", "tenants.a.knowledge.min_hit_rate"),
        ("[tenants.a.dialogue]\ntool_timeout_ms = 2001", "tenants.a.dialogue: tool_timeout_ms"),
        ("[tenants.a.dialogue]\nturn_timeout_ms = 8001", "turn_timeout_ms"),
        ("[tenants.a.segments]\nmin_delay_ms = 6000", "`min_delay_ms` is above"),
        ("[tenants.a.segments]\nbands = [{from_chars = 5, delay_ms = 1}]", "from_chars = 0"),
        ('[tenants.a.guardrail]\nidentifiers = ["iban"]', "tenants.a.guardrail.identifiers"),
        ('[tenants.a.guardrail]\nblocked_reply.en = "Quote 123-45-6789"', "blocked_reply.en does not pass"),
        ('[tenants.a.guardrail.rules]\nid = "r"', "tenants.a.guardrail.rules"),
        (RULE, "exactly one of"),
        (RULE + 'words = "abc"', "tenants.a.guardrail.rules.r.words"),
        (RULE + 'words = [" "]', "blank word"),
        (RULE + 'word = ["a"]', "tenants.a.guardrail.rules.r.word: unknown key"),
        (RULE + 'words = ["x"]\norigin = "builtin"', "origin: unknown key"),
        (RULE + 'words = ["x"]\naction = "replace"', "go together"),
        (RULE + 'words = ["x"]\naction = "delete"', "rules.r.action"),
        (RULE + 'pattern = "(?<=a)b"', "tenants.a.guardrail: rule r: bad pattern"),
        (RULE + 'pattern = "a*"', "matches the empty text"),
        (RULE + 'pattern = "\\b123\\b"', "single quotes"),
        (RULE + RULE, "given twice"),
        ("[[tenants.a.guardrail.rules]]\nwords = []", "needs an `id`"),
        ("[defaults", "tenants.toml"),
    ],
)
def test_a_bad_setting_is_refused_by_name(load, text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize("start", ["", "version = 2\n", "version = true\n"])
def test_a_file_states_its_version(load, start):
    with pytest.raises(UsageError, match="version = 1"):
        load("", start)


def test_a_missing_file_is_an_error_and_not_the_defaults(tmp_path):
    with pytest.raises(UsageError, match="cannot read"):
        load_tenants(tmp_path / "absent.toml")


@pytest.mark.parametrize("section", [KnowledgeSettings, GuardrailSettings, GuardrailRule, SegmentSettings])
def test_every_setting_is_documented(section):
    page = (ROOT / "docs" / "tenants.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(section) if f"`{field.name}`" not in page] == []
