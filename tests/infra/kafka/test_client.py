import pytest

from infra.kafka import client
from infra.kafka.client import connection
from infra.settings import Settings
from schemas.errors import UsageError

LOGIN = {"kafka_sasl_username": "me", "kafka_sasl_password": "s3cret"}


@pytest.mark.parametrize(
    ("protocol", "given", "meant"),
    [
        ("PLAINTEXT", {"kafka_ca_file": "ca.pem"}, "SSL"),
        ("PLAINTEXT", LOGIN, "SASL_SSL"),
        ("SSL", LOGIN, "SASL_SSL"),
        ("SASL_PLAINTEXT", LOGIN | {"kafka_cert_file": "me.pem"}, "SASL_SSL"),
    ],
)
def test_a_certificate_or_a_login_that_would_go_unused_is_refused(protocol, given, meant):
    with pytest.raises(UsageError, match=f"is {protocol}, .* Set it to {meant},"):
        connection(Settings(kafka="127.0.0.1:1", kafka_security_protocol=protocol, **given))
    mended = Settings(kafka="127.0.0.1:1", kafka_security_protocol=meant, **given)
    assert connection(mended)["security.protocol"] == meant


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"kafka_oauth_token_file": "token"}, "would not use DECISIS_KAFKA_OAUTH_TOKEN_FILE. Set it to OAUTHBEARER"),
        (LOGIN | {"kafka_sasl_mechanism": "GSSAPI"}, "would not use DECISIS_KAFKA_SASL_USERNAME"),
        ({"kafka_sasl_username": "me"}, "needs DECISIS_KAFKA_SASL_USERNAME and DECISIS_KAFKA_SASL_PASSWORD"),
        ({"kafka_sasl_mechanism": "OAUTHBEARER", "kafka_oauth_client_id": "me"}, "needs either"),
        ({"kafka_sasl_mechanism": "GSSAPI"}, "has no Kerberos, as none of its wheels"),
        (LOGIN | {"kafka_ca_file": "missing.pem"}, "ssl.ca.location failed"),
        (LOGIN | {"kafka_options": "no.such.option=s3cret"}, 'No such configuration property: "no.such.option"'),
        (LOGIN | {"kafka_options": "client.rack=a; s3cret"}, "option 2 is not name=value"),
        (LOGIN | {"kafka_options": "error_cb=s3cret"}, "option 1 is not name=value"),
        (LOGIN | {"kafka_options": "sasl.password=s3cret"}, "Use DECISIS_KAFKA_SASL_PASSWORD"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_fix(given, said):
    with pytest.raises(UsageError, match=said) as refused:
        client.admin(Settings(kafka="127.0.0.1:1", kafka_security_protocol="SASL_SSL", **given))
    assert "s3cret" not in str(refused.value)


@pytest.mark.parametrize(
    "name",
    [
        "acks",
        "request.required.acks",
        "topic.acks",
        "topic.auto.offset.reset",
        "delivery.timeout.ms",
        "isolation.level",
    ],
)
def test_an_option_that_delivery_rests_on_is_refused_under_each_of_its_names(name):
    with pytest.raises(UsageError, match=f"may not set {name}, since delivery rests on it"):
        client.admin(Settings(kafka="127.0.0.1:1", kafka_options=f"client.rack=a\n {name} = 0"))


@pytest.mark.parametrize("name", ["compression.codec", "topic.compression.codec", "topic.compression.type"])
def test_no_name_of_compression_outranks_what_one_use_needs(name):
    settings = Settings(kafka="127.0.0.1:1", kafka_options=f"{name}=zstd")
    for overrides, wanted in (({}, "zstd"), ({"compression.type": "none"}, "none")):
        made = client._made(dict, settings, {"compression.type": "lz4"}, overrides)
        assert [value for key, value in made.items() if "compression" in key] == [wanted]


def test_options_reach_the_client_but_one_use_of_it_keeps_what_it_needs(monkeypatch):
    monkeypatch.setattr(client, "Consumer", dict)
    text = "# ours; all\r\nclient.rack = a=b; debug=broker,security\r\nfetch.wait.max.ms=7;client.id=mine;"
    made = client.consumer(Settings(kafka="127.0.0.1:1", kafka_options=text), overrides={"fetch.wait.max.ms": 10})
    names = ("client.rack", "debug", "client.id", "fetch.wait.max.ms")
    assert [made[name] for name in names] == ["a=b", "broker,security", "mine", 10]
