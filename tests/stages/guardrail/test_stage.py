import pytest
from msgspec.structs import replace

from schemas.decided import Evaluated
from schemas.dialogue import DialogueSettings
from schemas.evaluation import Evaluation
from schemas.jsonio import dumps
from schemas.tenant import GuardrailRule, GuardrailSettings
from stages import guardrail
from stages.guardrail.output_rules import OutputRules
from tests.support.drafts import drafted, ports_with

FIXED = GuardrailSettings().blocked_reply
VERDICT = "You are eligible."
PROMISE = GuardrailRule("promise", "block", words=("guaranteed",))


def guard(envelope, *rules):
    return guardrail.build(ports_with(guardrail=GuardrailSettings(rules=rules)))(envelope).guarded


def test_a_clean_reply_passes_and_the_draft_is_kept():
    envelope = guardrail.build(ports_with())(drafted(VERDICT))
    assert envelope.guarded.text == envelope.enriched.text == VERDICT
    assert envelope.guarded.report() == {"guardrail_triggered": False, "guardrail_rule_id": None}


def test_a_block_keeps_the_verdict_and_the_notices_that_are_safe():
    required = [VERDICT, "Payment is guaranteed.", "Quote 123-45-6789 to appeal."]
    guarded = guard(drafted(" ".join([*required, "More."]), required=required), PROMISE)
    assert guarded.text == f"{VERDICT} Quote *** to appeal. {FIXED['en']}"
    assert guarded.report() == {
        "guardrail_triggered": True,
        "guardrail_rule_id": "promise",
        "guardrail_action": "block",
        "mode": "fixed",
        "fallback_reason_code": "GUARDRAIL_BLOCKED",
    }


@pytest.mark.parametrize(("locale", "language"), [("es-MX", "es"), ("fr", "en")])
def test_the_fixed_reply_is_in_the_requests_language_or_else_in_english(locale, language):
    assert guard(drafted("guaranteed", locale=locale), PROMISE).text == FIXED[language]


def test_one_tenants_rules_do_not_touch_anothers_replies():
    assert guard(drafted("guaranteed", tenant="other"), PROMISE).text == "guaranteed"


def test_a_fallback_reply_is_checked_like_any_other():
    assert guard(drafted("Ask ann@example.org", fallback_reason_code="KB_NO_HIT")).text == "Ask ***"


def test_a_reply_that_a_replacement_empties_becomes_the_fixed_one():
    assert guard(drafted("Sorry"), GuardrailRule("x", "replace", words=("sorry",), replacement="")).text == FIXED["en"]


def modelled(text, template=VERDICT):
    return drafted(text, template=template, required=[VERDICT], clauses=[VERDICT])


def test_a_models_draft_that_agrees_is_kept():
    guarded = guard(modelled(f"Thank you. {VERDICT}"))
    assert (guarded.text, guarded.events, guarded.shown) == (f"Thank you. {VERDICT}", [], "draft")


def test_the_template_replaces_a_draft_that_disagrees_and_is_itself_checked():
    guarded = guard(modelled("You are not eligible.", f"{VERDICT} Case 123-45-6789."))
    assert (guarded.text, guarded.shown) == (f"{VERDICT} Case ***.", "template")
    assert [(e.rule_id, e.action) for e in guarded.events] == [
        ("builtin.agreement", "replace"),
        ("builtin.ssn", "mask"),
    ]
    assert guarded.fallback_reason_code == "REPLY_DISAGREED"


def test_the_template_replaces_a_models_draft_that_is_blocked():
    guarded = guard(modelled(f"Thank you. {VERDICT}"), GuardrailRule("thanks", "block", words=("thank you",)))
    assert (guarded.text, guarded.fallback_reason_code) == (VERDICT, "GUARDRAIL_BLOCKED")


def fail(*_, **__):
    raise RuntimeError("123-45-6789")


