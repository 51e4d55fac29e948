"""Threads that share a process never meet inside an import."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
NO_THREAD_USES = {
    "decisis.http.v1",  # the server imports it before it starts one
    "decisis.inputs.documents.pdf",
    "infra.clickhouse.migrations",
    "rules.curam.importing",
}

HOST = """
import sys, threading
from pathlib import Path
from decisis.workers.host import Host
from infra.settings import Settings

def start(thread):
    print(*sys.modules)
    sys.exit()

threading.Thread.start = start
Host(Settings(home=Path(sys.argv[1])), ["parse", "guardrail"])
"""


def packages_that_import_their_own_modules():
    for top in ("decisis", "infra", "rules", "schemas", "stages"):
        for file in (ROOT / top).rglob("__init__.py"):
            name = ".".join(file.parent.relative_to(ROOT).parts)
            sources = [node.module for node in ast.parse(file.read_text()).body if isinstance(node, ast.ImportFrom)]
            if any(f"{source}.".startswith(f"{name}.") for source in sources):
                yield name


@pytest.mark.timeout(60)
def test_packages_that_could_deadlock_are_imported_before_the_first_thread_starts(tmp_path):
    done = subprocess.run([sys.executable, "-c", HOST, tmp_path], cwd=ROOT, capture_output=True, text=True, check=True)
    at_risk = set(packages_that_import_their_own_modules())
    assert "stages.guardrail" in at_risk
    assert at_risk - NO_THREAD_USES - set(done.stdout.split()) == set()
