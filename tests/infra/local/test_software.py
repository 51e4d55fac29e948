"""Finding programs, with stand-ins on PATH and an empty conda channel, so that nothing is downloaded."""

import shutil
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
