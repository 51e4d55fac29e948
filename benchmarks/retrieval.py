"""How well the knowledge base finds passages. Run: python -m benchmarks.retrieval

Needs the `bench` extra. The FAQ and the regulation are read from ../shared/corpus, or from `--corpus`.
The questions in retrieval_questions.toml, and the passages marked right for them, are model-labelled.
"""

import argparse
import json
import statistics
import time
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import bm25s
import msgspec
import Stemmer

from decisis.cli.output import print_table
from decisis.inputs.documents.cutting import read_documents
from decisis.runtime.knowledge.minilm import MiniLM
from decisis.runtime.tenants import Tenants
from rules.loader import SHIPPED, read_pack
from rules.replies import passages as pack_passages
from schemas.knowledge import Hit, Passage, Query
from schemas.tenant import KnowledgeSettings, TenantSettings
from stages.common.knowledge import KnowledgeBase

HERE = Path(__file__).parent
DAY = date(2026, 11, 2)
QUESTIONS = tomllib.loads((HERE / "retrieval_questions.toml").read_text(encoding="utf-8"))

PLACEHOLDERS = ("undefined", "Test")

Search = Callable[[str], Sequence[Hit]]


class NoPacks:
    def live(self, tenant):
        return {}


def ours(passages: list[Passage], language: str, embed: MiniLM | None = None, **changes: float) -> Search:
    settings = replace(KnowledgeSettings(cache_size=0, embeddings=embed is not None), **changes)
    base = KnowledgeBase(NoPacks(), Tenants(TenantSettings(settings)), lambda: passages, embed)
    base.search(Query("warm", "default", language, DAY))
    return lambda text: base.search(Query(text, "default", language, DAY))


def plain_bm25s(passages: list[Passage], language: str) -> Search:
    def tokens(texts):
        return bm25s.tokenize(texts, stopwords=language, stemmer=stemmer, return_ids=False, show_progress=False)

    def search(text):
        scores = index.get_scores(words) if (words := tokens([text])[0]) else None
        best = () if scores is None else (-scores).argsort(kind="stable")[:3]
        return [Hit(passages[number], float(scores[number])) for number in best if scores[number] > 0]

    stemmer, index = Stemmer.Stemmer(language), bm25s.BM25()
    index.index(tokens([" ".join([p.title, *p.questions, p.text]) for p in passages]), show_progress=False)
    return search


def contenders(passages: list[Passage], language: str, embed: MiniLM | None) -> dict[str, Search]:
    found = {
        "bm25s": plain_bm25s(passages, language),
        "Decisis, no threshold": ours(passages, language, threshold=0),
        "Decisis": ours(passages, language),
    }
    if embed and language == "en":
        found["Decisis with MiniLM"] = ours(passages, language, embed)
    return found


def measure(name, language, passages, cases, embed, show) -> list[list[object]]:
    """`cases` pairs each question with a test of whether a passage answers it."""
    rows = []
    off_topic = QUESTIONS["off_topic"][language]
    for label, search in contenders(passages, language, embed).items():
        first = top = hit = 0
        costs = []
        for question, right in cases:
            start = time.thread_time()
            hits = search(question)
            costs.append(time.thread_time() - start)
            marks = [right(found.passage) for found in hits]
            first, top, hit = first + any(marks[:1]), top + any(marks), hit + bool(hits)
            if show and label == "Decisis" and name != "FAQ" and not any(marks[:1]):
                print(question, "->", [(found.passage.id, found.passage.title, found.score) for found in hits])
        strays = [question for question in off_topic if search(question)]
        if show and label == "Decisis":
            print(f"{name}, off-topic hits:", [(q, search(q)[0].score) for q in strays])
        shares = (f"{count / len(cases):.2f}" for count in (first, top, hit))
        cost = round(statistics.median(costs) * 1e6)
        rows.append([name, language, len(cases), label, *shares, f"{len(strays)} of {len(off_topic)}", cost])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=HERE.parents[1] / "shared" / "corpus")
    parser.add_argument("--embeddings", action="store_true", help="also measure MiniLM")
    parser.add_argument("--misses", action="store_true", help="print the questions whose first hit is wrong")
    parser.add_argument("--real", action="store_true", help="leave out FAQ records that are only placeholders")
    options = parser.parse_args()
    embed = MiniLM() if options.embeddings else None
    rows = []
    for language in ("en", "es"):
        packs = [pack for pack in sorted(SHIPPED.iterdir()) if pack.is_dir()]
        shipped = [p for pack in packs for p in pack_passages.read(read_pack(pack), pack.name, language)]
        cases = [
            (question, lambda passage, ids=ids: passage.id.startswith(tuple(ids.split())))
            for question, ids in QUESTIONS["packs"][language].items()
        ]
        # No rules are loaded here, so the figures stay as placeholders.
        current = [msgspec.structs.replace(p, figures=()) for p in shipped if p.in_force(DAY) and not p.refers]
        rows += measure("packs", language, pack_passages.each_once(current, None), cases, embed, options.misses)
    if options.corpus.is_dir():
        lines = (options.corpus / "healthcare_gov_2013_questions.jsonl").read_text(encoding="utf-8").splitlines()
        for language in ("en", "es"):
            # The title is the question, so it is kept out of the index.
            faq = [record for record in map(json.loads, lines) if record["lang"] == language]
            if options.real:
                faq = [record for record in faq if record["title"] not in PLACEHOLDERS]
            passages = [Passage(record["id"], "", record["text"], language=language) for record in faq]
            cases = [(record["title"], lambda passage, wanted=record["id"]: passage.id == wanted) for record in faq]
            rows += measure("FAQ", language, passages, cases, embed, options.misses)
        (regulation,), _ = read_documents(options.corpus / "7cfr273.jsonl", "7cfr273", {})
        cases = [
            (question, lambda passage, phrases=phrases: any(phrase in passage.text.lower() for phrase in phrases))
            for question, phrases in QUESTIONS["regulation"].items()
        ]
        rows += measure("7 CFR 273", "en", list(regulation.passages), cases, embed, options.misses)
    else:
        print(f"{options.corpus} is absent, so the FAQ and the regulation are not measured.")
    columns = ("corpus", "language", "questions", "search", "top 1", "top 3", "any hit", "off-topic hits", "CPU us")
    print_table(columns, rows)


if __name__ == "__main__":
    main()
