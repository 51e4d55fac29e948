"""Finds Java, Maven, Redis and Kafka's jars, and downloads what is missing into a cache that all homes share."""

import asyncio
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from infra import variables
from infra.local.errors import KafkaMissing, MissingSoftware
from infra.local.files import locked

KAFKA_VERSION = "4.2.2"
"""Later ones can leave a transaction open for ever: see "Kafka's version" in docs/running.md before you move it."""
JAVA_VERSION = 17
REDIS_VERSION = 7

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
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "decisis"
    return Path(variables.read("DECISIS_CACHE") or default).expanduser().absolute()


def redis_server(say: Say = quiet) -> Path:
    found = _on_path("redis-server", "--version", r"v=(\d+)", REDIS_VERSION)
    return found or _from_conda_forge("redis-server", f"redis-server >={REDIS_VERSION}", say) / "bin/redis-server"


def java(say: Say = quiet) -> Path:
    found = _on_path("java", "-version", r'version "(\d+)', JAVA_VERSION)
    return found or _from_conda_forge("java", f"openjdk {JAVA_VERSION}.*", say, KafkaMissing) / "lib/jvm/bin/java"


def kafka_classpath(say: Say = quiet) -> str:
    jars = cache() / f"kafka-{KAFKA_VERSION}"
    if not jars.is_dir():
        with locked(cache() / "kafka.lock"):
            if not jars.is_dir():
                _fetch_kafka(jars, say)
    return str(jars / "*")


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
    """The folder appears only once it is whole."""
    environment = dict(os.environ)
    maven = shutil.which("mvn")
    runtime = java(say)
    if maven is None:
        maven = str(_from_conda_forge("maven", "maven 3.*", say, KafkaMissing, alone=True) / "bin/mvn")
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
        try:
            done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True, timeout=900)
            said = re.sub(r"\x1b\[\d*m", "", done.stdout + done.stderr).strip()
            cause = (said.splitlines() or ["no message"])[0] if done.returncode else None
        except (OSError, subprocess.TimeoutExpired) as error:
            cause = str(error)
        if cause:
            raise KafkaMissing(
                f"Maven could not download org.apache.kafka:kafka_2.13:{KAFKA_VERSION} ({cause[:400]}). "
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


def _from_conda_forge(
    name: str, spec: str, say: Say, failure: type[MissingSoftware] = MissingSoftware, *, alone: bool = False
) -> Path:
    """A conda prefix cannot be moved, so a marker file says that it is whole. `alone` leaves out dependencies."""
    prefix = cache() / "conda" / name
    whole = prefix / ".installed"
    if whole.exists():
        return prefix
    with locked(cache() / f"{name}.lock"):
        if not whole.exists():
            say(f"No suitable {name} is on PATH. Installing {spec} from conda-forge (once) into {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(spec, prefix, alone))
            except Exception as error:  # rattler's errors have no common base
                cause = str(error).strip().partition("\n")[0][:300]
                raise failure(
                    f"No suitable {name} is on PATH, and conda-forge could not supply it ({cause}). "
                    f"Install {spec} with your package manager."
                ) from error
            whole.touch()
    return prefix


async def _install(spec: str, prefix: Path, alone: bool) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    channel = variables.read("DECISIS_CONDA_CHANNEL") or "conda-forge"
    gateway = Gateway(cache_dir=cache() / "conda" / "index", show_progress=sys.stderr.isatty())
    records = await solve([channel], [spec], gateway=gateway, virtual_packages=VirtualPackage.detect())
    wanted = [record for record in records if not alone or record.name.normalized == spec.split()[0]]
    await install(wanted, prefix, cache_dir=cache() / "conda" / "packages", show_progress=sys.stderr.isatty())
