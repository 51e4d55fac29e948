"""`decisis kb`: the passages that replies cite."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.options import DryRun, JsonFlag, OnlyProgram, Operator, Reason, RulesOption
from decisis.cli.output import note, plain, print_json, print_table, progress
from schemas.errors import Unavailable, UsageError
from schemas.identity import DEFAULT_TENANT, hash_of
from schemas.knowledge import Document, Query

if TYPE_CHECKING:
    from decisis.runtime.wiring import LocalPorts, ServicePorts
    from infra.kafka.control import ControlLog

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
    paths: Annotated[list[Path], typer.Argument(help="Markdown, text, HTML or JSON Lines files, or folders of them.")],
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
    from decisis.inputs.documents.cutting import read_documents
    from decisis.runtime import knowledge

    options = {"tenant": tenant, "program": program, "language": language, "citation": citation}
    options |= {"authority": authority and authority.value}
    options |= {key: day.date().isoformat() for key, day in (("effective", effective), ("end", end)) if day}
    given = {key: value for key, value in options.items() if value is not None}
    if blank := [key for key, value in given.items() if not value.strip()]:
        raise UsageError(f"--{blank[0]} is blank. Give it a value, or leave it out.")
    files = _files(paths, name)
    new: list[Document] = []
    with progress("Reading", len(files)) as advance:
        for document_name, path in files.items():
            documents, ignored = read_documents(path, document_name, given)
            new += documents
            if ignored:
                note(f"{path}: ignored the keys {', '.join(sorted(ignored))}")
            advance(1)
    with _ports() as ports:
        control = ports.control
        _check_owners(new, ports)
        known = {(document.name, document.tenant) for document in knowledge.documents(control)}
        if not dry_run:
            knowledge.store(new, control, lambda: _record("kb_add", new, operator, reason))
    _print([_summary(d) | {"replaces": (d.name, d.tenant) in known} for d in new], as_json)
    _note_unknown_programs(new)
    if dry_run:
        note("Nothing was stored.")
    elif control is None:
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
    from dataclasses import replace

    import msgspec

    from decisis.inputs.documents.cutting import detected_language
    from decisis.runtime.knowledge import knowledge_base
    from decisis.runtime.tenants import Tenants, load_tenants
    from stages.common.programs import Programs
    from stages.kb_enrich.day import days_of

    own = load_tenants()(tenant)
    tuned = replace(
        own.knowledge,
        top_k=limit or own.knowledge.top_k,
        threshold=own.knowledge.threshold if threshold is None else threshold,
    )
    language = language or detected_language(" ".join(text), "en")
    with _ports(rules or ()) as ports:
        ports.check_tenant(tenant)
        programs, day = Programs(ports.catalog, ports.tenants), as_of.date().isoformat() if as_of else None
        on, days = days_of(programs, tenant, program, own.timezone, day, datetime.now(UTC))
        query = Query(" ".join(text), tenant, language, on, program, days=days)
        base = knowledge_base(ports.catalog, Tenants(replace(own, knowledge=tuned)), ports.control)
        hits, ended = base.search(query), base.ended(query)
    if as_json:
        print_json([{"score": hit.score} | msgspec.structs.asdict(hit.passage) for hit in hits])
    elif hits:
        rows = (
            [f"{h.score:.2f}", h.passage.id, h.passage.citation, f"{h.passage.title}\n{h.passage.text}"] for h in hits
        )
        print_table(("score", "id", "citation", "passage"), rows)
    elif ended:
        print(plain(f"The best passage, {ended.id}, ended on {ended.end}, and none in force replaces it."))
    else:
        print(f"No passage in `{plain(language)}` reaches {tuned.threshold}. `--threshold 0` shows the nearest.")


@app.command("list")
def list_documents(
    tenant: Annotated[str | None, typer.Option(help="Only those that this tenant sees.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the documents that were added. The packs' own passages are not among them."""
    from decisis.runtime import knowledge

    with _control() as control:
        documents = knowledge.documents(control)
    _print([_summary(d) for d in documents if tenant is None or d.tenant in (None, tenant)], as_json)


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="As `kb list` shows it.")],
    tenant: Owner = None,
    reason: Reason = "",
    operator: Operator = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a document out of the knowledge base."""
    from decisis.runtime import knowledge

    with _control() as control:
        named = [document for document in knowledge.documents(control) if document.name == name]
        if not (found := [document for document in named if document.tenant == tenant]):
            others = " or ".join(f"--tenant {d.tenant}" if d.tenant else "no --tenant" for d in named)
            advice = f"Give {others}." if named else "`decisis kb list` shows the names."
            raise UsageError(f"There is no document {name} of {tenant or 'all tenants'}. {advice}")
        knowledge.store([Document(name, tenant, ())], control, lambda: _record("kb_remove", found, operator, reason))
    _print([_summary(found[0]) | {"removed": True}], as_json)


def _record(name: str, documents: list[Document], operator: str | None, reason: str) -> None:
    from decisis.operations import actions as operators
    from infra.settings import Settings
    from schemas.jsonio import dumps

    actions = []
    for document in documents:
        details = _summary(document) | {"hash": hash_of(dumps(document))}
        actions.append(operators.action(name, operator, reason=reason, tenant=document.tenant or "", details=details))
    operators.record(Settings.load(), actions)


def _check_owners(documents: list[Document], ports: "LocalPorts | ServicePorts") -> None:
    """A document that its tenant would never find is refused."""
    owners: dict[str, str] = {}
    for document in documents:
        if document.tenant is None:
            continue
        ports.check_tenant(document.tenant)
        ports.tenants.check(document.tenant, lambda: owners)
        owners[document.tenant] = f"{document.name} names"
        settings = ports.tenants(document.tenant)
        if other := next((p.program for p in document.passages if not settings.allows(p.program)), None):
            raise UsageError(
                f"{document.name} is about {other}, which is not among the `programs` of the tenant {document.tenant}. "
                "List it in the tenants file, or add the document with no program."
            )


def _note_unknown_programs(documents: list[Document]) -> None:
    """Not an error, since a pack may be published after its passages."""
    named = {(d.tenant or DEFAULT_TENANT, p.program) for d in documents for p in d.passages if p.program}
    if not named:
        return
    with suppress(Unavailable), _ports() as ports:
        for tenant, program in sorted(named):
            if program not in (live := ports.catalog.live(tenant)):
                note(f"There is no program {program} yet. The programs are: {', '.join(sorted(live))}.")


@contextmanager
def _ports(rules: Sequence[Path] = ()) -> "Iterator[LocalPorts | ServicePorts]":
    from decisis.runtime.wiring import LocalPorts, ServicePorts
    from infra.settings import Settings

    if rules or (settings := Settings.load()).kafka is None:
        yield LocalPorts(rules)
        return
    with closing(ServicePorts(settings)) as ports:
        yield ports


@contextmanager
def _control() -> "Iterator[ControlLog | None]":
    from infra.settings import Settings

    if (settings := Settings.load()).kafka is None:
        yield None
        return
    from infra.kafka.control import ControlLog

    with closing(ControlLog(settings)) as control:
        yield control


def _files(paths: list[Path], name: str | None) -> dict[str, Path]:
    """By document name: a file's own, or its path from the folder that was given, that folder included."""
    from decisis.inputs.documents.formats import READERS

    found: list[tuple[str, Path]] = []
    for path in paths:
        if not path.is_dir():
            found.append((path.name, path))
            continue
        inside = [file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file()]
        visible = [file for file in inside if not any(part.startswith(".") for part in file.parts)]
        if not (readable := [file for file in visible if file.suffix.lower() in READERS]):
            raise UsageError(f"{path} holds no file of the kinds {', '.join(READERS)}.")
        if skipped := len(visible) - len(readable):
            note(f"{path}: passed over {skipped} of its files, which are not {', '.join(READERS)}")
        found += [(f"{path.resolve().name}/{file.as_posix()}", path / file) for file in readable]
    if name and len(found) > 1:
        raise UsageError("--name names one document, so give one file.")
    files: dict[str, Path] = {}
    for own, path in found:
        if own in files and files[own].resolve() != path.resolve():
            raise UsageError(f"{files[own]} and {path} have the same name. Add each with a --name, or their folders.")
        files[name or own] = path
    return files


def _summary(document: Document) -> dict[str, object]:
    return {
        "name": document.name,
        "tenant": document.tenant,
        "passages": len(document.passages),
        "languages": sorted({passage.language for passage in document.passages}),
        "programs": sorted({passage.program for passage in document.passages if passage.program}),
    }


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
