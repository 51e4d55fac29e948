import pytest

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
