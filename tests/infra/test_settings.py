from pathlib import Path

import pytest
from msgspec.structs import fields

from infra.gateway.config import secret
from infra.settings import EnvironmentSettings, HttpSettings, ModelSettings, Secret, Settings, variable
from infra.variables import refuse_unknown
from schemas.errors import UsageError


def test_text_becomes_numbers_paths_and_secrets_and_only_a_secret_keeps_its_spaces():
    given = {"partitions": " 8\r", "sweep_seconds": "0.5", "kafka_ca_file": "~/ca.pem", "kafka_key_password": " p "}
    settings = Settings.of({variable(name): text for name, text in given.items()})
    assert (settings.partitions, settings.sweep_seconds, settings.kafka_ca_file) == (8, 0.5, Path.home() / "ca.pem")
    assert settings.kafka_key_password.get_secret_value() == " p "
    assert Settings.of(settings.variables()) == settings


@pytest.mark.parametrize("group", EnvironmentSettings.__subclasses__())
def test_every_secret_can_come_from_a_file(group, monkeypatch, tmp_path):
    (tmp_path / "secret").write_text("http://me:s3cret@127.0.0.1\n")
    secrets = [each.name for each in fields(group) if "Secret" in str(each.type) or "HttpAddress" in str(each.type)]
    for name in set(secrets) - {"api_keys"}:
        given = {f"{variable(name)}_FILE": str(tmp_path / "secret")}
        assert getattr(group.of(given), name) == Secret("http://me:s3cret@127.0.0.1")
        monkeypatch.setenv(*given.popitem())
    refuse_unknown()


@pytest.mark.parametrize("saved", [b" p\xc3\xa9 ", b" p\xc3\xa9 \n", b"\xef\xbb\xbf p\xc3\xa9 \r\n\r\n"])
def test_a_line_end_is_no_part_of_a_secret_and_a_later_source_wins(saved, tmp_path):
    (tmp_path / "secret").write_bytes(saved)
    sources = {"DECISIS_KAFKA_SASL_PASSWORD": "old"}, {"DECISIS_KAFKA_SASL_PASSWORD_FILE": str(tmp_path / "secret")}
    assert Settings.of(*sources).kafka_sasl_password == Secret(" pé ")


@pytest.mark.parametrize(
    "saved", [None, b"", b"\n", "s3cret".encode("utf-16"), b"s\x003\x00", pytest.param(b"s3cret" * 11_000, id="long")]
)
def test_a_file_that_holds_no_secret_is_refused_and_neither_it_nor_its_path_is_shown(saved, tmp_path):
    if saved is not None:
        (tmp_path / "s3cret").write_bytes(saved)
    with pytest.raises(UsageError, match=r"^DECISIS_REDIS_URL_FILE ") as refused:
        Settings.of({"DECISIS_REDIS_URL_FILE": str(tmp_path / "s3cret")})
    assert "s3cret" not in str(refused.value)


def test_a_source_takes_its_secret_from_a_file_but_not_from_both(monkeypatch, tmp_path):
    (tmp_path / "token").write_text("s3cret\n")
    monkeypatch.setenv("WAGES_TOKEN_FILE", str(tmp_path / "token"))
    assert secret("WAGES_TOKEN") == "s3cret"
    monkeypatch.setenv("WAGES_TOKEN", "other")
    with pytest.raises(UsageError, match="Both WAGES_TOKEN and WAGES_TOKEN_FILE are set"):
        secret("WAGES_TOKEN")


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
