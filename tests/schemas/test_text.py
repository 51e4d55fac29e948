import subprocess
import sys

import pytest

from schemas.text import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text", ["1,O\u2019Brien", "id,name\n1,Ann\n", "id,name\n" * 40_000 + "1,Peña\n"], ids=["short", "plain", "late"]
)
def test_text_comes_back_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "data", ["José\n".encode() + b"\xe9\n", "办公室九点开门".encode("gbk"), b"\x01\x02\xff\x00\x81"]
)
def test_what_would_come_out_garbled_is_refused(data):
    with pytest.raises(UnicodeDecodeError):
        decode(data)


def test_deciding_a_json_request_under_any_shipped_pack_does_not_import_chardet():
    code = """
import sys, decisis, decisis.inputs, infra.gateway
from decisis.runtime.packs import Packs
infra.gateway.from_file(None)
for name in Packs():
    decisis.decide({"request_id": "ñ", "program": name, "as_of": "2026-03-10", "facts": {}})
sys.exit("chardet" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
