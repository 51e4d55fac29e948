"""`rules check` finds the faults of notice templates, which are part of the rule set."""

import pytest

from rules import loader

RULES = b"""<ruleSet name="grant" version="1.0.0">
  <condition name="income" type="AMOUNT"/>
  <condition name="debts" type="AMOUNT" sensitive="true"/>
  <output name="award"/>
  <event name="Apply" entry="true"/>
  <rule id="AWARD" appliesToEvent="Apply" citation="Act 1">
    <action>
      half = income / 2
      award = max(100 - half, 0)
      eligible = award > 0
    </action>
  </rule>
</ruleSet>"""
SOUND = """format = "notices/1"

[notice.approval]
sections = ["main"]
en = "Approved"
es = "Aprobado"

[section.main]

[line.main.award]
en = "You get {award} by {case.date+30}."
es = "Recibe {award} para el {case.date+30}."

"""
NEXT_LINE = SOUND.count("\n") + 1


def check(text, path="notices/a.toml"):
    return loader.check({"rules.xml": RULES, path: text.encode()})


@pytest.mark.parametrize(
    ("keys", "code", "said"),
    [
        ('text = "{awrd}"', "UNKNOWN_NAME", "did you mean award?"),
        ('text = "{office.fax}"', "UNKNOWN_NAME", "office.fax"),
        ('text = "{award.__class__}"', "UNKNOWN_NAME", "award.__class__"),
        ('text = "{person}"', "UNKNOWN_NAME", "person"),
        ('text = "{case.tests.limit}"', "UNKNOWN_NAME", "case.tests.limit"),
        ('text = "{facts.debts}"', "SENSITIVE", "facts.debts is sensitive"),
        ('text = "x"\namount = "facts.debts"', "SENSITIVE", "facts.debts is sensitive"),
        ('text = "x"\namount = "AWARD.hlf"', "UNKNOWN_NAME", "did you mean AWARD.half?"),
        ('text = "{award"', "SYNTAX", "a lone {"),
        ('text = "{case.date:year}"', "SYNTAX", ":month"),
        ('text = "{award+3}"', "FORMAT", "award is not a date"),
        ('en = "Hello"', "NOTICE_MISSING", "no words in es"),
        ('en = "{award}"\nes = "Nada"', "NOTICE_MISSING", "the same placeholders"),
        ('text = "x"\nwhen = { award = true }', "FORMAT", "never True"),
        ('text = "x"\nwhen = { "case.outcome" = "eligable" }', "UNKNOWN_NAME", "did you mean eligible?"),
        ('text = "x"\nwhen = { case.outcome = "eligible" }', "FORMAT", "in quotes"),
        ('text = "x"\nunless = { award = "{awrd}" }', "UNKNOWN_NAME", "awrd"),
        ('text = "x"\neach = "case.test"', "UNKNOWN_NAME", "did you mean case.tests?"),
        ('text = "a | b"\neach = "case.tests"\ncells = ["x"]', "FORMAT", "give 1 headings"),
        ('text = "x"\nstyle = "row"', "FORMAT", "needs an amount"),
        ('text = "x"\noptinal = true', "FORMAT", "optinal"),
        ("omit = true", "FORMAT", "no earlier file has it"),
    ],
)
def test_a_faulty_line_is_reported_at_its_place(keys, code, said):
    (error,) = check(f"{SOUND}[line.main.new]\n{keys}\n").errors
    assert (error.file, error.line, error.code) == ("notices/a.toml", NEXT_LINE, f"TEMPLATE_{code}")
    assert said in error.message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SOUND.replace('["main"]', '["mian"]'), "mian is not a section; did you mean main?"),
        (SOUND.replace("line.main", "line.mian"), "mian is not a section"),
        (SOUND.replace("[section.main]", '[section.main]\nmonths = ["award", "case.date"]'), "award is not a date"),
        (SOUND.replace("[section.main]", "[sections.main]"), "is not one of [notice.NAME]"),
        (SOUND.replace("notices/1", "notices/2"), 'start with format = "notices/1"'),
        (SOUND + "[", "not TOML"),
    ],
)
def test_a_faulty_file_is_reported(text, said):
    assert [said in error.message for error in check(text).errors] == [True]


def test_the_words_are_part_of_the_hash_but_the_way_they_were_saved_is_not():
    texts = (SOUND, "\ufeff" + SOUND.replace("\n", "\r\n"), SOUND.replace("You get", "We pay"))
    plain, windows, reworded = (check(text).program.ref["hash"] for text in texts)
    assert plain == windows != reworded


def test_a_rule_file_in_a_folder_named_notices_is_still_a_rule_file():
    assert loader.check({"notices/rules.xml": RULES}).program.ref == loader.check({"rules.xml": RULES}).program.ref
