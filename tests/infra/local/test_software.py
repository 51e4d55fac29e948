"""Finding software, with stand-ins on PATH, an empty conda channel and local wheels, so nothing is downloaded."""

import shutil
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from infra.local import software
from infra.local.errors import MissingSoftware
from infra.local.stack import LocalStack

MKDIR, SLEEP = shutil.which("mkdir"), shutil.which("sleep")


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("DECISIS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DECISIS_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return install


def java_of(version):
    return f"echo 'openjdk version \"{version}\"' >&2"


def test_programs_on_path_are_used(install):
    java, redis = install("java", java_of("21.0.4")), install("redis-server", "echo Redis server v=7.0.15")
    assert (software.java(), software.redis_server()) == (java, redis)


@pytest.mark.parametrize("script", [java_of("1.8.0_402"), java_of("11.0.2"), "exit 1"])
def test_a_java_that_is_too_old_or_broken_is_passed_over(install, script):
    install("java", script)
    said = []
    with pytest.raises(MissingSoftware, match="No suitable java is on PATH, and conda-forge could not supply it"):
        software.java(said.append)
    assert "Installing openjdk 17" in said[0]


def test_a_missing_redis_is_named(install):
    with pytest.raises(MissingSoftware, match="Install redis-server"):
        software.redis_server()


def test_a_failed_download_says_why_starts_nothing_and_is_not_cached(install, tmp_path):
    install("java", java_of("17.0.1"))
    install("mvn", f"{MKDIR} libs; echo '[ERROR] Could not resolve dependencies'; exit 1")
    stack = LocalStack(tmp_path / "home")
    with pytest.raises(MissingSoftware, match=r"kafka_2\.13.*Could not resolve dependencies"):
        stack.start()
    assert [service.pid for service in stack.services] == [None, None, None]
    assert [path.name for path in software.cache().iterdir()] == ["kafka.lock"]


def test_concurrent_starts_download_kafka_once(install, tmp_path):
    install("java", java_of("17.0.1"))
    install("mvn", f"echo run >> '{tmp_path}/runs'; {MKDIR} libs; {SLEEP} 0.2; : > libs/kafka.jar")
    with ThreadPoolExecutor(3) as pool:
        whole = pool.map(lambda _: Path(software.kafka_classpath()).with_name("kafka.jar").exists(), range(3))
        assert list(whole) == [True] * 3
    assert (tmp_path / "runs").read_text() == "run\n"


@pytest.fixture
def wheels(install, tmp_path, monkeypatch):
    """The one place in which pip looks. It holds `tiny` 1.0, which needs a package that is not there."""
    folder = tmp_path / "wheels"
    folder.mkdir()
    with zipfile.ZipFile(folder / "tiny-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "")
        wheel.writestr(
            "tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\nRequires-Dist: huge\n"
        )
        wheel.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.0.dist-info/RECORD", "")
    for name, value in {"NO_INDEX": "1", "FIND_LINKS": str(folder), "USER": "1"}.items():
        monkeypatch.setenv(f"PIP_{name}", value)


def test_a_wheel_is_fetched_once_into_the_cache_and_without_its_dependencies(wheels, monkeypatch):
    monkeypatch.setattr(software, "CHDB", "tiny==1.0")
    said = []
    (folder,) = {software.clickhouse(said.append) for _ in range(2)}
    assert (folder.parent, (folder / "tiny.py").exists(), len(said)) == (software.cache(), True, 1)


def test_an_installed_wheel_is_used_only_at_the_pinned_version_and_a_failed_fetch_names_the_extra(wheels, monkeypatch):
    monkeypatch.setattr(software, "CHDB", f"pytest=={pytest.__version__}")
    assert software.clickhouse() == Path(pytest.__file__).parents[1]
    monkeypatch.setattr(software, "CHDB", "pytest==0.0.1")
    with pytest.raises(MissingSoftware, match=r"download pytest==0\.0\.1 \(.*No matching.*decisis\[offline\]"):
        software.clickhouse()
    assert [path.name for path in software.cache().iterdir()] == ["pytest.lock"]


def test_a_cache_that_cannot_be_written_is_named(install, tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    with pytest.raises(MissingSoftware, match=r"Cannot keep kafka in .*Set DECISIS_CACHE"):
        software.kafka_classpath()


def test_the_extras_install_what_would_be_fetched():
    extras = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert extras["monitor"] == list(software.FAUST)
    assert extras["offline"] == ["decisis[monitor]", software.CHDB, software.RATTLER, software.TYPST]
