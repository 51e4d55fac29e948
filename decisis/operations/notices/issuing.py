"""Issuing a stored decision's notices, and writing those of decisions that are made here with no services."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import date
from functools import cache, partial
from itertools import product

from decisis.operations import actions, reading
from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.selection import Selection, trail
from decisis.operations.local import Decided
from decisis.operations.notices.formats import FORMATS, Format, formatted
from decisis.operations.notices.screening import Screens
from decisis.runtime.tenants import load_tenants
from infra.clickhouse.store import decode_trace
from infra.local.errors import MissingSoftware
from infra.local.software import Say, quiet
from infra.settings import Settings
from rules.loader import load
from rules.native.periods import case_on
from rules.program import Program
from rules.replies.notices.composing import About, NoticeBook
from schemas.errors import UsageError
from schemas.evaluation import Case, Evaluation
from schemas.identity import DEFAULT_TENANT, trace_id
from schemas.jsonio import loads
from schemas.knowledge import language_of
from schemas.notices import NoticeRefused, WrittenNotice
from schemas.parsed import Identity
from schemas.tenant import TenantSettings
from schemas.trace import Trace
from stages.common.resolution import request_of

_NO_DECISION = "This answered a question, and only a decision has a notice."
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")


@dataclass(frozen=True)
class Wanted:
    """Which of a decision's notices, and how. By default all of them, in the request's language."""

    format: Format = "pdf"
    language: str | None = None
    kind: str | None = None
    person: str | None = None


ALL = Wanted()


@dataclass(frozen=True)
class Issued:
    trace_id: str
    notices: list[WrittenNotice]
    format: Format
    content: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


class Writer:
    """Writes notices under one rule set, for one tenant."""

    def __init__(self, program: Program, settings: TenantSettings) -> None:
        self._program, self._book = program, NoticeBook(program)
        self._letterhead, self._screens = settings.letterhead, Screens(settings, program)

    def notices(
        self, who: Identity, trace: Trace, wanted: Wanted = ALL, applied_in: str | None = None
    ) -> list[WrittenNotice]:
        """`applied_in` is the locale of the application that an amendment follows. Raises `NoticeRefused`."""
        if wanted.language is not None and language_of(wanted.language) not in self._book.languages:
            offered = ", ".join(self._book.languages)
            raise UsageError(f"The pack's notices are in {offered}, and not in {wanted.language}.")
        if trace.validated.case and trace.validated.case.assumed:
            raise NoticeRefused("It assumed facts that a source should give, and only a real decision has a notice.")
        if trace.evaluated.evaluation.access_denied:
            raise NoticeRefused("The caller had no access to this case, so nothing was decided.")
        language = language_of(wanted.language or _own_locale(trace) or applied_in or "en")
        about = About(who, trace, self._screens.of(trace), partial(_decide_day, self._program, trace))
        return self._book.write(about, self._letterhead, language, wanted.kind, wanted.person)


def issue(actor: Actor, settings: Settings, key: str, tenant: str | None, wanted: Wanted, say: Say = quiet) -> Issued:
    """The notices of the decision that `key` names, or of its last resolution. They are recorded before they return.

    Raises `NoticeRefused`.
    """
    tenant = tenant or actor.tenant
    authorize(actor, Permission.ISSUE_NOTICES, tenant)
    store = trail(settings)
    record = Selection(tenant=tenant, key=key).history(store)[-1]
    trace = decode_trace(record.body)
    if trace.validated.ruleset is None:
        raise NoticeRefused(_NO_DECISION)
    ruleset = trace.validated.ruleset["hash"]
    if (files := store.ruleset_files(ruleset)) is None:
        raise UsageError(f"The rule set {ruleset}, which decided {record.request_id!r}, is not in the store.")
    its_settings = load_tenants()(record.tenant)
    who = Identity(record.trace_id, request_id=record.request_id, subject_id=record.subject_id)
    lineage = trace.validated.lineage
    first = store.trace(trace_id(record.tenant, lineage.first_request_id)) if lineage else None
    notices = Writer(load(files), its_settings).notices(who, trace, wanted, _own_locale(first) if first else None)
    content = formatted(notices, wanted.format, its_settings.letterhead.fonts, say)
    issued = Issued(record.trace_id, notices, wanted.format, content)
    details = {
        "sha256": issued.sha256,
        "format": wanted.format,
        "language": notices[0].language,
        "kinds": [notice.kind for notice in notices],
        "letterhead": {name: value for name, value in asdict(its_settings.letterhead).items() if value},
    }
    about = {"trace_id": record.trace_id, "tenant": record.tenant, "program": record.program}
    actions.record(
        settings, [actions.action("notice", actor, details=details, **about), reading.action("notice", actor, record)]
    )
    return issued


class Drafter:
    """For decisions that are made here, with no services. Nothing is recorded."""

    def __init__(self, actor: Actor, say: Say = quiet) -> None:
        self._actor, self._say, self._tenants = actor, say, load_tenants()
        self._writer = cache(lambda program, tenant: Writer(program, self._tenants(tenant)))
        self._locales: dict[tuple[str, str], str] = {}
        self._no_typesetter = ""

    def files(self, decided: Decided) -> Iterator[tuple[str, bytes]]:
        """Each notice in each format, with its file's name. A rejection has none. Raises `NoticeRefused`."""
        result, trace, program = decided
        if trace is None:
            return
        authorize(self._actor, Permission.ISSUE_NOTICES, result["tenant"])
        if program is None:
            raise NoticeRefused(_NO_DECISION)
        who = Identity(result["trace_id"], "", result["request_id"], result["tenant"], "", result["subject_id"] or "")
        lineage = trace.validated.lineage
        if lineage is None and (locale := _own_locale(trace)):
            self._locales[who.tenant, who.request_id] = locale
        applied_in = self._locales.get((who.tenant, lineage.first_request_id)) if lineage else None
        notices = self._writer(program, who.tenant).notices(who, trace, ALL, applied_in)
        fonts = self._tenants(who.tenant).letterhead.fonts
        for form, notice in product(FORMATS, notices):
            if form == "pdf" and self._no_typesetter:
                raise NoticeRefused(self._no_typesetter)
            try:
                yield f"{_file_name(who, notice)}.{form}", formatted([notice], form, fonts, self._say)
            except MissingSoftware as error:
                self._no_typesetter = "Typst could not be downloaded."
                raise NoticeRefused(str(error)) from None


