import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.guarded import GuardrailEvent
from schemas.tenant import GuardrailRule, GuardrailSettings
from stages.common.finding.normal import normalise, offsets
from stages.guardrail.output_rules import OutputRules

DEFAULT = OutputRules(GuardrailSettings())


def screen(*rules, **changes):
    return OutputRules(GuardrailSettings(rules=rules, **changes))


@pytest.mark.parametrize(
    ("identifier", "rule"),
    [
        ("123-45-6789", "ssn"),
        ("123 45 6789", "ssn"),
        ("123.45.6789", "ssn"),
        ("123456789", "ssn"),
        ("123 - 45 - 6789", "ssn"),
        ("123-45-\n6789", "ssn"),
        ("12\u200b3-4\u200d5-67\u206089", "ssn"),
        ("１２３－４５－６７８９", "ssn"),
        ("123\u201145\u20116789", "ssn"),
        ("123\u221245\u20146789", "ssn"),
        ("123\xa045\xa067\xad89", "ssn"),
        ("١٢٣-٤٥-٦٧٨٩", "ssn"),
        ("123-45\ud800-67\x0089", "ssn"),
        ("4111 1111 1111 1111", "card"),
        ("4111-1111-1111-1111", "card"),
        ("4111111111111111", "card"),
        ("3782 822463 10005", "card"),
        ("josé.núñez+snap@example.org", "email"),
        ("(212) 555-0187", "phone"),
        ("+1 212.555.0187", "phone"),
        ("+12125550187", "phone"),
    ],
)
def test_an_identifier_is_masked_however_it_is_spelled(identifier, rule):
    text, events = DEFAULT.apply(f"Sí, we have {identifier}. Thanks — bye.")
    assert text == "Sí, we have ***. Thanks — bye."
    assert events == [GuardrailEvent(f"builtin.{rule}", "mask", "builtin")]


def test_the_same_number_twice_is_masked_twice():
    text, (event,) = DEFAULT.apply("123-45-6789 and again 123-45-6789.")
    assert (text, event.matches) == ("*** and again ***.", 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("号码是123-45-6789请核对", "号码是***请核对"),
        ("号码是123456789请核对", "号码是***请核对"),
        ("SSN123456789", "SSN***"),
        ("ssn:123-45-6789x", "ssn:***x"),
        ("In 2024 4111 1111 1111 1111 123 was used", "In 2024 *** 123 was used"),
    ],
)
def test_a_number_that_touches_other_text_is_masked(text, expected):
    assert DEFAULT.apply(text).text == expected


def test_overlapping_matches_are_all_masked_and_no_other_text_is_lost():
    rules = (GuardrailRule("case", pattern=r"case \d{3}-\d\d"), GuardrailRule("tail", pattern=r"6789 closed"))
    text, events = screen(*rules).apply("Your case 123-45-6789 closed today.")
    assert text == "Your *** today."
    assert {event.rule_id for event in events} == {"builtin.ssn", "case", "tail"}
    assert DEFAULT.apply("a 123-45-6789-12-3456 b").text == "a ***-12-3456 b"
    assert screen(GuardrailRule("w", words=("red hot", "hot dog"))).apply("a red hot dog b").text == "a *** b"


