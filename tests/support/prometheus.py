"""A real Prometheus on loopback, with the shipped alerts as they are."""

import subprocess
from contextlib import contextmanager

import httpx
import yaml

from infra.local.state import State
from tests.support import programs
from tests.support.containers import REPOSITORY


@contextmanager
def scraping(targets, folder):
    """Gives a function that answers a query with the labels of each series."""
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
        "rule_files": [str(REPOSITORY / "infra/monitoring/alerts.yml")],
        "scrape_configs": [{"job_name": "decisis", "static_configs": [{"targets": list(targets)}]}],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{State(folder).port('prometheus')}"

    def query(text):
        try:
            answer = client.get("/api/v1/query", params={"query": text})
        except httpx.TransportError:
            assert server.poll() is None, (folder / "prometheus.log").read_text()
            return []
        return [] if answer.status_code == 503 else [each["metric"] for each in answer.json()["data"]["result"]]

    with (
        (folder / "prometheus.log").open("w") as log,
        subprocess.Popen([*programs.prometheus(), f"--web.listen-address={address}"], cwd=folder, stderr=log) as server,
        httpx.Client(base_url=f"http://{address}", trust_env=False) as client,
    ):
        try:
            yield query
        finally:
            server.kill()
