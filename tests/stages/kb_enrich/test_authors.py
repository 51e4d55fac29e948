"""What the agency wrote reaches the applicant, and what the caller wrote is still masked."""

import pytest

from schemas.knowledge import Hit, Passage
from stages.common.finding.contacts import contacts_in, may_hold_contacts
from tests.support.replies import Replier, question

RULES = """<ruleSet name="heating" version="1.0.0">
  <condition name="income" type="AMOUNT"/>
  <condition name="costs" type="AMOUNT" sensitive="true"/>
  <condition name="contact" type="STRING"/>
  <rule id="R-1" effectiveDate="2026-01-01" citation="Act 4"
        appliesToEvent="Applied" eventTrigger="FinalEligibilityDecision">
    <action>
      grant = 2000 - income
      office = "(518) 555-0101"
      own = contact
      eligible = income &lt;= 2000
    </action>
  </rule>
  <output name="grant"/><output name="office"/><output name="own"/>
</ruleSet>"""
NOTICE = "To appeal, call the county office at 518-555-0100, or write to help@agency.example."
REPLIES = f"""format = "replies/1"
results = [{{text = "Your grant is {{grant}}. Ask at {{office}}. We have {{own}} for you."}}]
notices = [{{text = "{NOTICE}"}}, {{text = "Quote 123-45-6789."}}]
"""


@pytest.fixture(scope="module")
def heating(tmp_path_factory):
    folder = tmp_path_factory.mktemp("heating")
    (folder / "replies").mkdir()
    (folder / "rules.xml").write_text(RULES)
    (folder / "replies" / "en.toml").write_text(REPLIES)
    return Replier(rules=[folder])


def applied(replier, **changes):
    facts = {"income": "1700", "costs": "0", "contact": "212-555-0147"} | changes
    return replier.reply({"program": "heating", "as_of": "2026-03-10", "facts": facts}).text


@pytest.mark.parametrize("contact", ["212-555-0147", "ann@agency.example"])
def test_a_packs_contacts_stay_but_not_the_applicants_nor_any_social_security_number(heating, contact):
    text = applied(heating, contact=contact)
    assert "Ask at (518) 555-0101. We have *** for you." in text
    assert text.endswith(f"{NOTICE} Quote ***.")


def test_a_grant_that_happens_to_equal_a_sensitive_fact_is_told(heating):
    assert "Your grant is $300." in applied(heating, costs="300")


class OnePassage:
    def __init__(self, text):
        self.hits = [Hit(Passage("office", "Office", text), 1.0)]

    def prepare(self, query):
        pass

    def search(self, query):
        return self.hits


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (NOTICE, NOTICE),
        ("If she lost her card, call 518-555-0100.", "If she lost her card, call 518-555-0100."),
        ("Applicant's email: ann@example.org.", "Applicant's email: ***."),
        ("请致电010-62345678。客户手机13812345678。", "请致电010-62345678。客户手机***。"),
        ("Call 518-555-0100. Her phone is 212-555-0147.", "Call 518-555-0100. Her phone is ***."),
    ],
)
def test_a_passages_contacts_stay_unless_it_calls_them_a_persons(text, said):
    assert Replier(knowledge=OnePassage(text)).reply(question("Where is the office?")).text.startswith(said)


@pytest.mark.parametrize(
    "contact",
    [
        "555-0147",
        "212, 555, 0147",
        "(518) 555 . 0100",
        "+44 20 7946 0958",
        "\uff12\uff11\uff12-555-\u0660\u0661\u0664\u0667",
        "212-<b>555</b>-0147",
        "555&#45;0147",
        "help&#64;agency.example",
        "help%40agency.example",
        "help\uff20agency.example",
        "help [AT] agency.example",
        "help at agency (dot) example",
        "help at agency dot example",
    ],
)
def test_the_quick_look_for_contacts_misses_no_spelling(contact):
    text = f"Call {contact} today."
    assert contacts_in(text, every=True)
    assert may_hold_contacts(text)
    assert not may_hold_contacts("Your benefit is $1,183 (7 CFR 273.10(e)(2)).")
