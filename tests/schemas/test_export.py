import re
from pathlib import Path

from schemas import export
from schemas.codes import ReasonCode, WarningCode

ROOT = Path(__file__).parents[2]


def test_the_exported_json_schemas_are_those_of_the_models():
    on_disk = {path.name: path.read_text() for path in export.FOLDER.iterdir()}

    assert on_disk == export.documents(), "run `make schemas`"


def test_the_docs_explain_every_code_and_no_other():
    documented = re.findall(r"^\| `([A-Z_]+)` \|", (ROOT / "docs/codes.md").read_text(), re.MULTILINE)

    assert documented == [*ReasonCode, *WarningCode]
