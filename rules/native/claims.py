"""What a caller says of sourced facts and of the clock. It is compared with the truth, and never used."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from rules.native.pack import Pack
from rules.native.tree import AS_OF
from rules.values import FactsReader, nearest, plain, read_as_of, reader
from rules.values.dates import as_of_moment
from schemas import jsonio
from schemas.codes import ReasonCode, WarningCode
from schemas.errors import Refused
from schemas.evaluation import ClaimMismatch
from schemas.names import clipped
from schemas.parts import Notice

CLOCK = "server clock"
CLOCK_TOLERANCE = timedelta(minutes=5)
"""An honest caller's clock is never exactly the server's."""

_EXPECTED = "expected_"
_AGAIN = "#"
"""A second, different claim about `cabin` is kept as `cabin#2`."""
_MOST = 20


class Claims:
    def __init__(self, pack: Pack, facts: FactsReader) -> None:
        self._facts = facts
        self._zone = ZoneInfo(pack.timezone)
        self._server_clock = pack.server_clock
        self._sourced = {name: decl.condition for name, decl in pack.conditions.items() if decl.source}
        self._of_subject = {name for name, decl in pack.conditions.items() if decl.condition.from_field}
        self.readers = {name: reader(condition) for name, condition in self._sourced.items()}

    def separate(
        self, facts: Mapping[str, Any], said: Mapping[str, Any], assume: bool, warnings: list[Notice] | None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The facts that the caller may state, and the claims. Without `warnings`, a stray claim is refused."""
        own: dict[str, Any] = {}
        claims: dict[str, Any] = {}
        for key, value in facts.items():
            name = self._facts.name_of(key)
            subject = self._subject(key) if name is None or not assume else None
            if subject:
                self.add(claims, subject, value)
            else:
                own[key] = value
        ignored = []
        for key, value in said.items():
            if subject := self._subject(key):
                self.add(claims, subject, value)
            else:
                ignored.append(key)
        for key in ignored[:_MOST]:
            if warnings is None:
                close = nearest(key, self._sourced)
                fix = f"Did you mean {close}?" if close else "Put a fact under facts, and your own data under metadata."
                raise Refused(ReasonCode.UNKNOWN_FACT, f"claims.{clipped(key)}: no source supplies such a fact. {fix}")
            message = f"The claim about {clipped(key)} was ignored: no source supplies such a fact."
            warnings.append({"code": WarningCode.UNKNOWN_FACT, "message": message})
        return own, claims

    def _subject(self, key: str) -> str | None:
        name = self._facts.name_of(key)
        if name is None and key[: len(_EXPECTED)].lower() == _EXPECTED:
            key = key[len(_EXPECTED) :]
            name = self._facts.name_of(key)
        if name is None and key == AS_OF and self._server_clock:
            return AS_OF
        return name if name in self._sourced else None

    def add(self, claims: dict[str, Any], name: str, value: Any) -> None:
        """A claim that cannot be typed is kept as text, which differs from any truth."""
        try:
            claim = plain(self.readers[name](value, name, [])) if name != AS_OF else _as_text(value)
        except Refused:
            claim = _as_text(value)
        keys = [key for key in claims if key.partition(_AGAIN)[0] == name]
        if claim is not None and len(keys) < _MOST and all(claims[key] != claim for key in keys):
            claims[f"{name}{_AGAIN}{len(keys) + 1}" if keys else name] = claim

    def askable(self, missing: list[str], *, assumed: bool) -> list[str]:
        """The missing facts that a caller could supply. Of a sourced one, it could only make a claim."""
        others = self._of_subject if assumed else self._of_subject | self._sourced.keys()
        return [path for path in missing if path.partition("[")[0].partition(".")[0] not in others]

    def mismatches(
        self, claims: dict[str, Any], truths: dict[str, Any], clock: date, warnings: list[Notice], *, in_order: bool
    ) -> list[ClaimMismatch]:
        found = list(self._differences(claims, truths, clock))
        if not in_order:
            found = [each for each in found if not self._is_reordered(each)]
        for name, source in dict.fromkeys((each.name, each.source) for each in found):
            message = f"The request's claim about {name} differs from the {_called(source)}, which was used."
            warnings.append({"code": WarningCode.CLAIM_MISMATCH, "message": message})
        return found

    def _differences(self, claims: dict[str, Any], truths: dict[str, Any], clock: date) -> Iterator[ClaimMismatch]:
        for key, claim in claims.items():
            name = key.partition(_AGAIN)[0]
            if name == AS_OF and not self._tells_the_time(claim, clock):
                yield ClaimMismatch(name, claim, clock.isoformat(), CLOCK)
            elif name in truths and not self._agrees(name, claim, truths[name]):
                yield ClaimMismatch(name, claim, plain(truths[name]), self._sourced[name].source or "")

    def _agrees(self, name: str, claim: Any, truth: Any) -> bool:
        try:
            return bool(claim == plain(truth) or self.readers[name](claim, name, []) == truth)
        except Refused:
            return False

    def _is_reordered(self, mismatch: ClaimMismatch) -> bool:
        if type(mismatch.claimed) not in (list, dict):
            return False
        read = self.readers[mismatch.name]
        return bool(_unordered(read(mismatch.claimed, "", [])) == _unordered(read(mismatch.actual, "", [])))

    def _tells_the_time(self, claim: str, clock: date) -> bool:
        try:
            claimed = as_of_moment(claim)
            if not isinstance(claimed, datetime):
                return claimed == (clock.date() if isinstance(clock, datetime) else clock)
            read = read_as_of(claim, claimed, self._zone, timed=isinstance(clock, datetime))
        except (Refused, OverflowError):
            return False
        return abs(read - clock) <= CLOCK_TOLERANCE


def _unordered(value: Any) -> Hashable:
    """A typed value in which each list is only its items, and how many there are of each."""
    if type(value) is dict:
        return frozenset((name, _unordered(field)) for name, field in value.items())
    return frozenset(Counter(map(_unordered, value)).items()) if type(value) in (tuple, list) else value


def _called(source: str) -> str:
    return source if source == CLOCK else f"source {source}"


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return clipped(value, 200) if value and value.strip() else None
    try:
        return clipped(str(value) if isinstance(value, Decimal) else jsonio.dumps(value).decode(), 200)
    except (TypeError, ValueError, RecursionError):
        return f"({type(value).__name__})"
