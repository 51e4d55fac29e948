"""Programs that only the tests need: from PATH, or else downloaded once into the local stack's cache."""

import shutil
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

from infra.local import software
from infra.local.errors import MissingSoftware
from infra.local.files import locked
from tests.support.services import unavailable

_COMPOSE = "docker-compose >=2.24"


def promtool():
    """conda-forge's Prometheus comes without it, so it is unpacked from the system's package. That needs no root."""
    if found := shutil.which("promtool"):
        return [found]
    program = software.cache() / "promtool"
    with locked(software.cache() / "promtool.lock"):
        if not program.exists():
            try:
                _unpack_promtool(program)
            except (OSError, subprocess.SubprocessError) as error:
                unavailable(f"Needs promtool on PATH, and apt could not supply it: {getattr(error, 'stderr', error)}")
    return [program]


def compose():
    """Docker Compose 2 or later. Reading a file needs no engine."""
    if shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        return ["docker", "compose"]
    return _program("docker-compose", _COMPOSE, "version", r"version v?(\d+)", 2)


def go():
    return _program("go", "go-nocgo >=1.26", "version", r"go1\.(\d+)", 26)


def helm():
    return _program("helm", "kubernetes-helm >=3", "version", r'Version:"v(\d+)', 3)


def prometheus():
    return _program("prometheus", "prometheus >=2.34", "--version", r"version (\d+)", 2)


def etcd():
    return _program("etcd", "etcd >=3.4", "--version", r"Version: (\d+)", 3)


def kube_apiserver():
    return _program("kube-apiserver", "kubernetes-server >=1.30", "--version", r"v1\.(\d+)", 30)


@cache
def _program(name, spec, flag, version, least):
    found = software._on_path(name, flag, version, least)
    try:
        return [found or software._from_conda_forge(name, spec, software.quiet) / "bin" / name]
    except MissingSoftware as error:
        return unavailable(str(error))


def chromium():
    """`.ci/run` installs Debian's, which needs root for its many libraries."""
    found = shutil.which("chromium") or shutil.which("google-chrome")
    return found or unavailable("Needs Chromium on PATH: apt-get install chromium.")


def _unpack_promtool(program):
    with tempfile.TemporaryDirectory(dir=program.parent, prefix=".promtool-") as work:
        run = partial(subprocess.run, cwd=work, capture_output=True, text=True, timeout=200, check=True)
        Path(work, "lists/partial").mkdir(parents=True)
        own = ["-o", f"Dir::State::Lists={work}/lists", "-o", f"Dir::Cache={work}"]
        run(["apt-get", *own, "update"])
        apart = run(["apt-cache", *own, "search", "--names-only", "^promtool$"]).stdout  # later releases split it off
        run(["apt-get", *own, "download", "promtool" if apart else "prometheus"])
        run(["dpkg-deb", "--extract", *Path(work).glob("*.deb"), "files"])
        Path(work, "files/usr/bin/promtool").rename(program)
