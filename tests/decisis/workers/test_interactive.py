"""The worker behind the HTTP API, with no server."""

from types import SimpleNamespace

from decisis.runtime.pipeline import StageRunner
from decisis.workers.interactive import Interactive
from infra.kafka.runner import Handled
from stages.parse import parse
from tests.stages.test_contract import arriving
from tests.support.pipeline import application


def test_the_clock_is_read_after_each_request_and_the_rest_is_given_back(monkeypatch):
    batch, worked = [parse(arriving(application(f"r{n}"))) for n in range(10)], []
    monkeypatch.setattr("decisis.workers.interactive.time", SimpleNamespace(monotonic=lambda: 2 * len(worked)))
    slow = SimpleNamespace(name="slow", build=lambda ports: lambda envelope: worked.append(envelope) or envelope)
    parser, writer = SimpleNamespace(receive=list), SimpleNamespace(send=lambda done: Handled(done, len(done)))

    handled = Interactive(parser, StageRunner([slow], None), writer).handle(batch)

    assert (handled.taken, handled.outputs, worked) == (2, batch[:2], batch[:2])
