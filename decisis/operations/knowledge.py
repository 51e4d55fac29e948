"""Adding, finding and removing the documents that replies cite. With no services, they are kept on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from decisis.inputs.documents.cutting import read_documents
from decisis.inputs.documents.formats import READERS
from decisis.operations import Progress
from decisis.operations.access import Actor, Permission, authorize, may
from decisis.runtime import knowledge
from decisis.runtime.tenants import Tenants
from decisis.runtime.wiring import LocalPorts, ServicePorts
from infra.local.software import Say
from infra.settings import Settings
from schemas.errors import Unavailable, UsageError
from schemas.identity import DEFAULT_TENANT, hash_of
from schemas.jsonio import dumps
from schemas.knowledge import Document, Hit, Passage, Query, language_of
from stages.common.language import locale_of
from stages.common.programs import Programs
from stages.kb_enrich.day import days_of

Summary = dict[str, object]


@dataclass(frozen=True)
class Search:
    text: str
    tenant: str
    program: str | None
    language: str | None
    as_of: str | None
    limit: int | None
    threshold: float | None


def read(paths: list[Path], name: str | None, given: Mapping[str, str], progress: Progress, say: Say) -> list[Document]:
    """What to `add`, from files and folders. `given` holds what is said of them all, such as their tenant."""
    if blank := [key for key, value in given.items() if not value.strip()]:
        raise UsageError(f"--{blank[0]} is blank. Give it a value, or leave it out.")
    files = _files(paths, name, say)
    found: list[Document] = []
    with progress("Reading", len(files)) as advance:
        for document_name, path in files.items():
            documents, ignored = read_documents(path, document_name, given)
            found += documents
            if ignored:
                say(f"{path}: ignored the keys {', '.join(sorted(ignored))}")
            advance(1)
    return found


def add(actor: Actor, settings: Settings, new: list[Document], reason: str, dry_run: bool, say: Say) -> list[Summary]:
    for document in new:
        authorize(actor, Permission.CHANGE_RULES, document.tenant)
    with _ports(settings) as ports:
        _check_owners(new, ports)
        known = {(document.name, document.tenant) for document in knowledge.documents(ports.control)}
        if not dry_run:
            knowledge.store(new, ports.control, lambda: _record(actor, settings, "kb_add", new, reason))
        named = {(d.tenant or DEFAULT_TENANT, p.program) for d in new for p in d.passages if p.program}
        with suppress(Unavailable):
            for tenant, program in sorted(named):
                if program not in (live := ports.catalog.live(tenant)):  # no error: its pack may be published later
                    say(f"There is no program {program} yet. The programs are: {', '.join(sorted(live))}.")
    return [_summary(d) | {"replaces": (d.name, d.tenant) in known} for d in new]


def search(
    actor: Actor, settings: Settings, asked: Search, rules: Sequence[Path]
) -> tuple[Sequence[Hit], Passage | None, str, float]:
    """The hits; the best passage, if it has ended or only refers; and the language and the threshold that were used."""
    authorize(actor, Permission.READ_RULES, asked.tenant)
    with _ports(settings, rules) as ports:
        ports.check_tenant(asked.tenant)
        own, programs = ports.tenants(asked.tenant), Programs(ports.catalog, ports.tenants)
        language = asked.language or language_of(locale_of([asked.text], own.locale))
        threshold = own.knowledge.threshold if asked.threshold is None else asked.threshold
        tuned = replace(own.knowledge, top_k=asked.limit or own.knowledge.top_k, threshold=threshold)
        on, days = days_of(programs, asked.tenant, asked.program, own.timezone, asked.as_of, datetime.now(UTC))
        query = Query(asked.text, asked.tenant, language, on, asked.program, days=days)
        base = knowledge.knowledge_base(ports.catalog, Tenants(replace(own, knowledge=tuned)), ports.control)
        return base.search(query), base.why_none(query), language, threshold


def list_documents(actor: Actor, settings: Settings, tenant: str | None) -> list[Summary]:
    """Those that the tenant sees, or all."""
    authorize(actor, Permission.READ_RULES, tenant)
    with _ports(settings) as ports:
        return [_summary(d) for d in knowledge.documents(ports.control) if tenant is None or d.tenant in (None, tenant)]


def remove(actor: Actor, settings: Settings, name: str, tenant: str | None, reason: str) -> Summary:
    authorize(actor, Permission.CHANGE_RULES, tenant)
    with _ports(settings) as ports:
        named = [d for d in knowledge.documents(ports.control) if d.name == name]
        if not (found := [document for document in named if document.tenant == tenant]):
            others = [
                f"--tenant {d.tenant}" if d.tenant else "no --tenant"
                for d in named
                if may(actor, Permission.CHANGE_RULES, d.tenant)
            ]
            advice = f"Give {' or '.join(others)}." if others else "`decisis kb list` shows the names."
            raise UsageError(f"There is no document {name} of {tenant or 'all tenants'}. {advice}")
        empty = Document(name, tenant, ())
        knowledge.store([empty], ports.control, lambda: _record(actor, settings, "kb_remove", found, reason))
    return _summary(found[0]) | {"removed": True}


def _record(actor: Actor, settings: Settings, name: str, documents: list[Document], reason: str) -> None:
    from decisis.operations.actions import action, record

    about = [(d.tenant or "", _summary(d) | {"hash": hash_of(dumps(d))}) for d in documents]
    record(settings, [action(name, actor, reason=reason, tenant=tenant, details=details) for tenant, details in about])


def _check_owners(documents: list[Document], ports: LocalPorts | ServicePorts) -> None:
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


@contextmanager
def _ports(settings: Settings, rules: Sequence[Path] = ()) -> Iterator[LocalPorts | ServicePorts]:
    if rules or settings.kafka is None:
        yield LocalPorts(rules)
    else:
        with closing(ServicePorts(settings)) as ports:
            yield ports


def _files(paths: list[Path], name: str | None, say: Say) -> dict[str, Path]:
    """By document name: a file's own, or its path from the folder that was given, that folder included."""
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
            say(f"{path}: passed over {skipped} of its files, which are not {', '.join(READERS)}")
        found += [(f"{path.resolve().name}/{file.as_posix()}", path / file) for file in readable]
    if name and len(found) > 1:
        raise UsageError("--name names one document, so give one file.")
    files: dict[str, Path] = {}
    for own, path in found:
        if own in files and files[own].resolve() != path.resolve():
            raise UsageError(f"{files[own]} and {path} have the same name. Add each with a --name, or their folders.")
        files[name or own] = path
    return files


def _summary(document: Document) -> Summary:
    return {
        "name": document.name,
        "tenant": document.tenant,
        "passages": len(document.passages),
        "languages": sorted({passage.language for passage in document.passages}),
        "programs": sorted({passage.program for passage in document.passages if passage.program}),
    }
