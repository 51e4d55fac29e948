"""A tenant's name and programs on the real servers."""

import json

import pytest

from tests.support.pipeline import application, eventually, running
from tests.support.rollouts import decisis

TENANTS = 'version = 1\n[tenants.albany]\nprograms = ["medicaid-ny"]\n'


@pytest.mark.slow
def test_workers_keep_to_a_tenants_name_and_programs_and_stored_decisions_reproduce(settings, tmp_path, monkeypatch):
    def ask(number, **fields):
        (result,) = pipeline.decide([{"request_id": f"q{number}", "question": "Can I get a refund?", **fields}])
        return result.get("reason_code") or [cited["passage_id"] for cited in result["citations"]]

    (tmp_path / "tenants.toml").write_text(TENANTS)
    (tmp_path / "returns.txt").write_text("We refund within 30 days.")
    monkeypatch.setenv("DECISIS_TENANTS_FILE", str(tmp_path / "tenants.toml"))
    with running(settings, fused=True) as pipeline:
        results = pipeline.decide([application("a", tenant=name) for name in ("Albany", "albany", "Shop")])
        assert [result.get("reason_code") for result in results] == ["UNKNOWN_TENANT", "UNKNOWN_PROGRAM", None]
        assert (ask(0), ask(1, tenant="shop"), ask(2, tenant="albany")) == (["airline/refund"], [], [])

        assert decisis("kb", "add", "--tenant", "shop", tmp_path / "returns.txt", settings=settings)[0] == 0
        numbers = iter(range(3, 10_000))
        eventually(lambda: ask(next(numbers), tenant="Shop") == "UNKNOWN_TENANT")
        eventually(lambda: ask(next(numbers), tenant="shop") == ["returns.txt#1"])
        code, out, _ = decisis("audit", "reproduce", "--tenant", "Shop", "--json", settings=settings)
        assert code == 0 and json.loads(out)["compared"] >= 1