@pytest.mark.parametrize(
    "text",
    [
        "." * 4000,
        "v3.2.1",
        "R-7892",
        "2024-01-15 12",
        "2024-01-15 12:30:00",
        "Call 1-800-342-3009 or (855) 355-5777.",
        "A classic assessment of assets in Scunthorpe.",
        "7 CFR 273.10(e)(2)(ii); 18 NYCRR 387.14(a)(5); Pub. L. 119-21",
        "$123456789.00, 123456789.50 and 0.123456789",
        "0.4111111111111111",
        "Albany, NY 12207-1234",
        "4111 1111 1111 1112",
        "sha256:ab123456789cd",
        "For 1, 2 and 3 people: $306, $562 and $808.",
        "\ud800 alone",
        "",
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_harmless_text_is_untouched(text):
    assert screen(GuardrailRule("rude", "block", words=("ass",))).apply(text) == (text, [])


@pytest.mark.timeout(20)
def test_long_runs_take_linear_time_even_with_a_pattern_that_would_backtrack():
    guard = screen(GuardrailRule("nested", pattern=r"(\.+)+x"), GuardrailRule("dots", "log", pattern=r"^(\.|\.\.)+$"))
    text = "." * 200_000
    assert guard.apply(text).text == text
    assert guard.apply(text + " 123-45-6789").text == text + " ***"


def test_the_agencys_own_number_is_allowed_and_anothers_is_not():
    text, (event,) = screen(allow=("212-555-0100",)).apply("Call 212\u2011555\u20110100, not 212-555-0187.")
    assert (text, event.matches) == ("Call 212\u2011555\u20110100, not ***.", 1)


def test_a_rules_allow_list_spares_only_matches_inside_its_phrases():
    guard = screen(GuardrailRule("promise", words=("guaranteed",), allow=("not guaranteed",)))
    assert guard.apply("It is NOT  guaranteed. It is guaranteed.").text == "It is NOT  guaranteed. It is ***."


@pytest.mark.parametrize(
    ("action", "expected"),
    [("log", "Get Food\nStamps now"), ("mask", "Get *** now"), ("replace", r"Get SNAP \1 now"), ("block", None)],
)
def test_each_action_does_its_work_and_records_its_rule_and_origin(action, expected):
    replacement = r"SNAP \1" if action == "replace" else None
    rule = GuardrailRule("old", action, words=("food stamps",), replacement=replacement, origin="tenants.a")
    assert screen(rule).apply("Get Food\nStamps now") == (expected, [GuardrailEvent("old", action, "tenants.a")])


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        (("garantía",), "La GARANTIA y la garanti\u0301a", "La *** y la ***"),
        (("cafe",), "un cafe\u0301 solo", "un *** solo"),
        (("保证",), "我们保证批准", "我们***批准"),
        (("гарантия",), "Гарантия есть, негарантия", "*** есть, негарантия"),
        (("car", "car wash"), "a car washer, a car wash, a cart", "a *** washer, a ***, a cart"),
        (("c++", "a.b"), "c++ and axb", "*** and axb"),
        (("fine",), "ﬁne ｆｉｎｅ ½", "*** *** ½"),
    ],
)
def test_words_match_whole_in_any_case_and_script(words, text, expected):
    assert screen(GuardrailRule("w", words=words)).apply(text).text == expected


def test_a_pattern_may_hold_accents_and_heed_case():
    guard = screen(GuardrailRule("p", pattern=r"Número \d+", ignore_case=False))
    assert guard.apply("Número 12, Numero 3, número 4").text == "***, ***, número 4"


def test_a_replacement_cannot_join_up_an_identifier():
    guard = screen(GuardrailRule("drop", "replace", pattern="<x>", replacement=""))
    assert guard.apply("a 123-45<x>-6789 b").text == "a *** b"


def test_a_mask_wins_over_a_replacement_that_overlaps_it():
    guard = screen(GuardrailRule("swap", "replace", pattern="no. 123", replacement="number"))
    assert guard.apply("no. 123-45-6789!").text == "***!"


def test_a_rule_for_an_identifier_takes_the_place_of_its_built_in_mask():
    assert screen(GuardrailRule("stop", "block", identifier="ssn")).apply("123-45-6789").text is None
    assert screen(GuardrailRule("stop", "block", identifier="ssn", enabled=False)).apply("123-45-6789").text == "***"
    assert screen(identifiers=()).apply("123-45-6789") == ("123-45-6789", [])


def test_ten_thousand_words_compile_and_match():
    guard = screen(GuardrailRule("many", words=tuple(f"word{number}x" for number in range(10_000))))
    assert guard.apply("a word9876x b word9876xy").text == "a *** b word9876xy"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters()) | st.text(st.characters(max_codepoint=255)))
def test_every_byte_of_the_copy_has_its_place_in_the_text(text):
    assert len(offsets(text)) == len(normalise(text))


WORDS = st.text(st.characters(categories=("L", "P", "So")), max_size=20).filter(lambda text: "@" not in text)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(WORDS, WORDS, st.integers(1, 10), st.sampled_from("\u200b\u200c\u2060\ufeff\xad\u0301"))
def test_masking_keeps_all_the_text_around_a_match(before, after, place, invisible):
    number = "123-45-6789"[:place] + invisible + "123-45-6789"[place:]
    assert DEFAULT.apply(f"{before} {number} {after}").text == f"{before} *** {after}"
