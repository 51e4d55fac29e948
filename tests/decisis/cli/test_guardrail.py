import json

import pytest
from typer.testing import CliRunner

from decisis.cli.main import build
from schemas.errors import UsageError
from tests.support.pipeline import application, running
from tests.support.services import environment_of

RULE = 'version = 1\n[[tenants.a.guardrail.rules]]\nid = "{0}"\nwords = ["{0}"]\n'


def run(*arguments, text=None):
    return CliRunner().invoke(build(["guardrail"]), ["guardrail", *arguments], input=text, catch_exceptions=False)


def test_check_prints_the_text_that_may_leave_and_the_rules():
    printed = json.loads(run("check", "--json", text="SSN 123-45-6789\r\n").stdout)
    assert (printed["text"], printed["triggered"], printed["rule_ids"]) == ("SSN ***\r\n", True, ["builtin.ssn"])
    result = run("check", text="Número 123-45-6789".encode("utf-16"))
    assert (result.exit_code, result.stdout, result.stderr) == (0, "Número ***\n", "builtin.ssn: mask, from builtin\n")


@pytest.mark.parametrize("text", ["", "R-7892 v3.2.1\n"])
def test_check_leaves_a_clean_text_as_it_is(text):
    printed = json.loads(run("check", "--json", text=text).stdout)
    assert (printed["text"], printed["triggered"], printed["rule_ids"]) == (text, False, [])


def test_check_uses_the_tenants_rules_and_says_when_the_tenant_has_none(tmp_path):
    (path := tmp_path / "t.toml").write_text(RULE.format("secret"))
    assert run("check", "--tenants-file", str(path), "--tenant", "a", text="a secret").stdout == "a ***\n"
    assert "do not name the tenant b" in run("check", "--tenants-file", str(path), "--tenant", "b", text="x").stderr


def test_check_refuses_a_tenant_in_another_case(tmp_path):
    (path := tmp_path / "t.toml").write_text(RULE.format("secret"))
    with pytest.raises(UsageError, match="'a'"):
        run("check", "--tenants-file", str(path), "--tenant", "A", text="a secret")


def test_check_refuses_bytes_that_are_not_text():
    with pytest.raises(UsageError, match="not UTF-8"):
        run("check", text=b"caf\xe9 au lait")


def test_triggers_are_stored_with_their_origin_and_replay_against_changed_rules(settings, tmp_path, monkeypatch):
    old, cleared, stricter = (tmp_path / f"{name}.toml" for name in ("old", "cleared", "stricter"))
    old.write_text(RULE.format("snap"))
    cleared.write_text(RULE.format("snap") + "enabled = false")
    stricter.write_text(RULE.format("snap").replace("tenants.a", "defaults") + 'action = "block"')
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(old))
    with running(settings, fused=True) as pipeline:
        masked, clean = pipeline.decide([application("r1", tenant="a", locale="es"), application("r2", tenant="b")])
        events = pipeline.sql("SELECT request_id, rule_id, action, origin FROM guardrail_events")
    assert (masked["trace"]["guardrail_triggered"], clean["trace"]["guardrail_triggered"]) == (True, False)
    assert "SNAP" not in json.dumps(masked["segments"])
    assert events == [{"request_id": "r1", "rule_id": "snap", "action": "mask", "origin": "tenants.a"}]

    for name, value in environment_of(settings).items():
        monkeypatch.setenv(name, value)

    def changes(*options):
        replies = json.loads(run("replay", "--json", *map(str, options)).stdout)["replies"]
        return {reply["request_id"]: reply["change"] for reply in replies}

    assert changes("--tenants-file", old) == changes("--rule", "snap", "--since", "2020-01-01") == {"r1": "unchanged"}
    assert changes("--tenants-file", cleared) == {"r1": "cleared"}
    assert changes("--tenants-file", stricter, "--all") == {"r1": "changed", "r2": "new"}
    assert changes("--rule", "x' OR 1") == changes("--tenant", "b") == changes("--until", "2020-01-01") == {}
    assert "SNAP" not in run("replay").stdout
    assert "SNAP" in run("replay", "--show-text").stdout
    with pytest.raises(UsageError, match="soon"):
        run("replay", "--since", "soon")
