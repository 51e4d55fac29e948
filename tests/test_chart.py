"""What the Helm chart renders. tests/e2e/test_deployed.py runs its containers, and test_chart_api.py installs it."""

import re

import pytest
import yaml

from decisis.runtime.topology import CONSUMERS, FUSED_NAMES, NAMES
from infra.variables import KNOWN
from tests.support.chart import CHART, by_worker, container_of, helm, render, secrets_of, variables_of, workloads
from tests.support.containers import REPOSITORY

OTHERS = {"serve", "monitor", "migrate"}
DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
EXAMPLES = re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs/kubernetes.md").read_text())


@pytest.fixture(scope="module")
def plain():
    return render()


@pytest.fixture(scope="module")
def changed():
    return render(
        fused=True,
        autoscaling={"enabled": True, "triggerAuthentication": "keda"},
        settings={"DECISIS_KAFKA_SASL_USERNAME": "decisis-{worker}", "DECISIS_BATCH_SIZE": 1_000_000},
        workers={"recorder": {"settings": {"DECISIS_BATCH_SIZE": 0}}},
        secrets={
            "DECISIS_KAFKA_SASL_PASSWORD": {"name": "kafka-{worker}"},
            "WAGES_TOKEN": {"name": "wages", "key": "token", "for": ["rule-evaluate"]},
        },
        networkPolicy={"apiFrom": [], "metricsFrom": []},
    )


def holders(objects, variable):
    return {name for name, workload in workloads(objects).items() if variable in secrets_of(workload)}


def test_helm_lint_passes_with_every_example_of_the_manual(tmp_path):
    for number, example in enumerate(EXAMPLES):
        (tmp_path / f"{number}.yaml").write_text(example)
    files = [f"--values={path}" for path in sorted(tmp_path.iterdir())]
    for command in (["lint", "--strict"], ["template"]):  # lint passes over a template's own refusals
        done = helm(*command, CHART, *files)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_worker_has_a_workload_a_policy_and_a_disruption_budget(plain, changed):
    for objects, names in ((plain, NAMES), (changed, FUSED_NAMES)):
        assert workloads(objects).keys() == by_worker(objects, "NetworkPolicy").keys() == {*names, *OTHERS}
        assert by_worker(objects, "PodDisruptionBudget").keys() == {*names, *OTHERS} - {"migrate"}


def test_every_variable_is_a_setting_and_kubernetes_adds_none(plain):
    assert {name for name in DEFAULTS["secrets"] if name.startswith("DECISIS_")} <= KNOWN
    for workload in workloads(plain).values():
        assert variables_of(workload).keys() <= KNOWN
        assert workload["template"]["spec"]["enableServiceLinks"] is False


def test_every_pod_is_read_only_and_has_the_images_user(plain):
    (user,) = re.findall(r"(?m)^USER (\d+)$", (REPOSITORY / "Dockerfile").read_text())
    for workload in workloads(plain).values():
        assert container_of(workload)["securityContext"]["readOnlyRootFilesystem"]
        assert workload["template"]["spec"]["securityContext"]["runAsUser"] == int(user)


def test_the_kubelet_can_reach_every_probe(plain):
    assert {variables_of(each)["DECISIS_HEALTH_HOST"] for each in workloads(plain).values()} == {"0.0.0.0"}


@pytest.mark.parametrize("name", ["segment", "serve"])
def test_the_docket_and_the_access_logs_spool_outlast_their_pods(plain, name):
    workload = by_worker(plain, "StatefulSet")[name]
    mounts = {each["mountPath"]: each["name"] for each in container_of(workload)["volumeMounts"]}
    (claim,) = (each["metadata"]["name"] for each in workload["volumeClaimTemplates"])
    assert mounts[variables_of(workload)["DECISIS_HOME"]] == claim
    assert claim not in {each["name"] for each in workload["template"]["spec"]["volumes"]}


