"""How commands print: tables for people, JSON for programs, and progress on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from schemas.jsonio import dumps

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code not in (9, 10)}


def plain(value: object) -> str:
    """Users' text as text: it cannot move the cursor or restyle the terminal."""
    return "" if value is None else str(value).translate(_CONTROLS)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup in what it prints, and does not fold lines to 80 columns when piped."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    return Console(file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 200)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(dumps(value) + b"\n")


def note(message: str) -> None:
    print(plain(message), file=sys.stderr)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> "Table":
    from rich import box
    from rich.table import Column, Table

    headers = (Column(plain(name), overflow="fold") for name in columns)
    result = Table(*headers, title=title, title_justify="left", box=box.SIMPLE_HEAD)
    for row in rows:
        result.add_row(*map(plain, row))
    return result


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    console().print(table(columns, rows, title))


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. Nothing is drawn unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.advance(task, done)
