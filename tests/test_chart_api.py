"""The chart against a real Kubernetes API server, on loopback. There is no node and no controller, so no pod runs."""

import json
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from decisis.runtime.topology import FUSED_NAMES, NAMES
from infra.local.state import State
from tests.support import programs
from tests.support.chart import CHART, helm, render, workloads
from tests.support.pipeline import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

EVERYTHING = {
    "configMap": "decisis",
    "image": {"pullSecrets": [{"name": "registry"}]},
    "nodeSelector": {"pool": "benefits"},
    "tolerations": [{"key": "benefits", "operator": "Exists"}],
    "podAnnotations": {"team": "benefits"},
    "volumes": {"storageClassName": "fast"},
    "secrets": {"OTEL_EXPORTER_OTLP_HEADERS": {"name": "otlp"}},
    "networkPolicy": {"egress": {"kafka": {"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]}}},
    "extraVolumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "kafka"}}]}}],
    "extraVolumeMounts": [{"name": "token", "mountPath": "/etc/token"}],
    "fused": True,
}
_DRY = {"dryRun": "All", "fieldValidation": "Strict"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A client. The namespace `default` enforces the restricted Pod Security level."""
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    store, peer, port = (State(folder).port(name) for name in ("etcd", "peer", "api"))
    store, peer, url = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}", f"https://127.0.0.1:{port}"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    pair = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext"
    subprocess.run(["openssl", *pair.split(), "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True)
    etcd = f"""--listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peer}
        --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"""
    server = f"""--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
        --endpoint-reconciler-type=none --tls-cert-file=cert.pem --tls-private-key-file=key.pem
        --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/24
        --service-account-issuer={url} --service-account-key-file=key.pem --service-account-signing-key-file=key.pem"""
    with ExitStack() as held:
        log = held.enter_context((folder / "log").open("w"))
        for program, options in ((programs.etcd(), etcd), (programs.kube_apiserver(), server)):
            process = held.enter_context(subprocess.Popen([*program, *options.split()], cwd=folder, stderr=log))
            held.callback(process.kill)
        options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 60}
        trust = ssl.create_default_context(cafile=folder / "cert.pem")
        client = held.enter_context(httpx.Client(base_url=url, verify=trust, **options))

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()[-3000:]
            with suppress(httpx.TransportError):
                return client.get("/readyz").is_success and client.get("/api/v1/namespaces/default").is_success

        eventually(is_ready, 240)
        level = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
        merge = {"Content-Type": "application/merge-patch+json"}
        client.patch("/api/v1/namespaces/default", json=level, headers=merge).raise_for_status()
        account = {"metadata": {"name": "default"}}
        client.post("/api/v1/namespaces/default/serviceaccounts", json=account).raise_for_status()
        config = {
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "cert.pem"}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "default"}}],
            "current-context": "test",
        }
        client.kubeconfig = folder / "kubeconfig"
        client.kubeconfig.touch(0o600)
        client.kubeconfig.write_text(json.dumps(config))
        yield client


def collection(version, kind):
    plural = kind.lower().replace("policy", "policie") + "s"
    return f"/{'apis' if '/' in version else 'api'}/{version}/namespaces/default/{plural}"


def create_pod(api, workload):
    """As its controller would, which adds a volume for each claim."""
    template = workload["template"]
    claims = [each["metadata"]["name"] for each in workload.get("volumeClaimTemplates", ())]
    volumes = [*template["spec"]["volumes"], *({"name": n, "persistentVolumeClaim": {"claimName": n}} for n in claims)]
    pod = {"metadata": template["metadata"] | {"name": "pod"}, "spec": template["spec"] | {"volumes": volumes}}
    return api.post(collection("v1", "Pod"), json=pod, params=_DRY)


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_it_accepts_every_object_strictly_and_every_pod_as_restricted(api, values):
    objects = render(**values)
    answers = [api.post(collection(each["apiVersion"], each["kind"]), json=each, params=_DRY) for each in objects]
    answers += [create_pod(api, workload) for workload in workloads(objects).values()]
    assert [each.text for each in answers if each.status_code != 201] == []
    assert [each.headers["warning"] for each in answers if "warning" in each.headers] == []


def test_it_would_refuse_a_pod_that_may_be_root(api):
    workload = workloads(render())["parse"]
    del workload["template"]["spec"]["securityContext"]["runAsNonRoot"]
    assert "violates PodSecurity" in create_pod(api, workload).json()["message"]


def test_helm_installs_it_and_then_changes_it_to_fused_mode_and_a_new_image(api):
    """With no hooks, since nothing here would run the migration's job."""
    upgrade = {"fused": True, "upgrade": {"from": "old", "reached": "segment"}}
    for values, names in (({}, NAMES), (upgrade, FUSED_NAMES)):
        done = helm("upgrade", "--install", "live", CHART, "--no-hooks", "--kubeconfig", api.kubeconfig, values=values)
        assert done.returncode == 0, done.stderr
        found = [api.get(collection("apps/v1", kind)).json()["items"] for kind in ("Deployment", "StatefulSet")]
        assert {each["metadata"]["name"] for items in found for each in items} == {
            f"live-{name}" for name in (*names, "serve", "monitor")
        }
