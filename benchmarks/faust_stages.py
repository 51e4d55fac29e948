"""The peer: six Faust agents that call the same stage functions. `python -m benchmarks.faust_stages worker`.

It does less than the pipeline: no transactions, no Redis, no check for duplicates, no audit record.
"""

import time
from datetime import UTC, datetime

import faust

from decisis.runtime.wiring import LocalPorts
from infra.settings import Settings
from schemas.envelope import Envelope, Origin
from schemas.envelope_bytes import opener, packed
from schemas.jsonio import dumps
from schemas.results import decision, trace_of
from stages.order import STAGES

settings = Settings.load()
app = faust.App(
    f"{settings.namespace}.faust",
    broker=f"kafka://{settings.kafka}",
    datadir=settings.home / "faust",
    key_serializer="raw",
    value_serializer="raw",
    topic_allow_declare=False,
    topic_disable_leader=True,
    web_enabled=False,
    web_bind="127.0.0.1",
    producer_compression_type="lz4",
    producer_max_batch_size=1_000_000,  # as librdkafka's; the default holds only two envelopes
    broker_max_poll_records=settings.batch_size,
    producer_linger=settings.batch_wait_ms / 1000,
)
ports = LocalPorts()


def add_agent(spec, onward):
    stage, decode = spec.build(ports), opener(spec.unread)
    source, target = (app.topic(f"{settings.namespace}.{name}") for name in (spec.reads, onward))

    async def agent(values):
        async for value in values:
            if value.startswith(b'{"format":"action/'):  # the record of a published pack
                continue
            arriving = spec is STAGES[0]
            result = stage(Envelope(Origin("0:0:0", datetime.now(UTC), value)) if arriving else decode(value))
            envelope = result if isinstance(result, Envelope) else result()
            if spec is STAGES[-1]:
                value = dumps(decision(envelope.identity, trace_of(envelope), time.time_ns() // 1_000_000))
            else:
                value = packed(envelope)
            await target.send(key=envelope.identity.trace_id.encode(), value=value)

    app.agent(source, name=spec.name)(agent)


for spec, onward in zip(STAGES, [*(stage.reads for stage in STAGES[1:]), "decisions"], strict=True):
    add_agent(spec, onward)

if __name__ == "__main__":
    app.main()
