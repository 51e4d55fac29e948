import pytest

from rules import loader
from rules.program import PackError


def test_a_folder_of_packs_is_found_and_named_without_compiling():
    names = {loader.program_name(loader.read_pack(pack)) for pack in loader.find_packs(loader.SHIPPED)}
    assert {"snap-ny", "medicaid-ny", "airline"} <= names


def test_hidden_files_are_skipped_and_a_link_out_is_refused(tmp_path):
    (pack := tmp_path / "pack").mkdir()
    for path in (pack / "a.xml", pack / ".b.xml", tmp_path / "outside.xml"):
        path.write_text("<ruleSet/>")
    assert list(loader.read_pack(pack)) == ["a.xml"]
    (pack / "c.xml").symlink_to(tmp_path / "outside.xml")
    with pytest.raises(PackError, match="OUTSIDE_PACK"):
        loader.read_pack(pack)


def test_a_dtd_is_refused():
    with pytest.raises(PackError, match="DTD_FORBIDDEN"):
        loader.load({"a.xml": b'<!DOCTYPE a [<!ENTITY x "y">]><ruleSet name="&x;"/>'})


def test_packs_are_found_in_folders_by_year_and_beside_other_xml(tmp_path):
    files = {
        "2026/heating/a.xml": "heating",
        "2026/cooling/a.xml": "cooling",
        "one/x/a.xml": "one",
        "one/y/a.xml": "one",
    }
    for path, name in files.items():
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(f'<ruleSet name="{name}" version="1.0.0"/>')
    (tmp_path / "target").mkdir()
    for path in ("pom.xml", "2026/pom.xml", "target/report.xml"):
        (tmp_path / path).write_text("<project/>")
    assert [str(pack.relative_to(tmp_path)) for pack in loader.find_packs(tmp_path)] == [
        "2026/cooling",
        "2026/heating",
        "one",
    ]


@pytest.mark.parametrize(
    ("text", "fix"),
    [("a <= 1", "< as &lt;"), ("a < b", "< as &lt;"), ("a <b\n", "< as &lt;"), ("R & D", "& as &amp;"), ("<b>", None)],
)
def test_a_sign_that_xml_reserves_gets_its_fix(text, fix):
    (error, *_) = loader.check({"a.xml": f"<ruleSet>\n<action>{text}</action></ruleSet>".encode()}).errors
    assert error.message.partition(" write ")[2] == (f"{fix}." if fix else "")
