"""The alert rules, the dashboard and their manuals, against `promtool` and the metrics that the code defines."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from decisis.workers.monitor import metrics as monitor_metrics
from infra.telemetry import metrics as worker_metrics
from tests.support import programs
from tests.support.containers import REPOSITORY

FOLDER = REPOSITORY / "infra/monitoring"
CASES = Path(__file__).with_name("alert_cases.yml")
RULES = [rule for group in yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
DASHBOARD = json.loads((FOLDER / "grafana/dashboards/decisis.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
METRICS = {
    metric._name + "_total" * (metric._type == "counter"): metric
    for module in (worker_metrics, monitor_metrics)
    for metric in vars(module).values()
    if isinstance(metric, MetricWrapperBase)
}


def selections(query):
    """The series that a query reads, and the labels that it names."""
    query = re.sub(r'"[^"]*"|\[[^]]*]', "", query)
    label_lists = r"\{[^}]*}|\b(?:by|on) \([^)]*\)"
    labels = set(re.findall(r"\w+", " ".join(re.findall(label_lists, query)))) - {"by", "on"}
    words = re.findall(r"\b[A-Za-z_][\w:]*\b(?!\()", re.sub(label_lists, "", query))
    return set(words) - {"and", "or", "unless", "offset", "sum", "min", "max", "group_left"}, labels


def known_series():
    """The labels of each series."""
    series = {"up": {"job", "instance"}, "ALERTS": {"alertname", "alertstate"}}
    series["process_start_time_seconds"] = {"job", "instance"}
    for name, metric in METRICS.items():
        if metric._type == "histogram":
            series[f"{name}_bucket"] = {*metric._labelnames, "le"}
        else:
            series[name] = set(metric._labelnames)
    for rule in RULES:
        if "record" in rule:
            series[rule["record"]] = set().union(*(series[source] for source in selections(rule["expr"])[0]))
    return series


def unknown(query, text=""):
    """`text` is a summary or a legend, which names labels too."""
    known, (names, labels) = known_series(), selections(query)
    assert names
    labels |= set(re.findall(r"\{\{(?: \$labels\.)?(\w+)", text))
    return names - known.keys() or labels.difference(*(known[name] for name in names))


@pytest.fixture(scope="module")
def promtool():
    program = programs.promtool()

    def run(*arguments):
        done = subprocess.run([*program, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_promtool_accepts_the_configuration_and_the_rules(promtool):
    assert f"{len(RULES)} rules found" in promtool("check", "config", FOLDER / "prometheus.yml")


@pytest.mark.exhaustive
def test_each_alert_fires_when_it_should_and_not_otherwise(promtool):
    assert set(re.findall(r'alertname="(Decisis\w+)"', CASES.read_text())) == ALERTS.keys()
    promtool("test", "rules", CASES)


def test_promtool_accepts_each_query_of_the_dashboard(promtool, tmp_path):
    queries = (target["expr"].replace("$__rate_interval", "1m") for target in TARGETS)
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    assert f"{len(TARGETS)} rules found" in promtool("check", "rules", tmp_path / "panels.yml")


def test_every_metric_and_label_that_is_used_exists():
    uses = [(rule["expr"], rule.get("annotations", {}).get("summary", "")) for rule in RULES]
    uses += [(target["expr"], target["legendFormat"]) for target in TARGETS]
    for variable in DASHBOARD["templating"]["list"]:
        uses.append((re.sub(r"label_values\((\w+), (\w+)\)", r"\1{\2}", variable["query"]), ""))
    assert {query: found for query, text in uses if (found := unknown(query, text))} == {}


def test_a_misspelt_metric_or_label_would_be_found():
    assert unknown("sum by (group) (rate(decisis_lags[5m] offset 1h)) > 1") == {"decisis_lags"}
    assert unknown('max by (stage) (decisis_lag{worker="parse"})', "{{ $labels.topic }}") == {
        "stage",
        "worker",
        "topic",
    }


def test_the_manual_lists_every_metric_with_its_labels():
    rows = re.findall(r"(?m)^\| `((?:decisis|agent)_\w+)` \| (\w+) \|(.*?)\|", _manual("monitoring"))
    listed = {name: (kind, tuple(re.findall(r"\w+", labels))) for name, kind, labels in rows}
    assert listed == {name: (metric._type, metric._labelnames) for name, metric in METRICS.items()}


def test_no_metric_is_defined_where_these_tests_do_not_look():
    sources = (path for package in ("decisis", "infra", "stages") for path in (REPOSITORY / package).rglob("*.py"))
    defines = re.compile(r"from prometheus_client import .*(Counter|Gauge|Histogram)|prometheus_client\.\w+\(")
    found = {path for path in sources if defines.search(path.read_text())}
    assert found == {Path(worker_metrics.__file__), Path(monitor_metrics.__file__)}


def test_the_runbook_has_an_entry_for_each_alert():
    entries = dict(re.findall(r"(?m)^### (Decisis\w+)\n\n\*\*(\w+)\.\*\*", _manual("runbook")))
    assert entries == {name: rule["labels"]["severity"].title() for name, rule in ALERTS.items()}
    assert all(rule["annotations"]["runbook"] == f"docs/runbook.md#{name.lower()}" for name, rule in ALERTS.items())


def _manual(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text()
