"""A live rule set that is near its last day is a warning in `status`, and a metric for the alert."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from tests.support.grant import write_grant
from tests.support.pipeline import eventually, running
from tests.support.rollouts import decisis


def days_left(version):
    return REGISTRY.get_sample_value("decisis_ruleset_days_left", {"program": "grant", "version": version})


@pytest.mark.slow
def test_the_warning_and_the_metric_last_until_no_tenant_is_answered_by_that_version(settings, tmp_path):
    last_day = datetime.now(UTC).date() + timedelta(days=30)
    ending = write_grant(tmp_path / "1", ("<period ", f'<period endDate="{last_day}" '), version="1.0.0")
    settings = settings.replace(sweep_seconds=0.2)

    def command(*arguments):
        ran = decisis(*arguments, settings=settings)
        assert ran.code == 0, ran
        return ran

    def warnings():
        return [each for each in command("status", "--json").json()["warnings"] if each.startswith("grant")]

    def promote(*scope):
        command("rollout", "start", "grant", "2.0.0", *scope)
        command("rollout", "promote", "grant", "--full", "--force", "--reason", "the next figures", *scope)

    with capture_logs(), running(settings, rules=[ending], fused=True, sweeper=True):
        (warning,) = warnings()
        assert warning.startswith(f"grant 1.0.0 runs out on {last_day}")
        shown = command("status").out
        assert f"Warning: {warning}" in shown and "Healthy." in shown
        eventually(lambda: days_left("1.0.0") in (29, 30))  # midnight may pass

        command("rules", "publish", write_grant(tmp_path / "2"))
        promote("--tenant", "albany")
        eventually(lambda: days_left("2.0.0") == math.inf)
        assert days_left("1.0.0") is not None

        promote("--all-tenants")
        eventually(lambda: days_left("1.0.0") is None)
        assert warnings() == []
