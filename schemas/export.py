"""`python -m schemas.export` writes the JSON Schema of each public message, for teams that do not use Python."""

import json
from pathlib import Path

from pydantic import BaseModel

from schemas.decision import DeadLetter, Decision, Rejection
from schemas.request import Request

FOLDER = Path(__file__).parent / "json"


def documents() -> dict[str, str]:
    """By file name."""
    models: dict[str, type[BaseModel]] = {
        "request": Request,
        "decision": Decision,
        "rejection": Rejection,
        "dead-letter": DeadLetter,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=2) + "\n"
        for name, model in models.items()
    }


if __name__ == "__main__":
    for file_name, text in documents().items():
        (FOLDER / file_name).write_text(text)
