"""Publishing and rolling out on the real services. The first two tests are the walkthroughs of docs/rollout.md."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import count, islice
from urllib.parse import parse_qs, urlsplit

import pytest

from infra.kafka import client
from rules import loader
from schemas.jsonio import dumps
from schemas.rollout import Counts, Summary
from tests.support.grant import claim, write_grant
from tests.support.pipeline import age_out, eventually, running
from tests.support.rollouts import decisis, monitoring
from tests.support.services import fresh_settings
from tests.support.sources import SourceServer

BATCH = 40
HOUR = "3600"
MISMATCH_RATE = "agent_decision_mismatch_rate"
HEATING = (
    ('name="grant"', 'name="heating"'),
    ('priority="3"', 'priority="0"'),
    (
        '<dependsOn rule="NET"/><action>award = ',
        '<dependsOn rule="NET"/><dependsOn rule="EXTRA"/><action>award = extra + ',
    ),
)
"""Edits of `grant` that add a supplement to the award: from the table `small`, or for four or more from `large`."""


def old_system(exchange):
    (request_id,) = parse_qs(urlsplit(exchange.path).query)["request_id"]
    exchange.reply({"outcome": "eligible", "outputs": {"award": "390.00" if "wrong" in request_id else "400.00"}})


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rollout")
    with (
        SourceServer(old_system) as server,
        pytest.MonkeyPatch.context() as patch,
        fresh_settings(services, folder / "home") as settings,
    ):
        (folder / "sources.toml").write_text(
            f'version = 1\n[sources.old]\nkind = "http"\nurl = "{server.url}"\ntimeout_ms = 20000\n'
        )
        patch.setenv("DECISIS_SOURCES_FILE", str(folder / "sources.toml"))
        with running(settings) as pipeline:
            pipeline.command = partial(decisis, settings=settings)
            yield pipeline


@pytest.fixture(scope="module")
def grants(live, tmp_path_factory):
    """A new program, published while the workers run. Version 2.0.0 pays 450 where 1.0.0 pays 400."""
    folder = tmp_path_factory.mktemp("grant")
    first = run(live, "rules publish", write_grant(folder / "1", version="1.0.0"))
    second = run(live, "rules publish", write_grant(folder / "2", deduction=150))
    assert (first["first_version"], second["first_version"]) == (True, False)
    settle(live, "grant", lambda result: result["outcome"] == "eligible", claim)


def run(live, words, *arguments):
    return live.command(*words.split(), *arguments, "--json").json()


def status(live, program, tenant="*"):
    return next(each for each in run(live, "rollout status", program)["rollouts"] if each["tenant"] == tenant)


def settle(live, name, is_new, request):
    """Workers hear of a step a moment after its command returns. This asks until they have."""
    eventually(lambda: is_new(live.decide([request(f"probe-{name}-{datetime.now(UTC):%H%M%S%f}")])[0]))


def step(live, words, tenant, phase):
    """Takes a step in a tenant's rollout of `grant`, and waits until requests are in that phase."""
    run(live, f"rollout {words} --tenant {tenant}")
    probe = partial(claim, tenant=tenant, income=5000, legacy_result={"outcome": "ineligible"})
    sql = "SELECT phase FROM decision_comparisons WHERE trace_id = {t:String}"
    settle(live, tenant, lambda r: [row["phase"] for row in live.sql(sql, {"t": r["trace_id"]})] == phase, probe)


def comparisons(live, tenant):
    sql = "SELECT * FROM decision_comparisons WHERE tenant = {t:String} AND NOT startsWith(request_id, 'probe')"
    return {row["request_id"]: row for row in live.sql(sql, {"t": tenant})}


class Load:
    """Applications that keep coming. Of every ten, one meets the slip and the rest the planned change."""

    def __init__(self, live):
        self._live, self.sent, self.decided = live, {}, []
        self._wanted = threading.Event()
        self._waiting = (
            claim(
                f"app-{n}",
                7 * n % 1500,
                2 if n % 10 else 5,
                program="heating",
                tenant=("default", "albany")[n % 3 == 0],
            )
            for n in count()
        )

    def batch(self, size=BATCH):
        requests = list(islice(self._waiting, size))
        self.sent.update((each["request_id"], each) for each in requests)
        self.decided += self._live.decide(requests)

    @contextmanager
    def flowing(self):
        stop = threading.Event()

        def flow():
            while not stop.is_set():
                started = time.monotonic()
                self.batch()
                self._wanted.wait(time.monotonic() - started)  # leaves the commands half of a busy machine

        with ThreadPoolExecutor(1) as thread:
            self._flow = thread.submit(flow)
            try:
                yield
            finally:
                stop.set()
                self._flow.result()

    def more(self):
        """The decisions of requests that were sent after this call."""
        self._await_batch()
        self._await_batch()
        return self.decided[-BATCH:]

    def until(self, look):
        """Looks again after each batch."""
        for _ in range(20):
            if look():
                return
            self._await_batch()
        pytest.fail("It did not happen within 20 batches.")

    def _await_batch(self):
        before = len(self.decided)
        self._wanted.set()
        eventually(lambda: self._flow.result() if self._flow.done() else len(self.decided) > before, 120)
        self._wanted.clear()


