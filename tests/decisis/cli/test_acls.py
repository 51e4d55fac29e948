import json
import shlex

import pytest
from typer.testing import CliRunner

from decisis.cli.main import build
from schemas.errors import UsageError


def acls(*arguments):
    return CliRunner().invoke(build(["acls"]), ["acls", *arguments], catch_exceptions=False).stdout


def test_the_script_grants_just_the_rules_that_the_data_lists_whatever_the_principal_holds():
    principal, granted = "User:CN=it's $(x) {role}, O=Agency", []
    for line in acls("--principal", principal).splitlines()[1:]:
        _, _, _, _, whose, _, operation, _, pattern, *named = shlex.split(line)
        named = ["--cluster", "kafka-cluster"] if named == ["--cluster"] else named
        granted += [
            (whose, flag[2:], name, operation, pattern) for flag, name in zip(named[::2], named[1::2], strict=True)
        ]
    assert sorted(granted) == sorted(
        tuple(rule.values()) for rule in json.loads(acls("--principal", principal, "--json"))
    )


def test_only_the_registrar_may_publish_a_decision_and_upstream_may_only_send():
    writes = [(rule["principal"], rule["name"]) for rule in json.loads(acls("--json")) if rule["operation"] == "Write"]
    assert [whose for whose, name in writes if name == "decisis.decisions"] == ["User:decisis-segment"]
    assert [name for whose, name in writes if whose.endswith(("upstream", "observer", "recorder"))] == [
        "decisis.intake"
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["prase"], "The roles are parse"),
        (["parse", "--principal", "me"], "a type and a name"),
        (["--principal", "User:me"], "Name the roles"),
    ],
)
def test_a_mistake_is_refused(arguments, said):
    with pytest.raises(UsageError, match=said):
        acls(*arguments)
