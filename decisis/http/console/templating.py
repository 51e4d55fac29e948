"""The templates, and the functions with which they write addresses and values."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from decisis.http.console.mistakes import without_flags
from decisis.http.console.wording import field_of, moment, money, path, shown, stretches, words
from decisis.operations.access import Permission, may, may_anywhere

ROOT = "/console"
STATIC = Path(__file__).with_name("static")


def link(*parts: str, **parameters: Any) -> str:
    """`link("reviews", trace_id, tenant=None)`. An id that a user chose may hold a slash, so make it a parameter."""
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")}, doseq=True)
    return f"{ROOT}/{'/'.join(quote(part, safe='') for part in parts)}{'?' if query else ''}{query}"


@cache
def asset(name: str) -> str:
    """The address changes with the content, so a browser may keep it."""
    return link("static", name, v=sha256((STATIC / name).read_bytes()).hexdigest()[:8])


TEMPLATES = Environment(
    loader=PackageLoader("decisis.http.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(link=link, asset=asset, field_of=field_of)
TEMPLATES.globals.update(may=may, may_anywhere=may_anywhere, Permission=Permission)
TEMPLATES.filters.update(words=words, path=path, money=money, shown=shown, moment=moment, stretches=stretches)
TEMPLATES.filters.update(without_flags=without_flags)
