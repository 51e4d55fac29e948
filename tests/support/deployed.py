"""The containers of the chart and of the compose file, each run as a process with its own command and environment.

Only this differs from a container: a mount is a temporary folder, 0.0.0.0 is loopback, and a port is a free one.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from infra.local.state import State
from tests.support import chart, programs
from tests.support.containers import REPOSITORY
from tests.support.pipeline import eventually

_OF_THE_IMAGE = dict(re.findall(r"\b(DECISIS_\w+)=(\S+)", (REPOSITORY / "Dockerfile").read_text()))


@dataclass
class Container:
    arguments: list[str]
    variables: dict[str, str]
    mounts: dict[str, str]
    """The volume at each path."""
    probes: set[tuple[int, str]]
    files: dict[str, str] = field(default_factory=dict)


def of_chart(objects, secrets):
    """`secrets` has the content of each Secret's keys, by name and key."""
    containers = {}
    for name, workload in chart.workloads(objects).items():
        own = chart.container_of(workload)
        ports = {port["name"]: port["containerPort"] for port in own.get("ports", ())}
        probes = [own[kind]["httpGet"] for kind in own if kind.endswith("Probe")]
        paths = {mount["name"]: mount["mountPath"] for mount in own["volumeMounts"]}
        containers[name] = Container(
            own["args"],
            chart.variables_of(workload),
            {path: f"{name}-{volume}" for volume, path in paths.items()},
            {(ports[probe["port"]], probe["path"]) for probe in probes},
            {f"{paths['secrets']}/{file}": secrets[key] for file, key in chart.secrets_of(workload).items()},
        )
    return containers


def compose_in(folder):
    """The services, as Compose reads them with that folder's `.env` and `.env.settings`."""
    command = [*programs.compose(), "--file", REPOSITORY / "docker-compose.yml", "--project-directory", folder]
    return json.loads(subprocess.check_output([*command, "config", "--format", "json"]))["services"]


def of_compose(services, servers):
    """`servers` has the variables that lead to the real ones. A service gets only those that it had."""
    containers = {}
    for name, service in services.items():
        if service["image"] == "decisis:local":
            check = " ".join(service.get("healthcheck", {}).get("test", ()))
            containers[name] = Container(
                service["command"],
                {variable: servers.get(variable, value) for variable, value in service["environment"].items()},
                {each["target"]: each["source"] for each in service["volumes"]} | {"/tmp": f"{name}-tmp"},
                {(int(port), path) for port, path in re.findall(r"http://127.0.0.1:(\d+)(/\w+)", check)},
            )
    return containers


class Deployment:
    def __init__(self, containers, folder):
        self.containers, self.folder = containers, folder
        self.processes = {}
        self.read_only = folder / "read-only"
        """Every process's working folder and user's home."""
        self.read_only.mkdir()

    def address(self, name, port=9100):
        return f"127.0.0.1:{State(self.folder).port(f'{name}:{port}')}"

    def get(self, name, path, port=9100):
        try:
            return httpx.get(f"http://{self.address(name, port)}{path}", trust_env=False, verify=False)
        except httpx.TransportError:
            assert self.processes[name].poll() is None, self.log(name)
            return httpx.Response(503)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def outside(self, name, text):
        """What stands here for a path, a host or a port of that container."""
        for path, volume in self.containers[name].mounts.items():
            if Path(text).is_relative_to(path):
                return str(self.folder / volume / Path(text).relative_to(path))
        if text in ("8000", "9100"):
            return self.address(name, text).partition(":")[2]
        return "127.0.0.1" if text == "0.0.0.0" else text

    def start(self, name):
        container = self.containers[name]
        for volume in container.mounts.values():
            (self.folder / volume).mkdir(exist_ok=True)
        for path, content in container.files.items():
            Path(self.outside(name, path)).write_text(content)
        given = _OF_THE_IMAGE | container.variables | {"TMPDIR": "/tmp"}
        environment = {variable: self.outside(name, value) for variable, value in given.items()}
        environment |= {"PATH": os.defpath, "PYTHONPATH": str(REPOSITORY), "HOME": str(self.read_only)}
        command = [sys.executable, "-m", "decisis", *(self.outside(name, each) for each in container.arguments)]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                command, env=environment, cwd=self.read_only, stdout=log, stderr=log
            )

    def await_probes(self, name):
        for port, path in self.containers[name].probes:
            try:
                eventually(lambda port=port, path=path: self.get(name, path, port).is_success, 180)
            except AssertionError as error:
                raise AssertionError(f"{name} does not answer {path}:\n{self.log(name)}") from error

    def stop(self, *names):
        """As a platform does. Each must then exit 0, within the grace period."""
        for name in names:
            self.processes[name].terminate()
        for name in names:
            assert self.processes[name].wait(40) == 0, self.log(name)

    def kill(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


@contextmanager
def deployed(containers, folder):
    """`migrate` has finished, and every probe of the others answers."""
    deployment, lasting = Deployment(containers, folder), [name for name in containers if name != "migrate"]
    with ExitStack() as held:
        held.callback(deployment.kill)
        deployment.start("migrate")
        assert deployment.processes["migrate"].wait(200) == 0, deployment.log("migrate")
        for name in lasting:
            deployment.start(name)
        for name in lasting:
            deployment.await_probes(name)
        yield deployment
        deployment.stop(*lasting)
    assert list(deployment.read_only.iterdir()) == []
