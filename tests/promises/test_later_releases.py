"""The second promise for the releases after the first, whose own code writes what today's reads."""

from types import SimpleNamespace
from typing import Any

import msgspec
import pytest

from decisis.operations.audit.reproduce import Reproducer
from decisis.runtime.pipeline import StageRunner
from decisis.runtime.wiring import LocalPorts
from infra.clickhouse.store import StoredRuleset
from rules.loader import load
from schemas.envelope_bytes import opener
from schemas.jsonio import dumps, loads
from schemas.results import decision_of
from schemas.trace import Record
from stages.order import STAGES
from tests.promises.installation import HERE, LATER_COMMITS, Installation, release


class Decided(msgspec.Struct):
    record: Record
    message: dict[str, Any]
    hops: list[bytes]


class Written(msgspec.Struct):
    packs: list[StoredRuleset]
    decided: list[Decided]

    def sources(self):
        return {each.hash: each.source() for each in self.packs}


@pytest.fixture(scope="module", params=LATER_COMMITS)
def written(request, tmp_path_factory):
    source = release(LATER_COMMITS[request.param], tmp_path_factory.mktemp("release"))
    return msgspec.json.decode(Installation(source, source).python(HERE / "later_release.py").stdout, type=Written)


def within(old, new):
    """Later releases only add fields."""
    if isinstance(old, dict):
        return all(name in new and within(value, new[name]) for name, value in old.items())
    return old == new


def test_its_decisions_read_as_they_went_out_and_are_made_again_alike(written):
    assert len({each.record.program for each in written.decided}) >= 7
    assert all(within(each.message, msgspec.json.decode(dumps(decision_of(each.record)))) for each in written.decided)
    found = Reproducer(SimpleNamespace(ruleset_files=written.sources().get)).run(
        each.record for each in written.decided
    )
    assert (found.differences, found.compared) == ([], len(written.decided))


def test_a_request_that_it_left_between_two_stages_is_decided_alike(written):
    ports = LocalPorts()
    ports.catalog.pinned = {name: load(files) for name, files in written.sources().items()}.__getitem__
    decided = [each for each in written.decided if each.record.program]
    for hop in range(1, len(STAGES) - 1):
        finished = StageRunner(STAGES[hop + 1 :], ports).run([opener()(each.hops[hop]) for each in decided])
        assert [each.refusal for each in finished] == [None] * len(decided)
        evaluations = [loads(each.record.body)["evaluated"]["evaluation"] for each in decided]
        assert [loads(dumps(each.evaluated.evaluation)) for each in finished] == evaluations
