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
