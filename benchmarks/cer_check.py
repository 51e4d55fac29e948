"""Shows that `rules check` on Cúram rule sets takes time linear in the number of files.

    python -m benchmarks.cer_check [--json]

Each generated rule set extends a shared base class and reads the one before it, so that a gap in the first blocks
attributes in all the others. Exit 1 if a file costs over 1.5 times as much among 500 as among 125.
"""

import gc
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from decisis.cli.output import print_json, print_table
from rules import loader
from tests.support import curam as cer

SIZES = (125, 250, 500)
ATTRIBUTES = 24
ROUNDS = 3
MOST_GROWTH = 1.5

SERIES = cer.timeline_of(cer.NUMBER)


def rule_set(number: int) -> str:
    earlier = cer.ref("step0", cer.create("Case", ruleset=f"Set{number - 1}")) if number else cer.call("gov.Db.first")
    sources = {
        0: earlier,
        6: cer.call(f"gov.Db.lookUp{number % 133}", cer.THIS, returns=SERIES),
        12: cer.x("rate", table=f"Table{number % 20}", row="a", column="b"),
        18: cer.ref("income"),
    }
    attributes = [cer.attribute("total", cer.ref("step23"), SERIES)]
    for at in range(ATTRIBUTES):
        before = cer.then(cer.ref(f"step{at - 1}"))
        others = cer.x("sum", cer.each(cer.readall("Base", "Shared"), cer.then(cer.ref("total", cer.CURRENT))))
        rule = cer.choose((cer.compare(before, ">", at), cer.calc(before, "/", 3, 2, "half_up")), otherwise=others)
        label = cer.x("Label", name=f"Step {at}")
        attributes.append(cer.attribute(f"step{at}", sources.get(at, cer.over_time(rule)), SERIES, [label]))
    return str(cer.ruleset(f"Set{number}", cer.cls("Case", *attributes, extends="Base", extendsRuleSet="Shared")))


def generate(folder: Path, files: int) -> None:
    base = cer.cls("Base", cer.given("income", SERIES), cer.attribute("total", cer.ABSTRACT, SERIES), abstract="true")
    (folder / "Shared.xml").write_text(cer.ruleset("Shared", base))
    for number in range(files - 1):
        (folder / f"Set{number}.xml").write_text(rule_set(number))


def measure(files: int) -> dict[str, Any]:
    """The least processor time of several rounds, from reading the folder to the finished report."""
    with TemporaryDirectory() as folder:
        generate(Path(folder), files)
        times = []
        for _ in range(ROUNDS):
            gc.collect()
            start = time.process_time()
            report = loader.check(loader.read_pack(folder))
            times.append(time.process_time() - start)
    assert report.migration is not None and not report.errors, report.errors[:3]
    counts = {row["what"]: row["count"] for row in report.migration["summary"]}
    assert counts["rule sets"] == files
    return {
        "files": files,
        "attributes": counts["attributes"],
        "gaps": len(report.migration["missing"]),
        "seconds": round(min(times), 2),
        "ms_per_file": round(1000 * min(times) / files, 2),
    }


def main() -> int:
    rows = [measure(files) for files in SIZES]
    growth = round(rows[-1]["ms_per_file"] / rows[0]["ms_per_file"], 2)
    if "--json" in sys.argv:
        print_json({"runs": rows, "growth": growth})
    else:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        print(f"A file costs {growth} times as much among {SIZES[-1]} as among {SIZES[0]} (limit {MOST_GROWTH}).")
    return int(growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
