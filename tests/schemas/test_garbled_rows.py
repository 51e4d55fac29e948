import pytest

from schemas.tables import read_table

WESTERN = [
    "José",
    "Ñandú",
    "O’Brien",
    "§§273.9–273.10",
    "CONCEIÇÃO",
    "JOSÉ’S",
    "“café…”",
    "«\xa0été\xa0»",
    "Þórður",
    "————",
]
CHINESE = ["王小明", "李华", "北京市朝阳区", "张伟", "刘洋", "陈静", "赵磊"]


def faults(data, **how):
    return [row.fault for row in read_table(b"id,name\n" + data, lambda cells: "id" in cells, **how).rows]


def rows(names, encoding):
    return "".join(f"{at},{name}\n" for at, name in enumerate(names)).encode(encoding)


@pytest.mark.parametrize(("names", "encoding"), [(WESTERN, "cp1252"), (WESTERN + CHINESE, "utf-8")])
def test_real_names_are_not_taken_for_garbled(names, encoding):
    assert faults(rows(names, encoding)) == [""] * len(names)


@pytest.mark.parametrize("verbatim", [False, True])
def test_each_name_of_a_file_in_gbk_is_refused(verbatim):
    found = faults(rows(CHINESE, "gbk"), verbatim=verbatim)
    assert [fault.endswith("save the whole file as UTF-8.") for fault in found] == [True] * len(CHINESE)


def test_of_files_joined_from_two_encodings_only_the_misread_rows_are_refused():
    names = ["José", "Peña", "NUÑEZ", "O’Brien", "§273", "北京"]
    found = faults(rows(["Ann", "Müller"], "cp1252") + rows(names, "utf-8"))
    assert [bool(fault) for fault in found] == [False, False] + [True] * len(names)