def meets_the_slip(request):
    return request["facts"]["size"] > 3


def versions(decisions):
    return {each["ruleset"]["version"] for each in decisions}


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_a_wrong_figure_is_found_and_stopped_and_its_correction_goes_live(live, tmp_path):
    packs = {
        version: write_grant(tmp_path / version, *HEATING, version=version, **figures)
        for version, figures in {"1.0.0": {}, "1.1.0": {"small": 12, "large": 4}, "1.1.1": {"small": 12}}.items()
    }
    original, wrong, mended = packs.values()
    terms = "--all-tenants --expect small --min-sample 100"
    run(live, "rules publish", original)
    settle(live, "heating", lambda result: result["outcome"] == "eligible", partial(claim, program="heating"))
    load = Load(live)
    load.batch(100)
    history = {key for key, request in load.sent.items() if meets_the_slip(request)}

    def figures():
        return status(live, "heating")["figures"]

    # The exact figures are not due for an hour, so a rollback here is the stream's.
    timing = {"DECISIS_MONITOR_EXACT_SECONDS": HOUR, "DECISIS_MONITOR_WINDOW_SECONDS": HOUR}
    with monitoring(live.settings, **timing) as monitor:
        with load.flowing():
            run(live, "rules publish --operator ana", wrong)

            report = run(live, "rules backtest --expect small", wrong, "--changes", tmp_path / "changes")
            groups = [(each["first_difference"], each["through"], each["expected"]) for each in report["groups"]]
            assert groups == [("EXTRA", ["large"], False), ("EXTRA", ["small"], True)]
            changes = map(json.loads, (tmp_path / "changes").read_text().splitlines())
            affected = {each["request_id"] for each in changes if not each["expected"]}
            assert history and history <= affected and all(meets_the_slip(load.sent[key]) for key in affected)

            first = run(live, f"rollout start heating {terms} --operator ana")["rollout_id"]
            load.until(lambda: figures()["mismatched"])
            assert versions(load.decided) == {"1.0.0"}
            refused = live.command("rollout", "promote", "heating", "--all-tenants")
            assert refused.code == 2 and "EXTRA" in refused.err

            run(live, "rollout promote heating --all-tenants --percent 20 --force --operator ana")
            load.until(lambda: monitor.metric("decisis_rollbacks_total", "*", "heating"))
            assert status(live, "heating")["phase"] == "rolled_back"
            assert versions(load.more()) == {"1.0.0"} and "1.1.0" in versions(load.decided)

            run(live, "rules publish --operator ana", mended)
            run(live, f"rollout start heating {terms} --operator ana")
            load.until(lambda: figures()["compared"] >= 100)
            run(live, "rollout promote heating --all-tenants --percent 50 --operator ana")
            assert versions(load.more()) == {"1.0.0", "1.1.1"}
            load.until(lambda: figures()["expected"])
            assert not figures()["mismatched"]
            assert run(live, "rollout promote heating --all-tenants --operator ana")["phase"] == "full"
            load.until(lambda: versions(load.decided[-BATCH:]) == {"1.1.1"})

        rates = """SELECT tenant, avg(NOT matches AND NOT expected) AS rate FROM decision_comparisons
            WHERE program = 'heating' GROUP BY tenant"""
        exact = {row["tenant"]: pytest.approx(row["rate"]) for row in live.sql(rates)}
        eventually(lambda: {tenant: monitor.metric(MISMATCH_RATE, tenant, "heating") for tenant in exact} == exact)
        assert monitor.metric("agent_decision_latency_seconds", program="heating") > 0

    programs = {version: loader.load(loader.read_pack(folder)) for version, folder in packs.items()}
    assert sorted(each["request_id"] for each in load.decided) == sorted(load.sent)
    for decision in load.decided:
        request, program = load.sent[decision["request_id"]], programs[decision["ruleset"]["version"]]
        alone = program.evaluate(program.validate(request["facts"], now=datetime.now(UTC), as_of=request["as_of"]))
        assert (decision["outcome"], decision["outputs"]) == (alone.outcome, alone.outputs)

    rows = live.sql("SELECT * FROM decision_comparisons WHERE rollout_id = {r:String}", {"r": first})
    assert {(row["phase"], row["answered_by"]) for row in rows} == {
        ("shadow", "baseline"),
        ("canary", "baseline"),
        ("canary", "candidate"),
    }
    for row in rows:
        assert (not row["matches"] and not row["expected"]) == meets_the_slip(load.sent[row["request_id"]])

    steps = "SELECT action, operator FROM operator_actions WHERE program = 'heating' ORDER BY at LIMIT 1, 99"
    eventually(lambda: len(live.sql(steps)) >= 8)
    assert [" by ".join(row.values()) for row in live.sql(steps)] == [
        *("publish by ana", "shadow by ana", "promote by ana", "rollback by monitor"),
        *("publish by ana", "shadow by ana", "promote by ana", "promote by ana"),
    ]
    for words in ("reconcile", "audit checkpoint", "audit verify"):
        assert (ran := live.command(*words.split())).code == 0, ran
    assert run(live, "audit reproduce --program heating")["compared"] > len(load.sent)


