"""One worker facing a source that takes 100 ms, against serial calls. Run: python -m benchmarks.gateway

It uses a throw-away namespace on the servers that DECISIS_* names, or else starts a local stack.
It exits 1 if the ratio is under the target.
"""

import argparse
import asyncio
import multiprocessing
import os
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import cast

import psutil

from decisis.cli.output import print_table
from infra.gateway import from_environment
from infra.local.stack import LocalStack
from infra.telemetry import logs
from schemas.outside import Need, SourceCall
from tests.support.pipeline import running
from tests.support.services import Services, fresh_settings

TARGET = 30
LATENCY_SECONDS = 0.1
SERIAL_CALLS = 20
RESPONSE = b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 20\r\n\r\n{"wages": "1850.00"}'

PACK = """<ruleSet name="wage-check" version="1.0.0">
  <condition name="person" type="STRING"/>
  <condition name="wages" type="AMOUNT"><source name="wages"><param name="person">person</param></source></condition>
  <event name="Apply" entry="true" budgetMs="800" onFailure="dead-letter"/>
  <rule id="WAGES" appliesToEvent="Apply" citation="Benchmark"><action>eligible = wages &lt;= 2000</action></rule>
</ruleSet>"""


class Source(asyncio.Protocol):
    """Answers every GET alike. It parses nothing, so that it takes little of the CPU that the worker needs."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.reply = partial(cast(asyncio.Transport, transport).write, RESPONSE)
        self.received = b""

    def data_received(self, data: bytes) -> None:
        *requests, self.received = (self.received + data).split(b"\r\n\r\n")
        for _ in requests:
            asyncio.get_running_loop().call_later(LATENCY_SECONDS, self.reply)


def serve(listener: socket.socket) -> None:
    """In a process of its own, so that it does not share the worker's interpreter lock."""
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Source, sock=listener, backlog=1024))
    loop.run_forever()


def start_services(cleanup: ExitStack, folder: Path) -> Services:
    if "DECISIS_KAFKA" in os.environ:
        servers = ("DECISIS_KAFKA", "DECISIS_REDIS", "DECISIS_CLICKHOUSE")
        return Services("external", {name: value for name, value in os.environ.items() if name.startswith(servers)})
    stack = LocalStack(folder / "stack")
    cleanup.callback(stack.stop)
    stack.start()
    return Services("local", stack.environment())


def serial_rate() -> float:
    with closing(from_environment()) as gateway:
        started = time.perf_counter()
        for n in range(SERIAL_CALLS):
            (answer,) = gateway.fetch(Need("Apply", [SourceCall("wages", {"person": str(n)}, "WAGES")], 5000))
            assert answer.status == "ok", answer.detail
        return SERIAL_CALLS / (time.perf_counter() - started)


def cpu_seconds() -> Counter[str]:
    """By the job of each thread. Those that Python did not start are librdkafka's."""
    names = {thread.native_id: thread.name for thread in threading.enumerate()}
    used: Counter[str] = Counter()
    for thread in psutil.Process().threads():
        name = names.get(thread.id)
        waits = name is not None and name.startswith(("waiting", "gateway-call"))
        job = "Kafka clients" if name is None else "calls and their rules" if waits else "stages and recorder"
        if name != "MainThread":
            used[job] += thread.user_time + thread.system_time
    return used


def application(key: str) -> dict[str, object]:
    return {"request_id": key, "program": "wage-check", "facts": {"person": key}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=5000)
    count = parser.parse_args().requests
    logs.configure("warning")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        source = multiprocessing.get_context("fork").Process(target=serve, args=(listener,), daemon=True)
        source.start()
        cleanup.callback(source.terminate)
        (folder / "pack").mkdir()
        (folder / "pack" / "rules.xml").write_text(PACK)
        (folder / "sources.toml").write_text(f'version = 1\n[sources.wages]\nkind = "http"\nurl = "{url}"\n')
        os.environ["DECISIS_SOURCES_FILE"] = str(folder / "sources.toml")

        serial = serial_rate()
        settings = cleanup.enter_context(fresh_settings(start_services(cleanup, folder), folder / "home"))
        pipeline = cleanup.enter_context(running(settings, rules=[folder / "pack"]))
        pipeline.decide([application("warm-up")])
        source_cpu: float = -sum(psutil.Process(source.pid).cpu_times()[:2])
        started_ms, cpu = time.time() * 1000, cpu_seconds()
        receipts = pipeline.send(application(str(n)) for n in range(count))
        while int(pipeline.sql("SELECT count() AS stored FROM trace_log WHERE receipt != ''")[0]["stored"]) <= count:
            time.sleep(0.5)
        cpu = cpu_seconds() - cpu
        source_cpu += sum(psutil.Process(source.pid).cpu_times()[:2])
        eligible = sum(result["outcome"] == "eligible" for result in pipeline.wait(receipts))
        (last,) = pipeline.sql("SELECT max(recorded_ms) AS ms FROM trace_log")
        (calls,) = pipeline.sql(
            "SELECT countIf(attempts > 0) - 1 AS made, toUInt32(quantile(0.99)(elapsed_ms)) AS p99 FROM gateway_calls"
        )

    rate = count / ((int(last["ms"]) - started_ms) / 1000)
    figures = {
        "serial calls a second": f"{serial:.1f}",
        "decisions a second, from intake to the registrar": f"{rate:.0f}",
        f"ratio (target {TARGET})": f"{rate / serial:.1f}",
        "requests, calls, decided as expected": f"{count}, {calls['made']}, {eligible}",
        "call time, 99th percentile": f"{calls['p99']} ms",
        "CPU a decision, all stages": f"{cpu.total() / count * 1000:.2f} ms",
        **{f"  of which {job}": f"{seconds / count * 1000:.2f} ms" for job, seconds in cpu.most_common()},
        "CPU a call in the stand-in source": f"{source_cpu / count * 1000:.2f} ms",
        "load average of the machine": f"{os.getloadavg()[0]:.1f}",
    }
    print_table(("measure", "value"), figures.items())
    sys.exit(0 if rate / serial >= TARGET and eligible == count else 1)


if __name__ == "__main__":
    main()
