"""A pack with an entry event for each fallback policy and for review, and the server behind its sources."""

from contextlib import contextmanager

import pytest

from tests.support.pipeline import running
from tests.support.services import fresh_settings
from tests.support.sources import SourceServer, answers, drips_body, errs, hangs, talks_rubbish

BEHAVIOURS = {
    "poor": answers({"assets": 100}),
    "rich": answers({"assets": 9000}),
    "unknown": answers({}, 404),
    "hangs": hangs,
    "drips": drips_body,
    "errs": errs,
    "rubbish": talks_rubbish,
    "mistyped": answers({"assets": "plenty"}),
}
"""What the registry does, by the person asked for."""

FAILURES = {"hangs": "timeout", "drips": "timeout", "errs": "unavailable", "rubbish": "invalid", "mistyped": "ok"}

PACK = """<ruleSet name="checks" version="{version}">
  <condition name="person" type="STRING"/>
  <condition name="size" id="C-SIZE" type="INTEGER" minimum="1" maximum="20"/>
  <condition name="assets" type="AMOUNT">
    <source name="registry"><param name="person">person</param></source>
  </condition>
  <condition name="debts" type="AMOUNT"><source name="debts"><param name="person">person</param></source></condition>
  <event name="Skip" entry="true" budgetMs="1500" onFailure="skip"/>
  <event name="Legacy" entry="true" budgetMs="1500" onFailure="legacy">
    <legacy source="old"><param name="person">person</param></legacy>
  </event>
  <event name="Review" entry="true" budgetMs="1500" onFailure="review"/>
  <event name="DeadLetter" entry="true" budgetMs="1500" onFailure="dead-letter"/>
  <event name="Apply" entry="true" budgetMs="20000">
    <review when="size > 5">A large household needs a visit.</review>
  </event>
  <event name="Award" budgetMs="20000"/>
  <rule id="SKIP" appliesToEvent="Skip" citation="1">
    <action>eligible = assets &lt;= 2000</action><whenSkipped>eligible = true</whenSkipped>
  </rule>
  <rule id="LEGACY" appliesToEvent="Legacy" citation="2"><action>eligible = assets &lt;= 2000</action></rule>
  <rule id="REVIEW" appliesToEvent="Review" citation="3"><action>eligible = assets &lt;= 2000</action></rule>
  <rule id="LETTER" appliesToEvent="DeadLetter" citation="4"><action>eligible = assets &lt;= 2000</action></rule>
  <rule id="APPLY" appliesToEvent="Apply" eventTrigger="Award" citation="5">
    <action>eligible = assets &lt;= 2000</action>
  </rule>
  <rule id="AWARD" appliesToEvent="Award" citation="6"><action>award = debts + {each} * size</action></rule>
  <output name="award"/>
</ruleSet>"""


def behave(exchange):
    _, source, person = exchange.path.split("/")
    fixed = {"old": answers({"outcome": "ineligible"}), "debts": answers({"debts": "0.50"})}
    fixed.get(source, BEHAVIOURS[person])(exchange)


def write_pack(folder, version="1.0.0", each=100):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rules.xml").write_text(PACK.format(version=version, each=each))
    return folder


def write_sources(path, server):
    tables = (
        f'[sources.{name}]\nkind = "http"\nurl = "{server.url}/{name}"\npath = "/{{person}}"\n'
        f"breaker_failures = 0\ntimeout_ms = 20000\n"
        for name in ("registry", "old", "debts")
    )
    path.write_text("version = 1\n" + "".join(tables))
    return path


@contextmanager
def live(services, folder, fused=False):
    """The real pipeline, with this pack published and its sources served."""
    with (
        SourceServer(behave) as server,
        pytest.MonkeyPatch.context() as patch,
        fresh_settings(services, folder / "home") as settings,
    ):
        patch.setenv("DECISIS_SOURCES_FILE", str(write_sources(folder / "sources.toml", server)))
        with running(settings, rules=[write_pack(folder / "checks")], fused=fused) as pipeline:
            pipeline.server = server
            yield pipeline


def check(request_id, event, person, size=2, **fields):
    facts = {"person": person} | ({} if size is None else {"size": size})
    return {"request_id": request_id, "program": "checks", "event": event, "facts": facts} | fields


def resolution(request_id, verdict="approve", reviewer="caseworker-1", tenant="default", **review):
    return {"request_id": request_id, "tenant": tenant, "review": {"reviewer": reviewer, "verdict": verdict} | review}


def codes(result):
    return {warning["code"] for warning in result["warnings"]}
