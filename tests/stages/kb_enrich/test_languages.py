"""A language is added with files alone."""

import re
from pathlib import Path

import pytest

from rules.imports import SHIPPED
from rules.replies.templates import figures, phrases
from rules.replies.templates.reading import Template
from rules.tools.checking import check
from tests.support import native
from tests.support.replies import VERDICT, Replier, shipped, snap

IMPORT = re.sub(
    r'(?s).*?<ruleSet name(="\S+" version="\S+").*', r"<import pack\1/>", (SHIPPED / "snap-ny/facts.xml").read_text()
)
OVERLAY = f'<ruleSet name="snap-kings" version="1" timezone="America/New_York">{IMPORT}</ruleSet>'
FRENCH = """format = "replies/1"
title = "SNAP"
verdicts.eligible = "Votre foyer a droit au SNAP."
results = [{id = "benefit", outcome = ["eligible"], text = "Dès le {as_of}, vous recevez {monthly_benefit} par mois."}]
comparisons."SNAP-CATEGORICAL.gross_income" = "Votre revenu de {value} est {relation} la limite de {limit}."
[phrases]
under = "{margin} sous"
number = "1\\u202f234\\u202f567,89"
money = "{number}\\u00a0{currency}"
date = "{day} {month} {year}"
months = "janvier février mars avril mai juin juillet août septembre octobre novembre décembre"
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def warned(reply):
    return [each["message"] for each in reply.decision["warnings"] if each["code"] == "LANGUAGE_UNAVAILABLE"]


def lacks(folder):
    return [each.message for each in check(folder).warnings if each.code == "TRANSLATION_INCOMPLETE"]


@pytest.mark.parametrize("locale", ["ht", "zh", "pt-BR"])
def test_a_locale_with_no_templates_is_told_which_language_was_used(replier, locale):
    reply = replier.reply(snap(), locale=locale)
    assert reply.text.startswith(VERDICT)
    assert warned(reply) == [f"There is no wording in the language {locale[:2]}, so the reply is in English (en)."]
    assert warned(replier.reply(snap(), locale="es-MX")) == warned(replier.reply(snap())) == []


def test_an_overlay_adds_a_language_with_its_numbers_and_dates_and_is_told_what_it_lacks(tmp_path):
    replier = Replier(rules=[write(tmp_path, {"r.xml": OVERLAY, "replies/fr.toml": FRENCH})])
    request = snap(earned_income="2400.50") | {"program": "snap-kings"}
    reply = replier.reply(request, locale="fr-CA")
    assert reply.text.startswith(
        "Votre foyer a droit au SNAP. Dès le 10 mars 2026, vous recevez 494\xa0$ par mois. "
        "Votre revenu de 2\u202f400,50\xa0$ est 931,50\xa0$ sous la limite de 3\u202f332\xa0$."
    )
    assert "fair hearing" in reply.text and "part of the reply may be in English" in warned(reply)[0]
    assert "notices lacks hearing, other-rules" in lacks(tmp_path)
    assert "verdicts lacks ineligible, undetermined, needs_review" in lacks(tmp_path)
    for locale, opening in (("en", VERDICT), ("es", "Su hogar")):
        usual = replier.reply(request, locale=locale)
        assert usual.text.startswith(opening) and warned(usual) == []


def test_a_whole_translation_leaves_no_english_and_no_warning(tmp_path):
    """Spanish, under another code, stands for a language that is not built in."""
    built_in = (Path(figures.__file__).parent / "es.toml").read_text("utf-8")
    own = shipped().live("default")["snap-ny"].files["replies/es.toml"].decode()
    whole = own + built_in[built_in.index("[warnings]") :]
    replier = Replier(rules=[write(tmp_path, {"r.xml": OVERLAY, "replies/lad.toml": whole})])
    request = snap(earned_income=4000) | {"program": "snap-kings"}
    reply = replier.reply(request, locale="lad")
    assert (reply.text, warned(reply), lacks(tmp_path)) == (replier.reply(request, locale="es").text, [], [])


def test_a_packs_own_translation_is_held_against_its_english(tmp_path):
    parts = (
        '<output name="eligible" outcome="true"/><event name="A" entry="true" final="true"/>',
        native.rule("eligible = a > 0"),
    )
    english = 'format = "replies/1"\nadvice = [{text = "Call us."}]\nquestions = {a = "A?", b = "B?"}'
    spanish = 'format = "replies/1"\nquestions = {a = "¿A?"}'
    write(tmp_path, native.pack(*parts) | {"replies/en.toml": english, "replies/es.toml": spanish})
    assert lacks(tmp_path) == ["questions lacks b", "advice lacks line 1"]
    write(tmp_path, {"replies/es.toml": f'{spanish}\nphrases.number = "1.234,56"'})
    assert re.search(r"such as 1\.234\.567,89", check(tmp_path).errors[0].message)


@pytest.mark.parametrize(
    ("form", "amount", "written"),
    [
        ("1.234.567,89", "-12345678.5", "-€12.345.678,50"),
        ("12,34,567.89", "123456789", "€12,34,56,789"),
        ("1234567,89", "123456789.10", "€123456789,10"),
        ("1'234'567.89", "999", "€999"),
    ],
)
def test_digits_are_grouped_as_the_sample_is(form, amount, written):
    words = {**phrases("en"), "number": Template(form)}
    assert figures.money(amount, "EUR", words) == written
    for each in (amount, "0", "5.00", "1234.50", "1234567.05", "12.345", "1000.5"):
        assert figures.cents_writer("EUR", words)(each) == figures.to_the_cent(each, "EUR", words)


@pytest.mark.parametrize(
    ("amount", "currency", "written"),
    [("114.8145", "USD", "about $114.81"), ("0.004", "USD", "less than $0.01"), ("7.005", "CAD", "about 7.01 CAD")],
)
def test_no_fraction_of_a_cent_is_said(amount, currency, written):
    assert figures.to_the_cent(amount, currency, phrases("en")) == written