def _own_locale(trace: Trace) -> str | None:
    """The one that the request gave. A resolution repeats its request's, and says `en` where that gave none."""
    locale = request_of(trace)[1].locale
    is_given = trace.review is None and loads(trace.input.lstrip("\ufeff")).get("locale")
    return locale if is_given or locale != "en" else None


def _decide_day(program: Program, trace: Trace, case: Case, day: date) -> tuple[Case, Evaluation]:
    """With the answers that the decision recorded. No review stops it, since the decision is past them all."""
    answers = trace.validated.inherited + trace.evaluated.answers
    month = case_on(program, case, day, answers, "approve")
    evaluation = program.evaluate(month, answers, "approve")
    if not isinstance(evaluation, Evaluation):
        raise NoticeRefused(f"The budget of {day:%Y-%m} needs an answer of an outside source.")
    return month, evaluation


def _file_name(who: Identity, notice: WrittenNotice) -> str:
    """An id is the caller's text, so one that is not plain is shortened, and told from others by its hash."""
    tenant = [] if who.tenant == DEFAULT_TENANT else [who.tenant]
    person = [notice.person] if notice.person else []
    return ".".join([*map(_safe, (*tenant, who.request_id)), notice.kind, *map(_safe, person)])


def _safe(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name):
        return name
    kept = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40]
    return f"{kept}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"
