from pathlib import Path

import pytest

from infra.settings import EnvironmentSettings, HttpSettings, ModelSettings, Settings, variable
from schemas.errors import UsageError


def test_text_becomes_numbers_paths_and_secrets_and_only_a_secret_keeps_its_spaces():
    given = {"partitions": " 8\r", "sweep_seconds": "0.5", "kafka_ca_file": "~/ca.pem", "kafka_key_password": " p "}
    settings = Settings.of({variable(name): text for name, text in given.items()})
    assert (settings.partitions, settings.sweep_seconds, settings.kafka_ca_file) == (8, 0.5, Path.home() / "ca.pem")
    assert settings.kafka_key_password.get_secret_value() == " p "
    assert Settings.of(settings.variables()) == settings


def test_a_secret_is_not_printed():
    settings = Settings(redis_url="redis://:s3cret@127.0.0.1")
    assert "s3cret" not in f"{settings} {settings!r} {settings.redis_url}"


@pytest.mark.parametrize(
    ("group", "name", "text", "said"),
    [
        (Settings, "partitions", "0", ">= 1"),
        (Settings, "partitions", "2.5", "Expected `int`"),
        (Settings, "sweep_seconds", "nan", "> 0"),
        (Settings, "namespace", "s3cret!", "matching regex"),
        (Settings, "log_level", "s3cret", "one of debug, info, warning, error"),
        (HttpSettings, "http_rate", "inf", "<="),
        (ModelSettings, "model_url", "me:s3cret@host", "an address of the form"),
    ],
)
def test_a_wrong_value_is_refused_by_name_and_not_shown(group, name, text, said):
    with pytest.raises(UsageError, match=f"^{variable(name)}: .*{said}") as refused:
        group.of({variable(name): text})
    assert "s3cret" not in str(refused.value)


def test_every_wrong_value_is_named_at_once():
    with pytest.raises(UsageError, match=r"DECISIS_PARTITIONS: .*; DECISIS_BATCH_SIZE: "):
        Settings(partitions=0, batch_size="many")


def test_the_environment_wins_over_the_local_stack_unless_it_is_empty(monkeypatch, tmp_path):
    (tmp_path / "stack.env").write_text("DECISIS_KAFKA=127.0.0.1:1\nDECISIS_REPLICATION=3\n")
    for name, value in {"home": str(tmp_path), "kafka": "", "replication": "2"}.items():
        monkeypatch.setenv(variable(name), value)
    settings = Settings.load()
    assert (settings.home, settings.kafka, settings.replication) == (tmp_path, "127.0.0.1:1", 2)


def test_every_group_stands_where_the_check_of_names_sees_it():
    assert {group.__module__ for group in EnvironmentSettings.__subclasses__()} == {"infra.settings"}
