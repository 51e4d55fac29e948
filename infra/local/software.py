"""Finds the software that a plain install leaves out, and downloads what is missing into a cache that homes share."""

import asyncio
import os
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from infra.local.errors import MissingSoftware
from infra.local.files import locked
from infra.settings import Places

KAFKA_VERSION = "4.2.2"
"""Later ones can leave a transaction open for ever: see "Kafka's version" in docs/running.md before you move it."""
JAVA_VERSION = 17
REDIS_VERSION = 7
CHDB = "chdb-core==26.11.1"
RATTLER = "py-rattler==0.30.0"
TYPST = "typst==0.15.2"
FAUST = ("faust-streaming==0.15.3", "aiokafka==0.14.0")
"""These are too large for a plain install. The extras `offline` and `monitor` install them ahead."""

Say = Callable[[str], None]
"""Tells the user about a step that takes a while."""

_MAVEN_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.7.0"
_ARTIFACTS = (
    ("org.apache.kafka", "kafka_2.13", KAFKA_VERSION),
    ("org.slf4j", "slf4j-api", "2.0.17"),
    ("org.slf4j", "slf4j-simple", "2.0.17"),
)


def quiet(message: str) -> None:
    """A `Say` that says nothing."""


def cache() -> Path:
    return Places.load().cache.absolute()


def redis_server(say: Say = quiet) -> Path:
    found = _on_path("redis-server", "--version", r"v=(\d+)", REDIS_VERSION)
    return found or _from_conda_forge("redis-server", f"redis-server >={REDIS_VERSION}", say) / "bin/redis-server"


def java(say: Say = quiet) -> Path:
    found = _on_path("java", "-version", r'version "(\d+)', JAVA_VERSION)
    return found or _from_conda_forge("java", f"openjdk {JAVA_VERSION}.*", say) / "lib/jvm/bin/java"


def kafka_classpath(say: Say = quiet) -> str:
    jars = cache() / f"kafka-{KAFKA_VERSION}"
    _once(jars, "kafka", lambda: _fetch_kafka(jars, say))
    return str(jars / "*")


def clickhouse(say: Say = quiet) -> Path:
    """The folder from which `chdb` can be imported."""
    return _wheel(CHDB, "ClickHouse (550 MB on disk)", say)


def add_faust(say: Say = quiet) -> None:
    """Makes `faust` importable, for the monitor."""
    if find_spec("faust") is None:
        sys.path.insert(0, str(_from_pip(FAUST, "Faust, for the monitor (40 MB on disk),", "monitor", say)))


def add_typst(say: Say = quiet) -> None:
    """Makes `typst` importable, for notices as PDF. Another version would give other bytes."""
    if (folder := str(_wheel(TYPST, "Typst, which writes PDF (80 MB on disk),", say))) not in sys.path:
        sys.path.insert(0, folder)


def _once(result: Path, name: str, fetch: Callable[[], None]) -> None:
    """Of several processes that want the same thing, one fetches it. `result` must appear only once all is there."""
    try:
        if not result.exists():
            with locked(cache() / f"{name}.lock"):
                if not result.exists():
                    fetch()
    except OSError as error:
        raise MissingSoftware(
            f"Cannot keep {name} in {cache()}: {error.strerror}. Set DECISIS_CACHE to a folder that you can write to."
        ) from None


def _wheel(pin: str, what: str, say: Say) -> Path:
    """The folder that holds the package: Decisis's own if that has the right version, or else one in the cache."""
    name, version = pin.split("==")
    with suppress(metadata.PackageNotFoundError):
        if (installed := metadata.distribution(name)).version == version:
            return Path(str(installed.locate_file("")))
    return _from_pip([pin, "--no-deps", "--only-binary=:all:"], what, "offline", say)


def _from_pip(wanted: Sequence[str], what: str, extra: str, say: Say) -> Path:
    """Never into Decisis's own environment, which may be read-only, or belong to pipx or uv."""
    name, version = wanted[0].split("==")
    folder = cache() / f"{name}-{version}-{sysconfig.get_config_var('SOABI')}"

    def fetch() -> None:
        say(f"Downloading {what} with pip, once, into {folder}")
        command = [sys.executable, "-P", "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"]
        command += ["--no-cache-dir", "--no-user", "--retries=2", *wanted]
        with tempfile.TemporaryDirectory(dir=cache(), prefix=f".{name}-") as work:
            environment = os.environ | {"TMPDIR": work, "PIP_REQUIRE_VIRTUALENV": "0"}
            if cause := _failure([*command, "--target", f"{work}/whole"], None, environment, line=-1):
                raise MissingSoftware(
                    f"pip could not download {wanted[0]} ({cause}). Check the network, or name a mirror in "
                    f"PIP_INDEX_URL. For a machine with no network, install 'decisis[{extra}]'."
                )
            Path(work, "whole").rename(folder)

    _once(folder, name, fetch)
    return folder


