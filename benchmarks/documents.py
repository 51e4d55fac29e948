"""How the CPU of `kb add` grows when a document of one repeated piece becomes eight times as long."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

from decisis.inputs.documents.cutting import read_documents
from schemas.errors import UsageError
from tests.support.markup import OPENINGS, PIECES

SIZES = (5_000, 40_000)


def seconds(path: Path, text: str) -> float:
    path.write_text(text, "utf-8")
    started = time.process_time()
    with suppress(UsageError):
        read_documents(path, "a", {})
    return time.process_time() - started


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, openings in OPENINGS.items():
            for opening, piece in ((opening, piece) for opening in openings for piece in PIECES):
                texts = (f"{opening}{piece * (size // len(piece))}x" for size in SIZES)
                small, large = (seconds(Path(folder, f"a.{kind}"), text) for text in texts)
                rows.append((large / max(small, 0.005), large, kind, opening, piece))  # less is noise
    ratios = sorted(row[0] for row in rows)
    print(f"{len(rows)} documents. Growth: median {ratios[len(ratios) // 2]:.1f}, most {ratios[-1]:.1f}; 8 is in step.")
    for ratio, large, kind, opening, piece in sorted(rows, reverse=True)[:12]:
        print(f"{ratio:5.1f} {large:6.2f} s  {kind:4} {opening[:20]!a} then {piece!a}")


if __name__ == "__main__":
    main()
