"""How commands print: tables for people, JSON for programs, and progress on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from decisis.cli.escaping import escaped
from schemas.jsonio import dumps

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table


def plain(value: object) -> str:
    """Users' text as text: it cannot move the cursor or restyle the terminal."""
    return "" if value is None else escaped(str(value))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def console(*, stderr: bool = False) -> "Console":
    """A console that obeys no markup or control character in its text, and does not fold piped lines to 80 columns."""
    from rich.console import Console
    from rich.segment import Segment

    class Escaping(Console):
        def render(self, *arguments: Any, **options: Any) -> Iterator[Segment]:
            for segment in super().render(*arguments, **options):
                yield segment if segment.control else Segment(escaped(segment.text), segment.style)

    stream = sys.stderr if stderr else sys.stdout
    return Escaping(file=stream, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 200)


def json_bytes(value: Any) -> bytes:
    return escaped(dumps(value).decode()).encode()


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(json_bytes(value) + b"\n")


def exact_stdout() -> TextIO:
    """For an export, which a file or a pipe must get unchanged. A terminal still gets escapes."""
    return sys.stdout if sys.stdout.isatty() else getattr(sys.stdout, "unescaped", sys.stdout)


def note(message: str) -> None:
    print(plain(message), file=sys.stderr)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> "Table":
    from rich import box
    from rich.table import Column, Table

    headers = (Column(plain(name), overflow="fold") for name in columns)
    result = Table(*headers, title=plain(title), title_justify="left", box=box.SIMPLE_HEAD)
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
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda done: bar.advance(task, done)