def _failure(command: list[str], folder: str | None, environment: dict[str, str], line: int) -> str | None:
    """Runs a download. If it fails, returns the line of its output in which that program gives the cause."""
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=1800)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)[:400]
    said = re.sub(r"\x1b\[\d*m", "", done.stdout + done.stderr).strip()
    return (said.splitlines() or ["no message"])[line][:400] if done.returncode else None


def _on_path(name: str, flag: str, version: str, least: int) -> Path | None:
    """The program, if it runs and is new enough."""
    program = shutil.which(name)
    if program is None:
        return None
    try:
        answer = subprocess.run([program, flag], capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    major = re.search(version, answer.stdout + answer.stderr)
    return Path(program).absolute() if major and int(major[1]) >= least else None


def _fetch_kafka(jars: Path, say: Say) -> None:
    environment = dict(os.environ)
    maven = shutil.which("mvn")
    runtime = java(say)
    if maven is None:
        maven = str(_from_conda_forge("maven", "maven 3.*", say, alone=True) / "bin/mvn")
    say(f"Downloading Apache Kafka {KAFKA_VERSION} with Maven (44 MB, once) into {jars}")
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
        for group, name, version in _ARTIFACTS
    )
    with tempfile.TemporaryDirectory(dir=cache(), prefix=".kafka-") as work:
        Path(work, "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>decisis</groupId><artifactId>kafka</artifactId>"
            f"<version>1</version><dependencies>{dependencies}</dependencies></project>"
        )
        if runtime.is_relative_to(cache()):
            environment["JAVA_HOME"] = str(runtime.parents[1])
            environment["MAVEN_OPTS"] = f"{_system_trust(Path(work))} {environment.get('MAVEN_OPTS', '')}"
        command = [maven, "--batch-mode", "--quiet", "--strict-checksums", "--update-snapshots"]
        command += [f"{_MAVEN_PLUGIN}:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=libs"]
        if cause := _failure(command, work, environment, line=0):
            raise MissingSoftware(
                f"Maven could not download org.apache.kafka:kafka_2.13:{KAFKA_VERSION} ({cause}). "
                f"Name a mirror in ~/.m2/settings.xml, or copy {jars} from a machine that has it."
            )
        Path(work, "libs").rename(jars)


def _system_trust(folder: Path) -> str:
    """Java options that trust what this system trusts. A downloaded Java does not know an organisation's own CA."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

    trusted = []
    for certificate in ssl.create_default_context().get_ca_certs(binary_form=True):
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):  # Some old roots break RFC 5280.
            trusted.append(pkcs12.PKCS12Certificate(x509.load_der_x509_certificate(certificate), None))
    if not trusted:
        return ""
    with warnings.catch_warnings(action="ignore"):
        (folder / "trust.p12").write_bytes(
            pkcs12.serialize_java_truststore(trusted, BestAvailableEncryption(b"public"))
        )
    return "-Djavax.net.ssl.trustStore=trust.p12 -Djavax.net.ssl.trustStorePassword=public"


def _from_conda_forge(name: str, spec: str, say: Say, *, alone: bool = False) -> Path:
    """A conda prefix cannot be moved, so a marker file says that it is whole. `alone` leaves out dependencies."""
    prefix = cache() / "conda" / name

    def fetch() -> None:
        say(f"No suitable {name} is on PATH. Installing {spec} from conda-forge (once) into {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(_install(spec, prefix, alone, say))
        except Exception as error:  # rattler's errors have no common base
            cause = str(error).strip().partition("\n")[0][:600]
            raise MissingSoftware(
                f"No suitable {name} is on PATH, and conda-forge could not supply it ({cause}). "
                f"Install {spec} with your package manager."
            ) from error
        (prefix / ".installed").touch()

    _once(prefix / ".installed", name, fetch)
    return prefix


async def _install(spec: str, prefix: Path, alone: bool, say: Say) -> None:
    if (folder := str(_wheel(RATTLER, "a conda installer (90 MB on disk)", say))) not in sys.path:
        sys.path.insert(0, folder)
    from rattler import Gateway, VirtualPackage, install, solve

    channel = Places.load().conda_channel
    gateway = Gateway(cache_dir=cache() / "conda" / "index", show_progress=sys.stderr.isatty())
    records = await solve([channel], [spec], gateway=gateway, virtual_packages=VirtualPackage.detect())
    wanted = [record for record in records if not alone or record.name.normalized == spec.split()[0]]
    await install(wanted, prefix, cache_dir=cache() / "conda" / "packages", show_progress=sys.stderr.isatty())
