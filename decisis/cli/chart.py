"""A bar chart for the terminal."""

from collections.abc import Sequence
from decimal import Decimal

from decisis.cli.output import plain

_EIGHTHS = " ▏▎▍▌▋▊▉"


def bars(rows: Sequence[tuple[str, Decimal | int | None, str]], width: int = 40) -> list[str]:
    """A line for each label, size and note. The largest size fills `width`, and any that is not zero shows."""
    largest = max((abs(Decimal(size or 0)) for _, size, _ in rows), default=Decimal(0))
    labels = [plain(label) for label, _, _ in rows]
    room = max(map(len, labels), default=0)
    lines = []
    for label, (_, size, note) in zip(labels, rows, strict=True):
        whole, part = divmod(max(int(abs(Decimal(size)) * width * 8 / largest), 1) if size else 0, 8)
        bar = ("█" * whole + _EIGHTHS[part]).rstrip()
        lines.append(f"{label:>{room}} │{bar:<{width if largest else 0}} {plain(note)}".rstrip())
    return lines
