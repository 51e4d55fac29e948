import json

import pytest
from typer.testing import CliRunner

from decisis.cli.main import build
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from schemas.errors import UsageError
from tests.support.pipeline import eventually
from tests.support.services import environment_of

QUESTION = "How do I replace a lost card?"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cards.md").write_text("# Lost cards\n\nTo replace a lost card, visit window 9.")
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(build(["kb"]), ["kb", *arguments], catch_exceptions=False)


def kb(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def found(*options):
    return [hit["text"] for hit in kb("search", QUESTION, *options)]


def test_the_packs_passages_are_found_with_their_citations():
    first = kb("search", "Does my rent count for the shelter deduction?", "--as-of", "2026-03-10")[0]
    assert (first["id"], first["citation"]) == ("snap-ny/shelter", "7 CFR 273.9(d)(6)(ii)")
    assert kb("search", "¿Cómo renuevo los cupones?")[0]["language"] == "es"
    assert "No passage" in run("search", "Who won the World Cup?").stdout
    assert len(kb("search", "ingresos", "--language", "es", "--limit", "5", "--as-of", "2026-03-10")) == 5


def test_a_document_is_added_replaced_and_removed_for_its_tenant_alone(folder):
    (added,) = kb("add", "cards.md", "--tenant", "a")
    assert (added["name"], added["passages"], added["replaces"]) == ("cards.md", 1, False)
    assert (found("--tenant", "a"), found("--tenant", "b")) == (["To replace a lost card, visit window 9."], [])
    assert kb("list", "--tenant", "b") == []

    (folder / "cards.md").write_text("To replace a lost card, call us.")
    assert kb("add", "cards.md", "--tenant", "a")[0]["replaces"]
    assert found("--tenant", "a") == ["To replace a lost card, call us."]

    with pytest.raises(UsageError, match="Give --tenant a"):
        run("remove", "cards.md")
    run("remove", "cards.md", "--tenant", "a")
    assert found("--tenant", "a") == kb("list") == []


def test_options_date_and_cite_a_document():
    kb("add", "cards.md", "--end", "2026-01-31", "--citation", "Manual 4", "--authority", "guidance")
    assert found("--as-of", "2026-02-01") == []
    assert kb("search", QUESTION, "--as-of", "2026-01-31")[0]["citation"] == "Manual 4"


def test_a_program_that_does_not_exist_is_pointed_out():
    assert "no program snap yet" in run("add", "cards.md", "--program", "snap").stderr
    assert "no program" not in run("add", "cards.md", "--program", "snap-ny").stderr


def test_a_dry_run_or_one_bad_file_stores_nothing(folder):
    run("add", "cards.md", "--dry-run")
    with pytest.raises(UsageError, match="absent"):
        run("add", "cards.md", "absent.md")
    with pytest.raises(UsageError, match="--tenant is blank"):
        run("add", "cards.md", "--tenant", "")
    assert kb("list") == []


def test_files_of_one_name_do_not_replace_each_other_unseen(folder):
    for name in ("en", "es"):
        (folder / "docs" / name).mkdir(parents=True)
        (folder / "docs" / name / "faq.txt").write_text("Words.")
    with pytest.raises(UsageError, match="same name"):
        run("add", "docs/en/faq.txt", "docs/es/faq.txt")
    assert [document["name"] for document in kb("add", "docs")] == ["docs/en/faq.txt", "docs/es/faq.txt"]


def test_a_question_decided_in_process_is_answered_from_an_added_document(folder):
    kb("add", "cards.md")
    pipeline = InProcess(LocalPorts())
    (answer,) = pipeline.results([json.dumps({"request_id": "q", "question": QUESTION}).encode()])
    assert "window 9" in "".join(segment["text"] for segment in answer["segments"])


@pytest.mark.slow
def test_an_added_document_reaches_workers_that_are_already_running_and_is_on_the_record(pipeline, monkeypatch):
    numbers = iter(range(1000))

    def reply(tenant):
        (answer,) = pipeline.decide([{"request_id": f"q{next(numbers)}", "tenant": tenant, "question": QUESTION}])
        return "".join(segment["text"] for segment in answer["segments"])

    assert "window 9" not in reply("a")
    for name, value in environment_of(pipeline.settings).items():
        monkeypatch.setenv(name, value)
    kb("add", "cards.md", "--tenant", "a", "--program", "snap-ny", "--operator", "clerk", "--reason", "New window")
    eventually(lambda: "window 9" in reply("a"))
    assert "window 9" not in reply("b")

    monkeypatch.setenv("DECISIS_HOME", "another-machine")
    assert found("--tenant", "a") == ["To replace a lost card, visit window 9."]

    kb("remove", "cards.md", "--tenant", "a", "--operator", "clerk")
    eventually(lambda: "window 9" not in reply("a"))
    recorded = "SELECT * FROM operator_actions WHERE action LIKE 'kb%' ORDER BY action"
    eventually(lambda: len(pipeline.sql(recorded)) == 2)
    added, removed = pipeline.sql(recorded)
    assert [added[key] for key in ("action", "operator", "tenant", "reason")] == ["kb_add", "clerk", "a", "New window"]
    assert removed["action"] == "kb_remove" and json.loads(removed["details"]) == json.loads(added["details"])
    assert json.loads(added["details"])["name"] == "cards.md"