@pytest.mark.slow
def test_a_request_for_2027_waits_as_a_dead_letter_until_its_rules_are_promoted(live, tmp_path):
    def publish(version, end):
        ends = ('"2020-01-01"><row>100', f'"2020-01-01" endDate="{end}"><row>100')
        run(
            live,
            "rules publish",
            write_grant(tmp_path / version, ('name="grant"', 'name="cooling"'), ends, version=version),
        )

    request = partial(claim, program="cooling")
    publish("1.0.0", "2026-12-31")
    settle(live, "cooling", lambda result: result["outcome"] == "eligible", request)
    (refused,) = live.decide([request("app-2027", as_of="2027-02-01")])
    assert (refused["outcome"], refused["reason_code"]) == ("rejected", "NO_RULES_IN_FORCE")

    publish("1.1.0", "2027-12-31")
    run(live, "rollout start cooling")
    assert live.command("dlq", "replay", "app-2027").code == 1, "in shadow the old rules still answer"
    for options in ((), ("--full",), ("--percent", 100)):
        early = live.command("rollout", "promote", "cooling", *options)
        assert early.code == 2 and "0 comparisons, fewer than the minimum sample of 1000" in early.err
    run(live, "rollout promote cooling --full --force")
    settle(live, "cooling", lambda result: result["ruleset"]["version"] == "1.1.0", request)
    assert (ran := live.command("dlq", "replay", "app-2027")).code == 0, ran

    decided = live.sql("SELECT outcome, ruleset_version FROM eligibility_traces WHERE request_id = 'app-2027'")
    assert decided == [{"outcome": "eligible", "ruleset_version": "1.1.0"}]
    assert live.sql("SELECT status FROM dead_letters WHERE request_id = 'app-2027'") == [{"status": "resolved"}]
    assert live.command("reconcile").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tenant", "option"), [("sends", "--legacy"), ("asks", "--legacy-source old --legacy-budget-ms 20000")]
)
def test_the_legacy_system_answers_until_the_rules_take_over(live, grants, tenant, option):
    def awards(*names):
        old = {name: {"outcome": "eligible", "award": 390 if "wrong" in name else 400} for name in names}
        sent = [{"legacy_result": old[name]} if tenant == "sends" else {} for name in names]
        results = live.decide([claim(name, tenant=tenant, **more) for name, more in zip(names, sent, strict=True)])
        return [result["outputs"]["award"] for result in results]

    step(live, f"start grant 1.0.0 {option}", tenant, ["shadow"])
    assert awards("right", "wrong") == ["400", "390"]
    step(live, "promote grant --percent 50 --force", tenant, ["canary"])
    names = [f"wrong-{number}" for number in range(30)]
    paid = dict(zip(names, awards(*names), strict=True))
    step(live, "rollback grant", tenant, ["shadow"])
    assert awards("wrong-again") == ["390"]
    step(live, "rollback grant --to-rules", tenant, [])
    assert awards("wrong-no-more") == ["400"]

    rows = comparisons(live, tenant)
    assert {(rows[name]["answered_by"], paid[name]) for name in names} == {("baseline", "390"), ("candidate", "400")}
    assert [name for name, row in rows.items() if row["matches"]] == ["right"]
    wrong = rows["wrong"]
    assert (wrong["baseline_kind"], wrong["first_difference"]) == ("legacy", "AWARD")
    assert (wrong["baseline_amounts"]["award"], wrong["candidate_amounts"]["award"]) == (390, 400)
    assert run(live, "audit reproduce --tenant", tenant)["compared"] > len(rows)
    assert (
        "the baseline answered; the candidate differed at AWARD"
        in live.command("audit", "show", "wrong", "--tenant", tenant).out
    )
    tried = run(live, "rules backtest --tenant", tenant, write_grant(live.settings.home / tenant))
    assert tried["changed"] == tried["gain"] == 2 + list(paid.values()).count("390")


