"""The lists that cannot be derived from `stages/order.py` agree with it."""

import re
import tomllib
from pathlib import Path

import yaml

from decisis.runtime.topology import CONSUMERS, NAMES
from infra.kafka.topics import INNER
from stages.order import STAGES

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_the_topic_of_every_stage_is_created():
    assert tuple(stage.reads for stage in STAGES[1:]) == INNER


def test_each_worker_has_a_service():
    services = yaml.safe_load(read("docker-compose.yml"))["services"]
    assert {name: services[name]["command"] for name in NAMES} == {name: ["run", name] for name in NAMES}


def test_the_chart_has_each_stage_and_knows_what_each_worker_reads():
    values = yaml.safe_load(read("charts/decisis/values.yaml"))
    reads = {name: worker.get("reads", ()) for name, worker in values["workers"].items()}
    assert values["stages"] == [stage.name for stage in STAGES[:-1]]
    assert reads.pop("fused") == reads["parse"]
    assert {(name, topic) for name, topics in reads.items() for topic in topics} == set(CONSUMERS)


def test_every_worker_is_scraped():
    (job,) = yaml.safe_load(read("infra/monitoring/prometheus.yml"))["scrape_configs"]
    assert {name for discovery in job["dns_sd_configs"] for name in discovery["names"]} == {*NAMES, "monitor", "serve"}


def test_every_worker_is_missed_when_it_is_down():
    groups = yaml.safe_load(read("infra/monitoring/alerts.yml"))["groups"]
    (alert,) = (rule for group in groups for rule in group["rules"] if rule.get("alert") == "DecisisWorkerDown")
    assert set(re.findall(r'absent\(\w+\{worker="(.+?)"', alert["expr"])) == {*NAMES, "monitor"}


def test_the_import_rules_keep_every_stage_apart():
    contracts = tomllib.loads(read("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    (apart,) = (contract["layers"][0] for contract in contracts if contract.get("containers") == ["stages"])
    assert set(apart.split(" | ")) == {stage.name.replace("-", "_") for stage in STAGES}
