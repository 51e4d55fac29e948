"""How open questions are answered, through all six stages and with no model. Run: python -m benchmarks.answers

Each file in benchmarks/questions is a set. A reply is *right* if it holds the question's pattern or, where the pattern
is empty, if it quotes no passage. It is *wrong* if it quotes a passage and is not right, and otherwise *unanswered*.
"""

import argparse
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from decisis.cli.output import print_table
from decisis.inputs.documents.cutting import read_documents
from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from schemas.jsonio import dumps
from schemas.knowledge import Passage
from stages.common.knowledge import KnowledgeBase

SETS = Path(__file__).parent / "questions"
DAY = "2026-03-10"


def judged(name: str) -> Iterator[tuple[str, str, str, str]]:
    """For each question of a set: its language, its verdict, itself and the reply. No request states a locale."""
    questions = tomllib.loads((SETS / f"{name}.toml").read_text(encoding="utf-8"))
    ports, tenant = LocalPorts(), "default"
    passages: tuple[Passage, ...] = ()
    if document := questions.pop("document", None):
        (read,), _ = read_documents(SETS / document, document, {})
        passages, tenant = read.passages, name
    ports.knowledge = KnowledgeBase(ports.catalog, ports.tenants, lambda: passages)
    pipeline = InProcess(ports)
    for language, patterns in questions.items():
        for number, (question, pattern) in enumerate(patterns.items()):
            request = {"request_id": f"{language}-{number}", "tenant": tenant, "as_of": DAY, "question": question}
            (decision,) = pipeline.results([dumps(request)])
            reply = "".join(segment["text"] for segment in decision["segments"])
            quotes = bool(decision["citations"])
            is_right = quotes and re.search(pattern, reply) if pattern else not quotes
            yield language, "right" if is_right else "wrong" if quotes else "unanswered", question, reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=sorted(path.stem for path in SETS.glob("*.toml")))
    parser.add_argument("--misses", action="store_true", help="print each reply that is not right")
    options = parser.parse_args()
    rows = []
    for name in options.sets:
        counts: dict[str, Counter[str]] = {}
        for language, verdict, question, reply in judged(name):
            counts.setdefault(language, Counter())[verdict] += 1
            if options.misses and verdict != "right":
                print(f"{verdict}: {question} -> {reply[:120]}")
        rows += [[name, code, n.total(), n["right"], n["unanswered"], n["wrong"]] for code, n in counts.items()]
    print_table(("set", "language", "questions", "right", "unanswered", "wrong"), rows)


if __name__ == "__main__":
    main()
