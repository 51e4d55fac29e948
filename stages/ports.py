"""What a stage is, and all that it may ask of the world."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from rules.program import Program
from schemas.envelope import Envelope
from schemas.framing import WriterSchema
from schemas.knowledge import Hit, Passage, Query
from schemas.outside import Answer, Need
from schemas.rollout import Trial
from schemas.search import Search
from schemas.trace import Trace

if TYPE_CHECKING:
    from uuid import UUID

    from schemas.model import Model
    from schemas.tenant import TenantSettings

Later = Callable[[], Envelope]
"""The rest of a stage's work, when that must wait for an outside call. Those of one batch run side by side."""

_T_co = TypeVar("_T_co", covariant=True)


class Finding(Protocol[_T_co]):
    """As much of a `Future` as is needed."""

    def done(self) -> bool: ...

    def result(self) -> _T_co: ...

    def cancel(self) -> bool: ...


class Searching(NamedTuple):
    """The rest of a stage's work, when that must wait for stored decisions. Other requests pass it meanwhile."""

    finding: Finding[Any]
    then: Callable[[Any], Envelope]
    """Is given what was found."""
    otherwise: Envelope | None = None
    """For a search that the request can do without: the result if the store is slow or down."""


Stage = Callable[[Envelope], Envelope | Later | Searching]
"""Adds its own section, without blocking. It, or its `Later`, may raise `Refused` or `Unavailable`."""


class Catalog(Protocol):
    def live(self, tenant: str) -> Mapping[str, Program]:
        """The rule set that now answers for each program."""

    def trial(self, tenant: str, program: str) -> Trial | None:
        """The rollout that now gives this program two sides, if any."""

    def pinned(self, ruleset_hash: str) -> Program:
        """Raises `Unavailable` until that rule set can be had."""


class Gateway(Protocol):
    def fetch(self, need: Need) -> list[Answer]:
        """One answer for each call, in order. Blocks for at most the budget; a failure is an answer, not an error."""


class Knowledge(Protocol):
    def search(self, query: Query) -> Sequence[Hit]:
        """The tenant's `top_k` best passages above its threshold, best first."""

    def why_none(self, query: Query) -> Passage | None:
        """When `search` found nothing because the best passage has ended or only `refers`, that passage."""

    def nearest(self, query: Query) -> Sequence[Passage]:
        """When `search` found nothing, its near misses, best first."""

    def cached(self, query: Query) -> Sequence[Hit] | None:
        """What `search` would give, if that is known without any work."""

    def prepare(self, query: Query) -> None:
        """Indexes the passages that the query will search, and compiles packs for its figures. It can take seconds."""


class Archive(Protocol):
    def trace(self, trace_id: str) -> Trace | None:
        """The stored trace of a decision. Raises `Unavailable` if the store is down."""


class Registry(Protocol):
    def schema(self, schema_id: "int | UUID") -> WriterSchema | None:
        """`None` if Schema Registry says that it has none. Blocks for a new id. Raises `Unavailable` if in doubt."""


class Searcher(Protocol):
    @property
    def has_all(self) -> bool:
        """It searches every decision that was made, and not only those of one file."""

    def start(self, tenant: str, search: Search[_T_co]) -> Finding[_T_co]:
        """Does not block."""

    def has_received(self, trace_id: str) -> bool:
        """Whether a request that is not stored may be on its way. Only a search may ask."""


class Ports(Protocol):
    """Each stage module has `build(ports) -> Stage`. A port is made when first read, so read only those needed."""

    @property
    def assume(self) -> bool:
        """A what-if: take sourced facts and the clock from the input."""

    @property
    def catalog(self) -> Catalog: ...

    @property
    def gateway(self) -> Gateway: ...

    @property
    def knowledge(self) -> Knowledge: ...

    @property
    def archive(self) -> Archive: ...

    @property
    def searcher(self) -> Searcher: ...

    @property
    def registry(self) -> Registry | None: ...

    @property
    def returned_headers(self) -> Collection[str]:
        """The names of the headers that go back on a result, in lower case."""

    @property
    def model(self) -> "Model | None": ...

    @property
    def tenants(self) -> "Callable[[str], TenantSettings]": ...

    def check_tenant(self, tenant: str) -> None:
        """Raises `Refused` for a name that is not allowed, or that looks like a known tenant's."""
