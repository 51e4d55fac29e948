"""A broker as an agency would run it, with the token endpoint that it trusts.

It has a listener for each kind of login, denies what no rule allows, and limits topics as a managed service does.
"""

import base64
import json
import re
import subprocess
import time
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qsl, unquote_plus

import jwt
from confluent_kafka.admin import AclBinding, AclBindingFilter, AdminClient
from cryptography.hazmat.primitives.asymmetric import ec

from decisis.runtime.access_rules import ROLES
from infra.local import software
from infra.local.kafka import Broker
from infra.local.state import HOST, State
from tests.support.loopback import Handler, LoopbackServer, write_certificate
from tests.support.pipeline import eventually
from tests.support.services import unavailable

SECRET = "s3cret +:%"
ADMIN = "admin"
"""The user who needs no rules."""

_VERDICT = re.compile(
    r"Principal = User:(\S+) is (Allowed|Denied) operation = (\w+) .* on resource = (\w+):LITERAL:(\S+) for request"
)


class TokenEndpoint(LoopbackServer):
    """Gives a signed token, for `seconds`, to any client id that comes with `SECRET`."""

    def __init__(self):
        super().__init__(_Grant, path="/token")
        self.key, self.seconds, self.down, self.asked = ec.generate_private_key(ec.SECP256R1()), 600, False, []

    def token(self, subject, seconds, key=None):
        claims = {"sub": subject, "aud": "kafka", "iss": self.url, "iat": int(time.time())}
        return jwt.encode(claims | {"exp": claims["iat"] + seconds}, key or self.key, "ES256", {"kid": "1"})

    def keys(self):
        return {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(self.key.public_key(), as_dict=True) | {"kid": "1"}]}

    def login(self, client_id):
        return {
            "kafka_sasl_mechanism": "OAUTHBEARER",
            "kafka_oauth_token_url": self.url,
            "kafka_oauth_client_id": client_id,
            "kafka_oauth_client_secret": SECRET,
        }


class _Grant(Handler):
    def do_POST(self):
        form = dict(parse_qsl(self.read_body().decode()))
        client_id, secret = map(unquote_plus, base64.b64decode(self.headers["authorization"][6:]).decode().split(":"))
        self.server.asked.append((client_id, form))
        if self.server.down:
            status, body = 503, {}
        elif secret == SECRET and form["grant_type"] == "client_credentials":
            seconds = self.server.seconds
            status, body = 200, {"access_token": self.server.token(client_id, seconds), "expires_in": seconds}
        else:
            status, body = 401, {"error": "invalid_client", "error_description": f"{secret} is wrong"}
        self.reply(body, status)


class SecuredBroker(Broker):
    """The plain listener remains, for the broker itself and for the test's own hand."""

    def __init__(self, home, tokens):
        super().__init__(1, 1, home, State(home))
        self.home, self.tokens = home, tokens
        self.trusted = write_certificate(home)
        write_certificate(home, ADMIN, SECRET)
        (home / "keys.json").write_text(json.dumps(tokens.keys()))

    def configuration(self):
        plain, security = super().configuration(), "org.apache.kafka.common.security"
        listeners = {"PASSWORD": "SASL_PLAINTEXT", "TOKEN": "SASL_SSL", "CERTIFICATE": "SSL"}
        users = " ".join(f'user_{name}="{SECRET}"' for name in (ADMIN, *ROLES))
        return plain | {
            "listeners": plain["listeners"] + "".join(f",{name}://{self._at(name)}" for name in listeners),
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
            + ",".join(map(":".join, listeners.items())),
            "num.network.threads": 1,
            "listener.name.password.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.password.plain.sasl.jaas.config": f"{security}.plain.PlainLoginModule required {users};",
            "listener.name.token.sasl.enabled.mechanisms": "OAUTHBEARER",
            "listener.name.token.oauthbearer.sasl.jaas.config": (
                f"{security}.oauthbearer.OAuthBearerLoginModule required;"
            ),
            "listener.name.token.oauthbearer.sasl.server.callback.handler.class": (
                f"{security}.oauthbearer.OAuthBearerValidatorCallbackHandler"
            ),
            "listener.name.token.oauthbearer.connections.max.reauth.ms": 3_600_000,  # a session ends with its token
            "sasl.oauthbearer.jwks.endpoint.url": (self.home / "keys.json").as_uri(),
            "sasl.oauthbearer.expected.audience": "kafka",
            "sasl.oauthbearer.expected.issuer": self.tokens.url,
            "sasl.oauthbearer.clock.skew.seconds": 0,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.home / "server.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.home / f"{ADMIN}.crt",
            "ssl.client.auth": "required",
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{ADMIN}",
            "create.topic.policy.class.name": "TopicPolicy",
        }

    def prepare(self):
        compiler = [
            software.java(),
            "-m",
            "jdk.compiler/com.sun.tools.javac.Main",
            "-proc:none",
            "-d",
            self.home / "policy",
        ]
        (jar,) = Path(software.kafka_classpath()).parent.glob("kafka-clients-*.jar")
        source = Path(__file__).with_name("TopicPolicy.java")
        if subprocess.run([*compiler, "-cp", jar, source]).returncode:
            unavailable("Needs a Java that can compile: install a JDK.")
        with patch.object(software, "kafka_classpath", return_value=f"{software.kafka_classpath()}:{self.home}/policy"):
            java, *rest = super().prepare()
        return [
            java,
            f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={(self.home / 'keys.json').as_uri()}",
            "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=debug",
            *rest,
        ]

    def by_password(self, user):
        login = {"kafka_sasl_mechanism": "PLAIN", "kafka_sasl_username": user, "kafka_sasl_password": SECRET}
        return login | {"kafka": self._at("PASSWORD"), "kafka_security_protocol": "SASL_PLAINTEXT"}

    def by_token(self, **login):
        given = {"kafka": self._at("TOKEN"), "kafka_security_protocol": "SASL_SSL", "kafka_ca_file": self.trusted}
        return given | {"kafka_sasl_mechanism": "OAUTHBEARER"} | login

    def by_certificate(self, file):
        given = {"kafka": self._at("CERTIFICATE"), "kafka_security_protocol": "SSL", "kafka_ca_file": self.trusted}
        return given | {"kafka_cert_file": file, "kafka_key_password": SECRET}

    def grant(self, rules):
        """Each as `decisis acls --json` prints it."""
        admin = AdminClient({"bootstrap.servers": self.address})
        for created in admin.create_acls([AclBinding(*_binding(rule)) for rule in rules]).values():
            created.result()
        eventually(lambda: admin.describe_acls(AclBindingFilter(*_binding(rules[-1]))).result())

    def revoke(self, rule):
        admin, found = AdminClient({"bootstrap.servers": self.address}), AclBindingFilter(*_binding(rule))
        assert admin.delete_acls([found])[found].result()
        eventually(lambda: not admin.describe_acls(found).result())

    def verdicts(self):
        """From the broker's log: the user, `Allowed` or `Denied`, the operation, and the resource's kind and name."""
        return set(_VERDICT.findall(self.log.read_text()))

    def _at(self, listener):
        return f"{HOST}:{self.state.port(f'kafka-{listener}')}"


def _binding(rule):
    resource = {"cluster": "broker", "transactional-id": "transactional_id"}.get(rule["resource"], rule["resource"])
    operation = rule["operation"].replace("Configs", "_configs")
    return resource, rule["name"], rule["pattern"], rule["principal"], "*", operation, "allow"
