import pytest

from schemas.text import decode_prose, table_encoding

WORDS = ["Ann", "José", "Ñandú", "O\u2019Brien", "§273", "§§2", "€5", "£3", "½cup", "éé", "a\x1b[31m", "é\x1a", "ID3"]
LAYOUTS = ["1,%s", "%s.", "id,n\n1,%s\n", "size;amount\r\n1;%s\r\n", "id,name\n" * 2000 + "1,%s\n"]


def as_table(data):
    return data.decode(table_encoding(data)).removeprefix("\ufeff")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_comes_back_as_it_was_saved(encoding):
    texts = ["", *(layout % word for layout in LAYOUTS for word in WORDS if (layout % word)[0] != "€")]
    assert [as_table(text.encode(encoding)) for text in texts] == texts


def test_bytes_of_no_known_encoding_are_refused():
    with pytest.raises(UnicodeError, match="save it as UTF-8"):
        table_encoding(b"ab\x01\x02\xff\x81")


@pytest.mark.parametrize(
    ("encodings", "texts"),
    [
        ("utf-8 utf-8-sig utf-16 cp1252", [f"# Help\n\nThe office of {word} opens at nine." for word in WORDS[:10]]),
        ("utf-8 utf-16 gbk", ["办公室九点开门", "# 退货\n\n收到商品后七天内可以退货。"]),
        ("utf-8 big5", ["# 退貨\n\n收到商品後七天內可以退貨，運費由買家承擔。"]),
    ],
)
def test_prose_comes_back_as_windows_saved_it_in_any_of_our_languages(encodings, texts):
    for encoding in encodings.split():
        assert [decode_prose(text.encode(encoding)) for text in texts] == texts
