"""The one form in which every list is paged: forward, by a cursor that names the last item."""

import base64
import binascii
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from schemas.errors import UsageError

MOST_ITEMS = 200

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Page(Generic[_Item]):
    items: list[_Item]
    next: str | None
    """Give it as `after` to get the next page. The last page has none."""


@dataclass(frozen=True)
class Paging:
    limit: int = 50
    after: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= MOST_ITEMS:
            raise UsageError(f"limit is from 1 to {MOST_ITEMS}. For more, follow `next`.")

    def position(self, form: type[_Key]) -> _Key | None:
        """The key of the last item that the caller has seen."""
        if not self.after:
            return None
        try:
            return msgspec.json.decode(base64.urlsafe_b64decode(self.after + "=="), type=form)
        except (binascii.Error, ValueError, msgspec.DecodeError, RecursionError):
            raise UsageError("after is not a cursor of this list. Give the `next` of the page before.") from None

    def page(self, items: list[_Item], key: Callable[[_Item], Any]) -> Page[_Item]:
        """Of the items past the position, in order. One more than `limit` shows that another page follows."""
        if len(items) <= self.limit:
            return Page(items, None)
        cursor = base64.urlsafe_b64encode(msgspec.json.encode(key(items[self.limit - 1])))
        return Page(items[: self.limit], cursor.decode().rstrip("="))

    def among(self, items: Iterable[_Item], key: Callable[[_Item], Any], form: type[Any]) -> Page[_Item]:
        """For a list that is whole in memory. `key` gives each item a place of its own, of the type `form`."""
        last = self.position(form)
        return self.page(sorted((item for item in items if last is None or key(item) > last), key=key), key)
