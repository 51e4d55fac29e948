"""The Helm chart, as Helm renders it."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.support import programs
from tests.support.containers import REPOSITORY

CHART = REPOSITORY / "charts/decisis"
_LEAST = Path(__file__).with_name("chart_values.yaml")


def helm(*arguments, values=None):
    """`values` are given over the least that the chart needs."""
    command = [*programs.helm(), *arguments, "--values", _LEAST, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)


def render(**values):
    done = helm("template", "decisis", CHART, values=values)
    assert (done.returncode, done.stderr) == (0, "")
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]


def by_worker(objects, *kinds):
    chosen = (each for each in objects if each["kind"] in kinds)
    return {each["metadata"]["labels"]["app.kubernetes.io/component"]: each["spec"] for each in chosen}


def workloads(objects):
    return by_worker(objects, "Deployment", "StatefulSet", "Job")


def container_of(workload):
    (container,) = workload["template"]["spec"]["containers"]
    return container


def variables_of(workload):
    return {each["name"]: each.get("value") for each in container_of(workload)["env"]}


def secrets_of(workload):
    """The Secret and key of each file that is mounted."""
    (volume,) = (each["projected"] for each in workload["template"]["spec"]["volumes"] if "projected" in each)
    sources = (each["secret"] for each in volume["sources"])
    return {item["path"]: (source["name"], item["key"]) for source in sources for item in source["items"]}
