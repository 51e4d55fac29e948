"""The templates, and the functions with which they write addresses and values."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from decisis.operations.access import Permission, may

ROOT = "/console"
STATIC = Path(__file__).with_name("static")

_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z][a-z])")


def link(*parts: str, **parameters: Any) -> str:
    """`link("reviews", trace_id, tenant=None)`. An id that a user chose may hold a slash, so make it a parameter."""
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")}, doseq=True)
    return f"{ROOT}/{'/'.join(quote(part, safe='') for part in parts)}{'?' if query else ''}{query}"


@cache
def asset(name: str) -> str:
    """The address changes with the content, so a browser may keep it."""
    return link("static", name, v=sha256((STATIC / name).read_bytes()).hexdigest()[:8])


def words(name: str) -> str:
    """`earned_income` and `earnedIncome` as "Earned income"."""
    return _WORD_BREAK.sub(" ", name).strip().capitalize()


def money(amount: Decimal | int | str) -> str:
    """Cents are shown if there are any, and nothing is rounded."""
    value = Decimal(amount)
    places = 0 if value == value.to_integral_value() else max(2, -int(value.normalize().as_tuple().exponent))
    return f"{'-' if value < 0 else ''}${abs(value):,.{places}f}"


def moment(when: datetime | int | str) -> Markup:
    """A time in UTC, from milliseconds, ISO text or a datetime."""
    if isinstance(when, int):
        when = datetime.fromtimestamp(when / 1000, UTC)
    elif isinstance(when, str):
        when = datetime.fromisoformat(when)
    when = when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC)
    return Markup(f'<time datetime="{when:%Y-%m-%dT%H:%M:%SZ}">{when:%Y-%m-%d %H:%M} UTC</time>')


TEMPLATES = Environment(
    loader=PackageLoader("decisis.http.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(link=link, asset=asset, may=may, Permission=Permission)
TEMPLATES.filters.update(words=words, money=money, moment=moment)
