"""Pages that stand alone: each is one file, which loads nothing, runs no script and escapes every value."""

from pathlib import Path
from typing import Any

_HEAD = """<!DOCTYPE html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""


def render(template: Path, filters: dict[str, Any] | None = None, /, *, language: str = "en", **values: Any) -> str:
    """A template begins with `{{ head }}`, and then gives its own title and style."""
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(filters or {})
    return environment.from_string(template.read_text(encoding="utf-8")).render(values, head=Markup(_HEAD).format(language=language))
