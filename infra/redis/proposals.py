"""The proposals of the last days. The audit trail has the lasting record of each.

    <namespace>:1:proposal:<id>    a hash that expires by itself: `proposal`; `terms`, while it waits; and `about`
    <namespace>:1:proposals        their ids, by the time at which each expires

Losing one costs a new proposal.
"""

import time
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from infra.redis.client import connect, reaching_redis
from infra.settings import Settings
from schemas.proposal import Proposal, Terms

_CHANGE = """
if redis.call('HGET', KEYS[1], 'proposal') ~= ARGV[1] then return 0 end
redis.call('HSET', KEYS[1], 'proposal', ARGV[2])
redis.call('HDEL', KEYS[1], unpack(ARGV, 3))
return 1
"""

_encode = msgspec.json.encode


class ProposalStore:
    def __init__(self, settings: Settings) -> None:
        self._redis: Any = connect(settings)
        self._prefix = f"{settings.namespace}:1:proposal:"
        self._index = f"{settings.namespace}:1:proposals"

    def add(self, proposal: Proposal, terms: Terms, about: Collection[str]) -> None:
        """`about` has the names by which `forget` finds it."""
        key, ends = self._prefix + proposal.id, proposal.expires_at.timestamp()
        fields = {"proposal": _encode(proposal), "terms": _encode(terms), "about": _encode(list(about))}
        with reaching_redis(), self._redis.pipeline() as commands:
            commands.hset(key, mapping=fields).pexpireat(key, round(ends * 1000))
            commands.zadd(self._index, {proposal.id: ends}).zremrangebyscore(self._index, 0, time.time()).execute()

    def find(self, proposal_id: str) -> tuple[Proposal, Terms | None] | None:
        with reaching_redis():
            proposal, terms = self._redis.hmget(self._prefix + proposal_id, "proposal", "terms")
        if proposal is None:
            return None
        return msgspec.json.decode(proposal, type=Proposal), terms and msgspec.json.decode(terms, type=Terms)

    def latest(self) -> list[Proposal]:
        """The newest first."""
        return [msgspec.json.decode(stored, type=Proposal) for _, stored in self._each("proposal")]

    def change(self, old: Proposal, new: Proposal) -> bool:
        """False if it is no longer as `old`, so of two who decide at once only one does."""
        dropped = ("terms", "about") if new.status == "done" else ("terms",)
        with reaching_redis():
            return bool(self._redis.eval(_CHANGE, 1, self._prefix + old.id, _encode(old), _encode(new), *dropped))

    def forget(self, about: Collection[str], but: str | None) -> None:
        for proposal_id, names in self._each("about"):
            if proposal_id != but and any(name in about for name in msgspec.json.decode(names)):
                with reaching_redis():
                    self._redis.delete(self._prefix + proposal_id)

    def _each(self, field: str) -> Iterator[tuple[str, str]]:
        with reaching_redis(), self._redis.pipeline() as commands:
            ids = self._redis.zrevrange(self._index, 0, -1)
            for proposal_id in ids:
                commands.hget(self._prefix + proposal_id, field)
            return (each for each in zip(ids, commands.execute(), strict=True) if each[1] is not None)
