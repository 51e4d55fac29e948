"""`decisis kb`: the passages that replies cite."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from decisis.cli.options import DryRun, JsonFlag, OnlyProgram, Operator, Reason, RulesOption
from decisis.cli.output import note, plain, print_json, print_table, progress
from decisis.operations.access import local_actor
from infra.settings import Settings
from schemas.identity import DEFAULT_TENANT

app = typer.Typer(help="The knowledge base: the passages that replies cite.")

Owner = Annotated[str | None, typer.Option("--tenant", help="The tenant that owns it. Without this, all share it.")]
DAY = ["%Y-%m-%d"]


class Authority(StrEnum):
    statute = "statute"
    regulation = "regulation"
    guidance = "guidance"
    other = "other"


@app.command()
def add(
    paths: Annotated[list[Path], typer.Argument(help="Markdown, text, HTML, Word, PDF or JSON Lines; or folders.")],
    tenant: Owner = None,
    program: Annotated[str | None, typer.Option(help="The program that it is about.")] = None,
    language: Annotated[str | None, typer.Option(help="Such as en. English, Spanish and Chinese are detected.")] = None,
    citation: Annotated[str | None, typer.Option(help="How replies cite it. The default is its name.")] = None,
    authority: Annotated[Authority | None, typer.Option(help="Its rank, when sources differ.")] = None,
    effective: Annotated[datetime | None, typer.Option(formats=DAY, help="Its first day in force.")] = None,
    end: Annotated[datetime | None, typer.Option(formats=DAY, help="Its last day in force.")] = None,
    name: Annotated[str | None, typer.Option(help="The document's name. The default is the file's.")] = None,
    dry_run: DryRun = False,
    reason: Reason = "",
    operator: Operator = None,
    as_json: JsonFlag = False,
) -> None:
    """Add documents. One with the name of an earlier one replaces it."""
    from decisis.operations import knowledge

    options = {"tenant": tenant, "program": program, "language": language, "citation": citation}
    options |= {"authority": authority and authority.value}
    options |= {key: day.date().isoformat() for key, day in (("effective", effective), ("end", end)) if day}
    given = {key: value for key, value in options.items() if value is not None}
    actor, settings = local_actor(operator), Settings.load()
    documents = knowledge.read(paths, name, given, progress, note)
    _print(knowledge.add(actor, settings, documents, reason, dry_run, note), as_json)
    if dry_run:
        note("Nothing was stored.")
    elif settings.kafka is None:
        note("No services are configured, so only commands on this machine see it. Add it again after `decisis up`.")


@app.command()
def search(
    text: Annotated[list[str], typer.Argument(help="A question, or words.")],
    tenant: Annotated[str, typer.Option(help="Search as this tenant.")] = DEFAULT_TENANT,
    program: OnlyProgram = None,
    language: Annotated[str | None, typer.Option(help="Such as es. The default is detected.")] = None,
    as_of: Annotated[datetime | None, typer.Option(formats=DAY, help="In force on this day, not today.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="In place of the tenant's top_k.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="In place of the tenant's.")] = None,
    rules: RulesOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the passages that a question would find. With --rules, no services are used."""
    from decisis.operations import knowledge

    day = as_of.date().isoformat() if as_of else None
    asked = knowledge.Search(" ".join(text), tenant, program, language, day, limit, threshold)
    hits, ended, language, threshold = knowledge.search(local_actor(), Settings.load(), asked, rules or ())
    if as_json:
        print_json([{"score": hit.score} | msgspec.structs.asdict(hit.passage) for hit in hits])
    elif hits:
        rows = (
            [f"{h.score:.2f}", h.passage.id, h.passage.citation, f"{h.passage.title}\n{h.passage.text}"] for h in hits
        )
        print_table(("score", "id", "citation", "passage"), rows)
    elif ended and ended.refers:
        print(plain(f"The best passage, {ended.id}, only says where to ask."))
    elif ended:
        print(plain(f"The best passage, {ended.id}, ended on {ended.end}, and none in force replaces it."))
    else:
        print(f"No passage in `{plain(language)}` reaches {threshold}. `--threshold 0` shows the nearest.")


@app.command("list")
def list_documents(
    tenant: Annotated[str | None, typer.Option(help="Only those that this tenant sees.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the documents that were added. The packs' own passages are not among them."""
    from decisis.operations import knowledge

    _print(knowledge.list_documents(local_actor(), Settings.load(), tenant), as_json)


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `kb list` shows it.")],
    tenant: Owner = None,
    reason: Reason = "",
    operator: Operator = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a document out of the knowledge base."""
    from decisis.operations import knowledge

    _print([knowledge.remove(local_actor(operator), Settings.load(), name, tenant, reason)], as_json)


def _print(rows: list[dict[str, object]], as_json: bool) -> None:
    def cell(value: object) -> object:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return (", ".join(value) if isinstance(value, list) else value) or "all"

    if as_json:
        print_json(rows)
    elif rows:
        print_table(list(rows[0]), ([cell(value) for value in row.values()] for row in rows))
    else:
        print("No document has been added.")
