import asyncio
import base64
import os
import re
import sys
import time
from urllib.parse import parse_qsl, urlsplit

import pytest

from infra.kafka.client import connection
from infra.kafka.tokens import token_source
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from tests.support.secured_kafka import SECRET, TokenEndpoint


@pytest.fixture(scope="module")
def endpoint():
    with TokenEndpoint() as started:
        yield started


def by_file(path):
    return Settings(kafka_sasl_mechanism="OAUTHBEARER", kafka_oauth_token_file=path)


def test_one_token_serves_every_client_for_half_its_life_and_through_an_outage_until_it_ends(endpoint, monkeypatch):
    settings, now = Settings(**endpoint.login("a:b"), kafka_oauth_scope="kafka"), time.time()
    first = token_source(settings)()
    assert token_source(settings)() == first
    assert endpoint.asked == [("a:b", {"grant_type": "client_credentials", "scope": "kafka"})]
    monkeypatch.setattr(endpoint, "down", True)
    monkeypatch.setattr(time, "time", lambda: now + 400)
    assert (token_source(settings)(), len(endpoint.asked)) == (first, 2)
    monkeypatch.setattr(time, "time", lambda: now + 601)
    with pytest.raises(Unavailable, match="answered 503"):
        token_source(settings)()
    endpoint.down = False
    assert token_source(settings)().expires > now + 1000


def test_a_wrong_secret_is_reported_without_the_endpoints_own_words(endpoint):
    with pytest.raises(Unavailable, match=r"401 invalid_client\. Check") as refused:
        token_source(Settings(**endpoint.login("me") | {"kafka_oauth_client_secret": "mistyped"}))()
    assert "mistyped" not in str(refused.value)


def test_the_secret_does_not_cross_a_network_in_the_clear(endpoint, monkeypatch):
    monkeypatch.setattr("infra.loopback.is_loopback", lambda _: False)
    with pytest.raises(UsageError, match="TOKEN_URL must begin with https"):
        token_source(Settings(**endpoint.login("afar")))()


def test_the_secret_goes_through_no_proxy_of_the_environment(endpoint, monkeypatch):
    with TokenEndpoint() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/token"))
        monkeypatch.setenv("no_proxy", "")
        assert token_source(Settings(**endpoint.login("direct")))()
    assert not proxy.asked


def test_a_token_file_is_read_each_time_and_used_for_a_minute_at_most(endpoint, tmp_path):
    token = token_source(by_file(file := tmp_path / "token"))
    with pytest.raises(Unavailable, match="TOKEN_FILE names a file that cannot be read"):
        token()
    for text, seconds in (("opaque", 60), (endpoint.token("me", 20), 20), (endpoint.token("me", 9000), 60)):
        file.write_text(text + "\r\n")
        assert token() == (text, pytest.approx(time.time() + seconds, abs=5))
    file.write_text(endpoint.token("me", -1))
    with pytest.raises(Unavailable, match="TOKEN_FILE has only an expired token"):
        token()


def test_both_clients_are_given_the_token_and_its_extensions(tmp_path):
    from decisis.workers.monitor.stream import credentials

    (tmp_path / "token").write_text("opaque")
    given = {"kafka": "127.0.0.1:1", "kafka_security_protocol": "SASL_PLAINTEXT"}
    settings = by_file(tmp_path / "token").replace(**given, kafka_oauth_extensions="cluster=lkc-1, pool=p-2")
    text, _, _, extensions = connection(settings)["oauth_cb"](None)
    of_monitor = credentials(settings).oauth_cb
    assert (text, extensions) == ("opaque", {"cluster": "lkc-1", "pool": "p-2"})
    assert (asyncio.run(of_monitor.token()), of_monitor.extensions()) == (text, extensions)


@pytest.fixture
def by_iam(monkeypatch, tmp_path):
    """With made-up credentials, and nowhere else to look for any."""
    made_up = {"ACCESS_KEY_ID": "MADEUP", "SECRET_ACCESS_KEY": SECRET, "EC2_METADATA_DISABLED": "true"}
    nowhere = dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (made_up | nowhere).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return Settings(kafka="127.0.0.1:1", kafka_security_protocol="SASL_SSL", kafka_sasl_mechanism="AWS_MSK_IAM")


def test_iam_gives_a_request_that_aws_signer_has_signed_for_the_region(by_iam):
    options = connection(by_iam.replace(kafka_aws_region="us-east-2"))
    text, expires, _, _ = options["oauth_cb"](None)
    url = urlsplit(base64.urlsafe_b64decode(text + "==").decode())
    query = dict(parse_qsl(url.query))
    assert (options["sasl.mechanism"], query["Action"]) == ("OAUTHBEARER", "kafka-cluster:Connect")
    assert re.fullmatch(r"MADEUP/\d{8}/us-east-2/kafka-cluster/aws4_request", query["X-Amz-Credential"])
    assert expires == pytest.approx(time.time() + 900, abs=60)


def test_iam_names_its_extra_and_its_region(by_iam, monkeypatch):
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer.MSKAuthTokenProvider", None)
    with pytest.raises(UsageError, match=r"decisis\[aws\]"):
        connection(by_iam.replace(kafka_aws_region="us-west-1"))
    with pytest.raises(UsageError, match="DECISIS_KAFKA_AWS_REGION"):
        connection(by_iam)