def test_a_pod_gets_only_the_secrets_that_it_needs(plain, changed):
    assert holders(plain, "DECISIS_CLICKHOUSE_ADMIN_URL") == {"migrate"}
    assert holders(plain, "DECISIS_SIGNING_KEY_FILE") == {"sweeper"}
    assert holders(plain, "DECISIS_API_KEYS_FILE") == {"serve", "condition-validate", "interactive"}
    assert holders(changed, "WAGES_TOKEN") == {"fused", "interactive"}
    assert secrets_of(workloads(plain)["guardrail"]).keys() == {"DECISIS_CLICKHOUSE_URL"}


def test_each_worker_can_have_a_kafka_login_and_settings_of_its_own(changed):
    for name, workload in workloads(changed).items():
        assert variables_of(workload)["DECISIS_KAFKA_SASL_USERNAME"] == f"decisis-{name}"
        assert secrets_of(workload)["DECISIS_KAFKA_SASL_PASSWORD"] == (f"kafka-{name}", "password")
        assert variables_of(workload)["DECISIS_BATCH_SIZE"] == ("0" if name == "recorder" else "1000000")


def test_the_policies_admit_only_those_who_are_named(plain, changed):
    for name, policy in by_worker(plain, "NetworkPolicy").items():
        ports = [port["port"] for rule in policy["ingress"] or () if rule["from"] for port in rule["ports"]]
        assert ports == {"serve": [9100, 8000], "migrate": []}.get(name, [9100])
        reached = {port["port"] for rule in policy["egress"] for port in rule["ports"]}
        assert (6379 in reached) == (name in holders(plain, "DECISIS_REDIS_URL"))
    assert not any(policy["ingress"] for policy in by_worker(changed, "NetworkPolicy").values())


def test_keda_watches_the_group_and_topics_that_the_worker_reads_and_alone_sets_its_replicas(changed):
    scaled = by_worker(changed, "ScaledObject")
    assert scaled.keys() == {"fused", "recorder"}
    watched = {(t["metadata"]["consumerGroup"], t["metadata"]["topic"]) for s in scaled.values() for t in s["triggers"]}
    assert watched == {(f"decisis.{g}", f"decisis.{t}") for g, t in CONSUMERS if g in ("parse", "recorder")}
    assert {name for name, each in workloads(changed).items() if "replicas" not in each} == {*scaled, "migrate"}


def test_keda_is_told_the_region_for_a_login_by_aws_iam():
    objects = render(autoscaling={"enabled": True}, settings={"DECISIS_KAFKA_AWS_REGION": "us-east-1"})
    triggers = [each for scaled in by_worker(objects, "ScaledObject").values() for each in scaled["triggers"]]
    assert {each["metadata"]["awsRegion"] for each in triggers} == {"us-east-1"}


def test_an_upgrade_holds_back_the_workers_that_feed_those_it_has_reached():
    objects = render(upgrade={"from": "old", "reached": "guardrail"})
    tags = {name: container_of(each)["image"].rpartition(":")[2] for name, each in workloads(objects).items()}
    assert {name for name, tag in tags.items() if tag != "old"} == {"migrate", "recorder", "segment", "guardrail"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"settings": {"DECISIS_KAFKA": None}}, "DECISIS_KAFKA"),
        ({"fuse": True}, "fuse"),
        ({"workers": {"guardrails": {"replicas": 2}}}, 'no worker "guardrails"'),
        ({"workers": {"sweeper": {"replicas": 2}}}, "sweeper"),
        ({"terminationGracePeriodSeconds": 30}, "terminationGracePeriodSeconds"),
        ({"settings": {"DECISIS_REDIS_URL": "redis://:secret@redis"}}, "Put it in a Secret"),
        ({"settings": {"DECISIS_PUBLIC_KEY_FILE": "/etc/key"}}, "under both"),
        ({"secrets": {"DECISIS_SIGNING_KEY_FILE": {"name": ""}}}, "lost with its pod"),
        ({"secrets": {"DECISIS_API_KEYS_FILE": {"name": ""}}}, "serve needs"),
        ({"upgrade": {"reached": "segment"}}, "upgrade.from"),
    ],
)
def test_values_that_would_not_work_are_refused(values, message):
    done = helm("template", CHART, values=values)
    assert done.returncode
    assert message in done.stderr
