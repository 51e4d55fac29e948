import json
import shutil
import subprocess
import sys

import decisis
from tests.support.curam import EXAMPLE
from tests.support.pipeline import running
from tests.support.services import environment_of


def test_a_curam_pack_runs_through_kafka_to_an_audit_report(settings, tmp_path):
    def audit(*arguments):
        command = [sys.executable, "-m", "decisis", "audit", *map(str, arguments)]
        done = subprocess.run(command, env=environment_of(settings), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    folder = shutil.copytree(EXAMPLE, tmp_path / "pack")
    request = json.loads((folder / "request.json").read_text())
    incomplete = request | {"request_id": "household-1002", "facts": request["facts"] | {"Income": None}}
    with running(settings, rules=[folder], fused=True) as pipeline:
        decision, undetermined = pipeline.decide([request, incomplete])

    assert (decision["outcome"], decision["outputs"]["monthly_benefit"]) == ("eligible", "370")
    assert decision["periods"] == decisis.decide(request, rules=[folder])["periods"]
    assert (undetermined["outcome"], undetermined["missing"]) == ("undetermined", ["Income"])

    shutil.rmtree(folder)
    audit("reproduce")
    audit("report", decision["trace_id"], "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    for text in ("HouseholdSupport.SupportCase.monthlyBenefit", "Evidence/Income.xml", "2026-08-15", "section 4"):
        assert text in page
