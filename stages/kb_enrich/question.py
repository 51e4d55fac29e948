"""The reply to an open question: the best passage, quoted and cited, or a fixed reply. A model may do better."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

from msgspec.structs import replace

from rules.replies.templates import figures, phrases
from schemas.dialogue import FallbackReason
from schemas.enriched import Enriched
from schemas.envelope import Envelope
from schemas.knowledge import Hit, Passage, Query, language_of
from schemas.model import Model
from schemas.tenant import TenantSettings
from stages.kb_enrich import quoting, words
from stages.kb_enrich.authors import credited
from stages.kb_enrich.day import days_of
from stages.kb_enrich.interruption import Interruption, earlier_questions, last_reply
from stages.kb_enrich.library import Library
from stages.kb_enrich.work import Fallback, Work, await_index, fixed_reply
from stages.ports import Knowledge

CLOSE = 0.9
RIVAL = 0.8
"""Of the best hit's score, from which another program's passage is worth a mention."""
MOST_SEARCHES = 12
SEARCH_CHARS = 2000
"""Of a question or an earlier turn. The dialogue route accepts no longer a message."""
MOST_PROGRAMS = 6
"""A guided flow offers no more choices than this."""


class _Ended(Exception):
    def __init__(self, passage: Passage) -> None:
        self.passage = passage


class Question:
    def __init__(
        self,
        envelope: Envelope,
        tenant: TenantSettings,
        library: Library,
        knowledge: Knowledge,
        model: Model | None,
    ) -> None:
        assert envelope.identity and envelope.parsed
        settings, self._zone = tenant.dialogue, tenant.timezone
        self.envelope, self.settings, self.library, self.knowledge = envelope, settings, library, knowledge
        self.parsed = parsed = envelope.parsed
        self.tenant, self.program = envelope.identity.tenant, envelope.identity.program or None
        self.text = (parsed.question or "")[:SEARCH_CHARS]
        self.language = language_of(parsed.locale)
        self.history = parsed.history[-settings.history_turns :] if settings.history_turns else []
        earlier = (asked[:SEARCH_CHARS] for asked in earlier_questions(self.history, parsed.question))
        self.earlier = [asked for asked in earlier if not words.wish(asked)]
        self.interruption = Interruption(parsed, self.language) if parsed.interrupted else None
        self._model = model if settings.answer else None
        self._phrases = phrases(self.language)

    @cached_property
    def answering(self) -> list[str]:
        return self.library.programs.answering(self.tenant, self.program)

    @cached_property
    def _days(self) -> tuple[date, tuple[tuple[str, date], ...]]:
        now = self.envelope.origin.received_at
        return days_of(self.library.programs, self.tenant, self.program, self._zone, self.parsed.as_of, now)

    def answer(self) -> Envelope:
        await_index(self.envelope, self.knowledge, self._query(self.text))
        work = Work(self.envelope, self.settings)
        wish = words.wish(self.text)
        intent = "question"
        hits: list[Hit] = []
        ended = None
        try:
            if wish in ("greeting", "thanks", "acknowledged"):
                intent, reply = "small_talk", Enriched(self._phrases[wish].head, kb_tool_called=False)
            elif wish and self.interruption:
                intent, reply = "resume", self._resumed(self.interruption, work)
            else:
                intent, hits = self._find(work, wish is not None)
                reply = self._quoted(hits, skip_said=wish == "resume")
                if intent == "question" and hits and self.interruption is None:
                    reply = self._with_other_program(reply, hits)
        except _Ended as found:
            ended, reply = found.passage, self._no_longer(found.passage)
        except Fallback as fallback:
            reply = fixed_reply(fallback.reason, self.parsed.locale, self.settings)
        withheld = self.interruption.withheld if self.interruption else 0
        alone, reply = reply, self._with_owed(reply) if intent != "resume" else reply
        if self._model and not (wish or ended) and alone.fallback_reason_code in (None, FallbackReason.KB_NO_HIT):
            from stages.kb_enrich.agent import Agent

            reply = Agent(self, self._model, work).improve(reply, hits, reply.text[len(alone.text) :].strip())
        reply = replace(reply, intent=intent, interrupt_consumed=self.interruption is not None, withheld=withheld)
        # Only a cut-off reply or a model's estimate brings in a pack's own words, and so needs it compiled.
        names = self.library.programs.deciding(self.tenant) if self.interruption else ()
        live = self.library.catalog.live(self.tenant)
        packs = [live[name] for name in names or (self.answering if reply.mode == "agent" else ())]
        reply = credited(reply, packs, work.passages)
        source, query = hits[0].passage if hits else ended, self._query("")
        day = query.day_of(source) if source else query.on
        return replace(self.envelope, enriched=work.recorded(replace(reply, as_of=day.isoformat())))

    def search(self, work: Work, text: str, program: str | None = None) -> Sequence[Hit]:
        return work.search(self.knowledge, self._query(text, program))

    def _query(self, text: str, program: str | None = None) -> Query:
        on, days = self._days
        return Query(text, self.tenant, self.language, on, self.program or program, days=days)

    def _answers(self, work: Work, text: str, program: str | None = None) -> list[Hit]:
        """Raises `_Ended`, so that no wider search puts another group's rule in the place of one that has ended."""
        hits = self.search(work, text, program)
        if not hits and (ended := self.knowledge.ended(self._query(text, program))):
            raise _Ended(ended)
        return list(hits)

    def statement(self, passage: Passage) -> str | None:
        """The passage with its source, less what the user cut off; `None` if that is all of it."""
        text = quoting.excerpt(passage, self.settings.passage_chars, self.text)
        if self.interruption:
            text = self.interruption.fresh(text)
        return quoting.sourced(text, passage, self._phrases) if text else None

    def _find(self, work: Work, only_a_wish: bool) -> tuple[str, list[Hit]]:
        """A follow-up is searched within the program that the talk was about, and with the last question's words."""
        if not self.earlier or not (only_a_wish or words.leans_back(self.text, self.language)):
            return "question", self._answers(work, self.text)
        if only_a_wish or not (asked := words.terms(self.text, self.language)):
            return "follow_up", self._answers(work, self.earlier[-1])
        context = self.search(work, self.earlier[-1])
        subject = context[0].passage if context else self.knowledge.ended(self._query(self.earlier[-1]))
        program = subject.program if subject else None
        for earlier in self.earlier[-2::-1][:2]:
            if program is None and (older := self.search(work, earlier)):
                program = older[0].passage.program
        names = self._program_names()
        if (named := [name for name, terms in names.items() if terms <= asked]) and program not in named:
            program = max(named, key=lambda name: len(names[name]))

        def is_about_it(hit: Hit) -> bool:
            passage = hit.passage
            return bool(asked & words.terms(" ".join((passage.title, passage.text, *passage.questions)), self.language))

        both = f"{self.text} {self.earlier[-1]}"
        if not asked.difference(*names.values()):  # "What about Medicaid?" is the last question, of another program
            again = [*filter(is_about_it, self._answers(work, both, program))]
            return "follow_up", again or self._answers(work, self.text, program)
        joined = [*filter(is_about_it, self.search(work, both, program))]
        own = self._answers(work, self.text, program) or (self._answers(work, self.text) if program else [])
        # Of passages that answer the new words about equally well, the last question chooses.
        close = {hit.passage.id for hit in own if hit.score >= CLOSE * own[0].score}
        close -= {hit.passage.id for hit in context[:1]}
        ranked = [*(hit for hit in joined if hit.passage.id in close), *own, *joined]
        return "follow_up", list({hit.passage.id: hit for hit in ranked}.values())

    def _program_names(self) -> dict[str, frozenset[str]]:
        return words.analyser(self.language).program_names(self.library.programs.answering(self.tenant, None))

    def _title(self, program: str) -> str:
        return self.library.programs.outline(self.tenant, program).title(self.language)

    def _with_other_program(self, reply: Enriched, hits: Sequence[Hit]) -> Enriched:
        """A question that names no program, and that two answer about as well, was perhaps asked of the other."""
        best, live = hits[0], self.answering
        rivals = (hit.passage.program for hit in hits if hit.score >= RIVAL * best.score)
        other = next((name for name in rivals if name and name in live and name != best.passage.program), None)
        asked = words.terms(self.text, self.language)
        if not (other and best.passage.program) or any(name <= asked for name in self._program_names().values()):
            return reply
        offer = self._phrases["other_program"].fill({"program": self._title(other)})
        return replace(reply, text=f"{reply.text} {offer}", mode="micro_flow")

    def _quoted(self, hits: Sequence[Hit], *, skip_said: bool) -> Enriched:
        if not hits:
            return self._unanswered()
        said = last_reply(self.history) if skip_said else ""
        fresh = (hit.passage for hit in hits if quoting.running(hit.passage)[:80] not in said)
        passage = next(fresh, hits[0].passage)
        if (text := self.statement(passage)) is None:
            return Enriched(self._phrases["nothing_new"].head, kb_hit=True)
        return Enriched(text, citations=[quoting.citation(passage)], kb_hit=True)

    def _no_longer(self, passage: Passage) -> Enriched:
        last_day = figures.day(str(passage.end), self._phrases)
        text = self._phrases["ended"].fill({"title": passage.title, "date": last_day})
        return Enriched(text, fallback_reason_code=FallbackReason.KB_NO_HIT)

    def _unanswered(self) -> Enriched:
        reply = fixed_reply(FallbackReason.KB_NO_HIT, self.parsed.locale, self.settings)
        if self.program or self.language in self.settings.no_answer:
            return reply
        titles = sorted(map(self._title, self.answering))
        if not 1 < len(titles) <= MOST_PROGRAMS:
            return reply
        choice = self._phrases["which_program"].fill({"programs": "; ".join(titles)})
        return replace(reply, text=f"{reply.text} {choice}", mode="micro_flow")

    def _resumed(self, interruption: Interruption, work: Work) -> Enriched:
        """The user asked for what was cut off. Sentences of passages are recognised by finding the passages again."""
        passages: dict[str, Passage] = {}
        books, failure = self.library.live(self.tenant, self.language), None
        try:
            for text in (*self.earlier[-1:], *interruption.unrecognised(books)[:MOST_SEARCHES]):
                if not any(text in quoting.running(passage) for passage in passages.values()):
                    passages |= {hit.passage.id: hit.passage for hit in self.search(work, text[:SEARCH_CHARS])}
        except Fallback as fallback:
            failure = fallback.reason
        quoted = {name: quoting.sourced(quoting.running(p), p, self._phrases) for name, p in passages.items()}
        said, required = interruption.owed(books, quoted.values())
        if not said:
            return fixed_reply(failure or FallbackReason.KB_NO_HIT, self.parsed.locale, self.settings)
        used = [p for p in passages.values() if any(sentence in quoting.running(p) for sentence in said)]
        return Enriched(
            " ".join(said),
            required=required,
            citations=list(map(quoting.citation, used)),
            kb_hit=bool(used),
            kb_tool_called=False,
            fallback_reason_code=failure,
        )

    def _with_owed(self, reply: Enriched) -> Enriched:
        """A verdict or a notice that was cut off is said after the answer, whatever became of the answer."""
        if self.interruption is None:
            return reply
        said, required = self.interruption.owed(self.library.live(self.tenant, self.language))
        if not said:
            return reply
        carried = " ".join(said)
        return replace(reply, text=f"{reply.text} {carried}", required=[carried] if required else [])