@pytest.mark.parametrize(
    ("owner", "name", "expected"),
    [
        (guardrail.agreement, "disagreement", f"{VERDICT} {FIXED['en']}"),
        (OutputRules, "apply", FIXED["en"]),
        (OutputRules, "__init__", FIXED["en"]),
        (guardrail, "secrets_of", FIXED["en"]),
    ],
)
def test_an_error_inside_the_guardrail_blocks(monkeypatch, owner, name, expected):
    monkeypatch.setattr(owner, name, fail)
    guarded = guard(modelled(f"Thank you. {VERDICT}"))
    assert guarded.text == expected
    assert [(e.rule_id, e.action, e.detail) for e in guarded.events] == [("builtin.error", "block", "RuntimeError")]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("2400.00", "2,400"),
        ("2400.00", "2400.00"),
        ("2400.50", "2.400,50"),
        ("2400.50", "２４００.５"),
        ("2400.00", "2\xa0400"),
        (34, "34"),
        ("1990-03-07", "1990-03-07"),
        ("1990-03-07", "3/7/90"),
        ("1990-03-07", "March 7th, 1990"),
        ("1990-03-07", "7 de marzo de 1990"),
        ("AB12345C", "ab-123 45c"),
        ("900112222", "900-11-2222"),
        ("domestic_violence", "Domestic violence"),
        ("Núñez", "NUNEZ"),
        ("Иванов", "ИВАНОВ"),
        ("张伟", "张伟"),
        ([{"name": "Ann Lee", "ill": True}], "Ann Lee"),
    ],
)
@pytest.mark.parametrize("where", ["sensitive", "fetched"])
def test_the_value_of_a_sensitive_fact_never_appears(value, written, where):
    guarded = guard(drafted(f"We have 777 and {written}. Bye.", **{where: {"secret": value}}))
    assert guarded.text == "We have 777 and ***. Bye."
    assert guarded.events[-1].rule_id == "builtin.sensitive"
    assert written.encode() not in dumps(guarded.events)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (7, "See 7 CFR 273.9(d)(7) within 7 days of 2026-03-07; 7% of $17 or $7.50."),
        ("400.00", "You get $2,400, not $4,000 or $400.25."),
        ("Ann", "Your annual review."),
        (True, "That is true."),
    ],
)
def test_text_that_only_resembles_a_sensitive_value_is_untouched(value, text):
    assert guard(drafted(text, sensitive={"secret": value})).text == text


def test_a_chance_likeness_to_a_sensitive_value_stays_in_a_draft_made_from_no_fact():
    text, sensitive = "A citizen gets $298, or $0 at 1 time.", {"costs": "298.00", "more": "0.00", "status": "citizen"}
    envelope = replace(drafted(text, sensitive=sensitive, authored=True), evaluated=evaluated(benefit="298.00"))
    assert guard(envelope).text == text


def test_a_sensitive_value_that_an_output_brings_in_is_masked_even_there():
    envelope = drafted("Bring your lupus letter.", sensitive={"illness": "Lupus"}, authored=True)
    assert guard(replace(envelope, evaluated=evaluated(bring=["lupus letter"]))).text == "Bring your *** letter."


def evaluated(**outputs):
    return Evaluated(Evaluation("eligible", outputs))


def test_the_contacts_in_a_tenants_own_replies_stay():
    own = "Call 212-555-0100 or write to help@agency.example."
    ports = ports_with(
        guardrail=GuardrailSettings(rules=(PROMISE,), blocked_reply={"en": "Call 518-555-0100."}),
        dialogue=DialogueSettings(try_later={"en": own}),
    )
    check = guardrail.build(ports)
    assert check(drafted(f"{own} Not 212-555-0187.")).guarded.text == f"{own} Not ***."
    assert check(drafted("guaranteed")).guarded.text == "Call 518-555-0100."
    assert check(drafted(own, tenant="other")).guarded.text == "Call *** or write to ***."


def test_a_tenants_own_rule_for_phones_holds_for_an_authors_number_too():
    envelope = drafted("Call 518-555-0100.", contacts=["5185550100"])
    assert guard(envelope).text == "Call 518-555-0100."
    assert guard(envelope, GuardrailRule("none", identifier="phone")).text == "Call ***."