@pytest.mark.slow
def test_a_monitor_that_missed_the_summaries_rolls_back_by_the_stored_figures_and_reads_on(live, grants):
    step(live, "start grant --min-sample 5", "missed", ["shadow"])
    step(live, "promote grant --percent 100 --force", "missed", ["canary"])
    live.decide([claim(f"r{number}", tenant="missed") for number in range(5)])

    def all_sent():
        summaries = live.read("summaries")
        counted = sum(c.get("decisions", 0) for each in summaries for c in each["counts"] if c["tenant"] == "missed")
        return counted == live.sql("SELECT count() AS n FROM eligibility_traces WHERE tenant = 'missed'")[0]["n"]

    eventually(all_sent)
    age_out(live.settings, "summaries")
    with monitoring(live.settings, DECISIS_MONITOR_WINDOW_SECONDS=HOUR) as monitor:
        eventually(lambda: monitor.metric("decisis_rollbacks_total", "missed", "grant"))
        assert status(live, "grant", "missed")["last_step"]["operator"] == "monitor"

        producer, topic = (
            client.producer(live.settings, {"compression.type": "none"}),
            f"{live.settings.namespace}.summaries",
        )
        producer.produce(topic, b"not a summary")
        for minutes_ago, mismatched in ((70, 100), (30, 3), (0, 1)):
            summary = Summary([Counts("windowed", "grant", decisions=100, compared=100, mismatched=mismatched)])
            producer.produce(topic, dumps(summary), timestamp=int(1000 * (time.time() - 60 * minutes_ago)))
        assert producer.flush(60) == 0
        eventually(lambda: monitor.metric(MISMATCH_RATE, "windowed", "grant") == 4 / 200)


@pytest.mark.slow
def test_a_clean_shadow_does_not_hide_a_bad_canary_from_promote(live, grants):
    step(live, "start grant 1.0.0 --legacy --threshold 10 --min-sample 200", "thin", ["shadow"])
    live.decide(claim(f"r{n}", tenant="thin", legacy_result={"outcome": "eligible"}) for n in range(200))
    step(live, "promote grant", "thin", ["canary"])
    live.decide(claim(f"w{n}", tenant="thin", legacy_result={"outcome": "ineligible"}) for n in range(5))
    refused = live.command("rollout", "promote", "grant", "--tenant", "thin")

    assert refused.code == 2 and "5 of 6 comparisons differ" in refused.err


@pytest.mark.slow
def test_a_rollback_that_comes_too_late_says_what_is_left_to_roll_back(live, grants):
    for words in ("start grant", "promote grant --full --force", "start grant 1.0.0", "rollback grant"):
        run(live, f"rollout {words} --tenant twice")
    again = live.command("rollout", "rollback", "grant", "--tenant", "twice")

    assert again.code == 2 and "2.0.0 is still in full. To roll that back, name it" in again.err
    assert run(live, "rollout rollback grant 2.0.0 --tenant twice")["answers"] == "1.0.0"


def test_a_published_version_never_changes_and_a_failing_pack_is_not_published(live, grants, tmp_path):
    assert not run(live, "rules publish", write_grant(tmp_path / "same", deduction=150))["new"]
    changed = live.command("rules", "publish", write_grant(tmp_path / "changed", deduction=1))
    assert changed.code == 2 and "never changes" in changed.err

    failing = write_grant(tmp_path / "failing", version="3.0.0")
    (failing / "cases.jsonl").write_text(
        json.dumps({"id": "a", "facts": claim("a")["facts"], "expected": {"award": 1}})
    )
    broken = write_grant(tmp_path / "broken", ("cap()", "cop()"), version="3.0.0")
    assert [live.command("rules", "publish", folder).code for folder in (failing, broken)] == [1, 1]
    assert run(live, "rules publish --dry-run", write_grant(tmp_path / "dry", version="3.0.0"))["new"]

    history = run(live, "rollout history grant")
    assert [each["details"]["version"] for each in history if each["action"] == "publish"] == ["1.0.0", "2.0.0"]
    assert len(live.sql("SELECT * FROM rulesets WHERE name = 'grant'")) == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("start grnt", "Did you mean grant?"),
        ("start grant 9", "Its versions are 1.0.0, 2.0.0"),
        ("start grant 1.0.0", "already live"),
        ("start grant --expect deductoin", "Did you mean deduction?"),
        ("start grant --threshold nan", "not a percentage"),
        ("start grant --tenant erie --all-tenants", "not both"),
        ("start grant --tenant Default", "Write it as 'default'"),
        ("promote grant", "is no rollout"),
        ("promote grant --percent 0.001", "steps of 0.01"),
        ("rollback grant", "is no rollout"),
    ],
)
def test_a_mistake_is_named(live, grants, words, said):
    ran = live.command("rollout", *words.split())

    assert ran.code == 2 and said in ran.err
