"""Rival amendments and a mass change, while workers and the command are killed, or a person is erased."""

import random
import subprocess
import sys
import time
from collections import Counter

import pytest

from decisis.operations.access import local_actor
from decisis.operations.cases.sending import Sender
from decisis.operations.migrate import migrate
from tests.chaos.crew import Crew
from tests.support.cases import BEFORE, GAINER, LOSER, OCTOBER, amends, applies, change_the_rules, command
from tests.support.pipeline import Pipeline, eventually, running
from tests.support.services import environment_of

pytestmark = pytest.mark.slow

CHANGES = ({"earned_income": 1400}, {"shelter_cost": 700}, {"dependent_care_cost": 50})
CREWS = {
    "staged": ["parse", "condition-validate", "rule-evaluate+kb-enrich+guardrail", "segment", "recorder+sweeper"],
    "fused": ["fused", "segment", "recorder+sweeper"],
}


def assert_all_is_accounted_for(live):
    assert command(live, "reconcile", "--json").json()["exceptions"] == []
    command(live, "audit", "checkpoint")
    command(live, "audit", "verify")
    assert command(live, "audit", "reproduce", "--json").json()["different"] == 0


@pytest.mark.parametrize("mode", CREWS)
def test_each_decision_is_amended_once_and_no_change_is_lost(settings, mode):
    migrate(local_actor(), settings, rules=[BEFORE])
    live, chance = Pipeline(settings), random.Random(17)
    cases = [applies(f"case-{number}") for number in range(45)]
    with Crew(environment_of(settings)) as crew:
        for name in CREWS[mode]:
            crew.add(name)
        live.decide(cases)
        receipts = []
        for part, victim in enumerate(("segment", CREWS[mode][mode == "staged"], "recorder+sweeper")):
            rivals = [amends(c, f"{c['request_id']}-{n}", f) for c in cases[part::3] for n, f in enumerate(CHANGES)]
            crew.wait("the workers", lambda: all(worker.is_ready() for worker in crew.everyone()))
            sent = live.send(chance.sample(rivals * 2, len(rivals) * 2))
            if victim != "recorder+sweeper":
                time.sleep(chance.uniform(0.2, 0.6))
            crew.kill(crew.workers[victim][0])
            crew.add(victim)
            live.wait(sent)
            receipts += sent

        assert Counter(each["amends"] for each in live.read("decisions") if each["amends"]) == Counter(
            case["request_id"] for case in cases
        )
        letters = live.read("dlq")
        assert Counter(letter["reason_code"] for letter in letters) == {"ALREADY_AMENDED": 4 * len(cases)}
        assert len({letter["receipt"] for letter in letters}) == len(letters)

        command(live, "dlq", "replay", "--reason-code", "ALREADY_AMENDED")
        (together,) = live.decide(
            [applies("together", changes=[amends(cases[0], "", f)["changes"][0] for f in CHANGES])]
        )
        lines = live.sql("SELECT subject_id, arraySort(groupArray(amendment)) AS line FROM case_history GROUP BY ALL")
        assert {row["subject_id"] for row in lines if row["line"] != [0, 1, 2, 3]} == {"together"}
        amounts = live.sql("SELECT DISTINCT month, amount FROM decisions_in_force ORDER BY month")
        assert [row["amount"] for row in amounts] == [int(payment["amount"]) for payment in together["payments"]]
        assert "rejected" not in {result["outcome"] for result in live.wait(receipts)}
        assert_all_is_accounted_for(live)


def test_a_mass_change_that_is_killed_and_run_twice_more_amends_each_case_once(settings):
    def reassessing(rate):
        arguments = [*OCTOBER, "--rate", str(rate)]
        return subprocess.Popen([sys.executable, "-m", "decisis", *arguments], env=environment_of(settings))

    def amended():
        return live.sql("SELECT count() AS n, uniqExact(subject_id) AS cases FROM case_history WHERE amendment > 0")[0]

    with running(settings, [BEFORE], fused=True) as live:
        live.decide([applies(f"case-{number}", (LOSER, GAINER)[number % 2]) for number in range(200)])
        change_the_rules(live)
        with reassessing(10) as killed:
            eventually(lambda: amended()["n"])
            killed.kill()
        assert amended()["n"] < 200
        with reassessing(500) as second, reassessing(500) as third:
            assert (second.wait(120), third.wait(120)) == (0, 0)

        assert amended() == {"n": 200, "cases": 200}
        assert live.read("dlq") == []
        (october,) = live.sql("SELECT sum(amount) AS total FROM decisions_in_force WHERE month = '2026-10-01'")
        assert october["total"] == 100 * (491 + 103)
        assert_all_is_accounted_for(live)


def test_a_person_who_is_erased_during_a_mass_change_does_not_come_back(settings, monkeypatch, tmp_path):
    send = Sender._send

    def after_an_erasure(sender, amendments):
        command(live, "erase", "gone-77", "--reason", "Asked")
        send(sender, amendments)

    with running(settings, [BEFORE], fused=True) as live:
        live.decide([applies("gone-77", LOSER), applies("stays")])
        monkeypatch.setattr(Sender, "_send", after_an_erasure)
        monkeypatch.setattr("stages.common.earlier.AMENDS_SECONDS", 0)
        command(live, *OCTOBER, "-o", tmp_path / "cases.csv", status=1)

        assert [letter["reason_code"] for letter in live.read("dlq")] == ["DECISION_NOT_FOUND"]
        assert "gone-77" not in str(live.sql("SELECT * FROM trace_log")) + (tmp_path / "cases.csv").read_text()
        assert command(live, *OCTOBER, "--dry-run", "--json").json()["totals"]["results"] == {"already_done": 1}
