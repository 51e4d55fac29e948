"""Formats, refusals, the guardrail, and `decide --notices`."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html
from msgspec import structs
from pypdf import PdfReader

from decisis.operations.notices import formats
from decisis.operations.notices.formats import FORMATS, formatted
from infra.local import software
from infra.local.errors import MissingSoftware
from infra.local.software import quiet
from schemas.errors import UsageError
from schemas.notices import NoticeRefused
from schemas.results import trace_of
from schemas.tenant import GuardrailRule, Letterhead
from tests.support.case_life import in_snap_ny
from tests.support.notices import EXAMPLES, SETTINGS, application, decided, entries, text_of, written
from tests.support.rollouts import decisis

FACTS = in_snap_ny(3, wages=2400, rent=1300, utility="heating_cooling", assets=500, region="nyc")
APPROVED = application("snap-ny", FACTS, "2026-03-10", "2027-02-28")
RELEASED = EXAMPLES.parent / "tests/rules/packs/released/medicaid-ny"
MARKUP = '<script>x()</script> #panic("a") *b* $c$ @d {office.phone} {{ 7*7 }} \\e'


@pytest.fixture(scope="module")
def approved():
    return decided(APPROVED | {"metadata": {"name": MARKUP, "address": "1 Elm St\r\nTroy\u202e, NY\x1b 12180-1234"}})


def with_letterhead(**changes):
    return replace(SETTINGS, letterhead=replace(SETTINGS.letterhead, **changes))


def with_rule(**rule):
    return replace(SETTINGS, guardrail=replace(SETTINGS.guardrail, rules=(GuardrailRule("ours", **rule),)))


def pdf_of(notices):
    return PdfReader(io.BytesIO(formatted(notices, "pdf", (), quiet)))


def tags(element):
    if isinstance(element := element.get_object(), list):
        return [tag for each in element for tag in tags(each)]
    return [element["/S"], *tags(element["/K"])] if isinstance(element, dict) and {"/S", "/K"} <= {*element} else []


@pytest.mark.parametrize(("language", "title"), [("en", "You are approved"), ("es", "Su solicitud de SNAP")])
def test_the_pdf_is_tagged_and_has_its_language_and_title(approved, language, title):
    (notice,) = written(approved, language)
    pdf = pdf_of([notice])
    root, found = pdf.root_object, tags(pdf.root_object["/StructTreeRoot"]["/K"])

    assert (root["/MarkInfo"]["/Marked"].value, root["/Lang"]) == (True, language)
    assert pdf.metadata.title.startswith(title) and root["/ViewerPreferences"]["/DisplayDocTitle"].value
    assert b"<pdfuaid:part>1<" in root["/Metadata"].get_data()
    assert (found.count("/H1"), found.count("/H2")) == (1, sum(bool(each.heading) for each in notice.sections))
    assert found.count("/TR") == sum(entry.style in ("row", "total") for entry in entries(notice))
    assert found.count("/LI") == sum(entry.style == "item" for entry in entries(notice))
    assert {"/Table", "/TH", "/P"} <= {*found}


def test_every_format_has_every_line_and_the_applicants_markup_as_text(approved):
    notices = written(approved)
    page = html.fromstring(formatted(notices, "html", (), quiet))
    printed = "".join(each.extract_text() for each in pdf_of(notices).pages)
    lines = [MARKUP, "Troy, NY 12180-1234", *(entry.cells[0] for entry in entries(notices[0]))]

    for text in (text_of(*notices), page.body.text_content(), printed):
        assert [line for line in lines if re.sub(r"\s", "", line) not in re.sub(r"\s", "", text)] == []
    assert (page.get("lang"), page.xpath("//script")) == ("en", [])


def test_the_same_decision_gives_the_same_bytes_whenever_it_is_made():
    first = [formatted(written(decided(APPROVED)), form, (), quiet) for form in FORMATS]
    formats._compiler.cache_clear()

    assert [formatted(written(decided(APPROVED)), form, (), quiet) for form in FORMATS] == first
    assert PdfReader(io.BytesIO(first[-1])).metadata["/CreationDate"].startswith("D:20260310")


def test_a_character_that_the_font_lacks_refuses_only_the_pdf():
    notices = written(decided(APPROVED | {"metadata": {"name": "Nguyễn 王"}}))

    assert "Nguyễn 王" in text_of(*notices)
    with pytest.raises(NoticeRefused, match=r"王.*letterhead\.fonts"):
        formatted(notices, "pdf", (), quiet)
    with pytest.raises(UsageError, match=r"letterhead\.fonts names no-such-folder"):
        formatted(notices, "pdf", ("no-such-folder",), quiet)


@pytest.mark.parametrize(
    "key", ["agency", "office", "address", "phone", "hearing_address", "hearing_phone", "legal_help"]
)
def test_a_notice_that_would_lack_a_setting_is_refused_by_its_name(approved, key):
    with pytest.raises(NoticeRefused, match=rf"would lack letterhead\.{key}\. Set each in"):
        written(approved, settings=with_letterhead(**{key: " "}))


def test_all_that_is_lacking_is_named_at_once_and_what_is_optional_is_left_out(approved):
    with pytest.raises(NoticeRefused) as refusal:
        written(approved, settings=replace(SETTINGS, letterhead=Letterhead()))
    text = text_of(*written(approved, settings=with_letterhead(contact="", legal_help="none")))

    assert len(re.findall(r"letterhead\.\w", str(refusal.value))) == 7
    assert "Ask for the" not in text and "legal help" not in text


def test_a_language_that_the_pack_lacks_gets_english_unless_it_was_asked_for_by_name():
    envelope = decided(APPROVED | {"locale": "ht"})

    assert [written(envelope, asked)[0].language for asked in (None, "es-MX")] == ["en", "es"]
    with pytest.raises(UsageError, match="in en, es, and not in ht"):
        written(envelope, "ht")


def test_the_guardrail_masks_the_applicants_identifiers_and_keeps_the_agencys_contacts():
    theirs = {"subject_id": "123-45-6789", "metadata": {"name": "A, 212-555-0147, a@b.example, 078-05-\u200b1120"}}
    settings = with_letterhead(phone="(518) 555-0199", contact="the desk, at desk@county.example")

    text = text_of(*written(decided(APPROVED | theirs), settings=settings))

    assert "A, ***, ***, *** Date: March 10, 2026 Case number: ***" in text
    assert "Call us at (518) 555-0199" in text and "desk@county.example" in text


def test_a_tenants_rule_may_reword_a_notice_but_never_leave_a_gap_in_it(approved):
    reworded = written(approved, settings=with_rule(words=("food benefits",), action="replace", replacement="aid"))

    assert "You applied for SNAP aid on" in text_of(*reworded)
    own_mask = with_rule(identifier="phone", allow=("1-800-555-0150",))
    assert "Call us at 1-800-555-0100" in text_of(*written(approved, settings=own_mask))
    for rule in ({"words": ("lawyer",), "action": "block"}, {"words": ("lawyer",)}):
        with pytest.raises(NoticeRefused, match=r"rule ours would keep part of hearing\.right out"):
            written(approved, settings=with_rule(**rule))
    with pytest.raises(NoticeRefused, match=r"budget\.share"):
        written(approved, settings=with_rule(pattern=r"291\.00"))


def test_decide_writes_each_notice_in_its_folder_and_names_those_that_it_cannot(tmp_path, monkeypatch):
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(EXAMPLES / "tenants.toml"))
    denied = application("snap-ny", FACTS | {"earned_income": 9000}, "2026-03-10")
    requests = [
        denied | {"request_id": "../up", "tenant": "albany"},
        application("snap-ny", FACTS, "2026-03-10", request_id="no-period"),
        application("medicaid-ny", {"age": 30}, "2026-03-10", request_id="old", event="ApplicationSubmitted"),
        denied | {"request_id": "twice"},
        APPROVED | {"request_id": "bad", "facts": {"household_size": "many"}},
        denied | {"request_id": "twice", "as_of": "2026-03-11"},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, requests)))

    code, out, err = decisis("decide", tmp_path / "in.jsonl", "--notices", tmp_path / "a" / "b", "--rules", RELEASED)

    written_files = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.pdf"))
    assert [re.sub("~[0-9a-f]{8}", "~", name) for name in written_files] == [
        "a/b/albany.up~.denial.pdf",
        "a/b/twice.denial.pdf",
    ]
    assert (code, len(out.splitlines())) == (1, len(requests))
    assert "no notice for no-period. The notice would lack certified_from" in err
    assert "no notice for old. The rule set that decided, medicaid-ny 1.0.0, has no notice templates" in err
    assert "no notice for twice. An earlier request" in err
    assert "Date: March 10" in Path(tmp_path / "a/b/twice.denial.txt").read_text()


def test_a_decision_on_assumed_facts_gets_no_notice(approved):
    trace = trace_of(approved)
    validated = structs.replace(trace.validated, case=structs.replace(trace.validated.case, assumed=True))

    with pytest.raises(NoticeRefused, match="only a real decision has a notice"):
        written(approved, trace=structs.replace(trace, validated=validated))


def test_with_no_typesetter_every_request_still_gets_its_decision_its_text_and_its_html(tmp_path, monkeypatch):
    def unreachable(say):
        tries.append(say)
        raise MissingSoftware("pip could not download typst.")

    tries = []
    monkeypatch.setattr(software, "add_typst", unreachable)
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(EXAMPLES / "tenants.toml"))
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps(APPROVED | {"request_id": name}) for name in "ab"))

    code, out, err = decisis("decide", tmp_path / "in.jsonl", "--notices", tmp_path / "out")

    assert (code, len(out.splitlines()), len(tries)) == (1, 2, 1)
    assert sorted(path.suffix for path in (tmp_path / "out").iterdir()) == [".html", ".html", ".txt", ".txt"]
    assert "no PDF for a. pip could not download typst" in err
