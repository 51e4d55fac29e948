import pytest

from rules.curam import check
from rules.curam.bundles import read_properties
from tests.support.curam import Xml, attribute, cls, day, num, pack, value, x

BUNDLE = "components/core/CREOLE_Rule_Sets/Resource/a/b/C.properties"


def resource(*arguments, key="k"):
    return x("ResourceMessage", *arguments, key=key, resourceBundle="a.b.C")


def test_an_xml_message_keeps_markup_fills_replacements_and_is_trimmed():
    notes = x("Annotations", x("Label", name="no"))
    body = Xml(f"\n {notes} Pay <b>{x('replace', num('7.50'))}</b><br/> &amp; {x('replace', ' go ')}!\n")
    assert value(x("XmlMessage", body)) == "Pay <b>7.50</b><br/> &  go !"


def test_concat_joins_with_no_separator_into_a_message():
    assert value(x("concat", ["a", 1, True, None, day("2024-01-02"), [1, 2]])) == "a1truenull2024-01-02[1, 2]"
    assert value(x("equals", x("concat", ["a"]), "a")) is False


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("{1} and {0}", "2 and {1}"),
        ("it''s {1}", "it's 2"),
        ("'{1}' is {1}", "{1} is 2"),
        ("it's {1}", "its {1}"),
        ("{5} {name} {1", "{5} {name} {1"),
        ("{1,number,#.##}", "2"),
        ("{1,choice,0#none|1#one|1<{1} items}", "2 items"),
        ("{1,choice,2#two|2<more}", "two"),
    ],
)
def test_a_resource_message_follows_javas_message_format(pattern, expected):
    assert value(resource("{1}", 2), files={BUNDLE: f"k={pattern}"}) == expected


def test_without_its_bundle_or_key_a_message_shows_the_key_and_arguments_and_check_warns():
    assert value(resource("a", 1)) == "k(a, 1)"
    assert value(resource(), files={BUNDLE: "other=1"}) == "k"
    assert [each.code for each in check(pack(cls("T", attribute("it", resource())))).warnings] == ["MISSING_MESSAGE"]


def test_the_first_component_that_has_a_key_gives_its_text():
    files = {
        BUNDLE: "k=core\nj=core",
        BUNDLE.replace("core", "custom"): "k=custom",
        "cer.toml": 'components = ["custom", "core"]',
    }
    assert value([resource(), resource(key="j")], files=files) == ["custom", "core"]


def test_properties_files_are_read_as_java_reads_them():
    text = b"# no\r\n! no\\\n a = one \\\r\n    two\nb:\\u00e9\\ud83d\\ude00\\n\nc\\ d e=f\ng=caf\xe9\\\\\nh"
    assert read_properties(text) == {"a": "one two", "b": "é😀\n", "c d": "e=f", "g": "café\\", "h": ""}
