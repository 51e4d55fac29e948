"""The recipe of docs/architecture.md, followed as it is written on a copy of the code."""

import re
import shutil

import pytest

from tests.promises.installation import ROOT, Installation
from tests.support.manual import File, steps
from tests.support.pipeline import application, eventually

RECIPE = (ROOT / "docs/architecture.md").read_text("utf-8").partition("## Adding a stage")[2].partition("\n## ")[0]
COPIED = ("charts", "decisis", "infra", "rules", "schemas", "stages", "tests", "docker-compose.yml", "pyproject.toml")
SEVEN = ["parse", "condition-validate", "rule-evaluate", "triage", "kb-enrich", "guardrail", "segment"]


def edits():
    """Each file of the `diff` blocks, with the lines that it has and the lines that it is to have."""
    for block in re.findall(r"(?s)```diff\n(.*?)```", RECIPE):
        for hunk in re.split(r"(?m)^--- ", block)[1:]:
            name, *lines = hunk.splitlines(keepends=True)
            yield name.strip(), *("".join(line[1:] for line in lines if line[0] != other) for other in "+-")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    copy = tmp_path_factory.mktemp("tree")
    for name in COPIED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
    for file in (step for step in steps(RECIPE) if isinstance(step, File)):
        (copy / file.name).write_text(file.text, "utf-8")
    for name, old, new in edits():
        text = (copy / name).read_text("utf-8")
        assert text.count(old) == 1, f"{name} has changed. Mend the recipe, which expects it to have, once:\n{old}"
        (copy / name).write_text(text.replace(old, new), "utf-8")
    return copy


def test_the_checks_that_the_recipe_names_pass_with_the_new_stage(tree):
    checks = re.findall(r"`(tests/\S*test_\w+\.py)`", RECIPE.partition("Check it.")[2])
    report = Installation(tree, tree).python("-m", "pytest", "--verbose", *checks).stdout
    assert len(checks) == 2
    assert "[triage] PASSED" in report


def test_requests_pass_through_seven_workers_and_the_new_section_is_stored(tree, settings, tmp_path):
    system = Installation(tree, tmp_path, settings)
    system.run("migrate")
    query = """SELECT request_id, JSONExtractString(body, 'triaged') AS queue, JSONExtractKeys(body, 'timings') AS path
        FROM trace_log WHERE kind = 'decision' ORDER BY request_id"""
    with system.background("run"):
        results = system.submit([application("a"), application("b", earned_income=None)])
        stored = eventually(lambda: len(rows := system.json("audit", "sql", query)) == 2 and rows)

    assert {each["request_id"]: each["outcome"] for each in results} == {"a": "eligible", "b": "undetermined"}
    assert stored == [
        {"request_id": "a", "queue": "automatic", "path": SEVEN},
        {"request_id": "b", "queue": "caseworker", "path": SEVEN},
    ]
