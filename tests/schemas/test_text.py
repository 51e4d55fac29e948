import pytest

from schemas.text import decode

WORDS = ["Ann", "José", "Ñandú", "O\u2019Brien", "§273", "§§2", "€5", "£3", "½cup", "éé", "a\x1b[31m", "é\x1a", "ID3"]
LAYOUTS = ["1,%s", "%s.", "id,n\n1,%s\n", "size;amount\r\n1;%s\r\n", "id,name\n" * 2000 + "1,%s\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_text_comes_back_as_it_was_saved(encoding):
    texts = ["", *(layout % word for layout in LAYOUTS for word in WORDS if (layout % word)[0] != "€")]
    assert [decode(text.encode(encoding)) for text in texts] == texts


def test_bytes_of_no_known_encoding_are_refused():
    with pytest.raises(UnicodeError, match="save it as UTF-8"):
        decode(b"ab\x01\x02\xff\x81")
