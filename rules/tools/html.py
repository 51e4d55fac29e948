"""Pages that stand alone: each is one file, which loads nothing, runs no script and escapes every value."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

_HEAD = """<!DOCTYPE html>
<html lang="{language}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""


def render(template: Path, filters: dict[str, Any] | None = None, /, *, language: str = "en", **values: Any) -> str:
    """A page begins with `{{ head }}`, and then gives its own title and style. It may include the files beside it."""
    from markupsafe import Markup

    environment = _environment(template.parent)
    environment.filters.update(filters or {})
    return environment.get_template(template.name).render(values, head=Markup(_HEAD).format(language=language))


@cache
def _environment(folder: Path) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    return Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
