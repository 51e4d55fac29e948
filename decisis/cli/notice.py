"""`decisis notice`, and the files of `decisis decide --notices`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from decisis.cli.options import STANDARD, JsonFlag, OnlyTenant, Operator
from decisis.cli.output import count, exact_stdout, note, plain, print_json
from decisis.operations.access import local_actor
from infra.local.files import private_folder, write_private
from schemas.errors import UsageError
from schemas.notices import NoticeRefused

if TYPE_CHECKING:
    from decisis.operations.local import Decided


def notice(
    request_id: Annotated[str, typer.Argument(metavar="REQUEST_ID", help="Or the decision's trace_id.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .pdf, .html or .txt file; - prints the text.")
    ],
    language: Annotated[str | None, typer.Option(help="Such as es. The default is the request's locale.")] = None,
    kind: Annotated[str | None, typer.Option(help="Only this kind of notice, such as claim.")] = None,
    person: Annotated[str | None, typer.Option(metavar="ID", help="Only this person's notice.")] = None,
    tenant: OnlyTenant = None,
    operator: Operator = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a decision's legal notices to one file, and record its hash. Exit 1 if one would lack anything."""
    from decisis.operations.notices.formats import FORMATS
    from decisis.operations.notices.issuing import Wanted, issue
    from infra.settings import Settings

    suffix = ".txt" if output == STANDARD else output.suffix.lower()
    if (form := next((each for each in FORMATS if suffix == f".{each}"), None)) is None:
        raise UsageError(f"{output} must end in .pdf, .html or .txt, which chooses the format.")
    if output != STANDARD and (output.is_dir() or not os.access(output.parent, os.W_OK)):
        raise UsageError(f"Cannot write {output}. Name a file in a folder that exists and that you can write to.")
    try:
        wanted = Wanted(form, language, kind, person)
        issued = issue(local_actor(operator), Settings.load(), request_id, tenant, wanted, note)
    except NoticeRefused as refusal:
        note(f"error: no notice for {request_id}. {refusal}")
        raise typer.Exit(1) from None
    if output == STANDARD:
        exact_stdout().write(issued.content.decode())
        note(f"Recorded with the SHA-256 {issued.sha256}.")
        return
    write_private(output, issued.content)
    listed = [{"kind": each.kind, "person": each.person or None, "language": each.language} for each in issued.notices]
    if as_json:
        print_json({"file": str(output), "trace_id": issued.trace_id, "sha256": issued.sha256, "notices": listed})
    else:
        kinds = ", ".join(f"{each.kind} for {each.person}" if each.person else each.kind for each in issued.notices)
        print(plain(f"Wrote {output} ({kinds}; {issued.notices[0].language})."))
        print(f"Recorded with the SHA-256 {issued.sha256}.")


class NoticeFolder:
    """The folder of `decide --notices`."""

    def __init__(self, folder: Path) -> None:
        from decisis.operations.notices.issuing import Drafter

        self._folder, self._drafter = folder, Drafter(local_actor(), note)
        self._written: set[str] = set()
        self.refused = False

    def saving(self, decided: Iterable["Decided"]) -> Iterator["Decided"]:
        """Each decision, once its notices are written. One that is refused does not stop the rest."""
        private_folder(self._folder)
        for each in decided:
            what = "notice"
            try:
                for name, content in self._drafter.files(each):
                    self._save(name, content)
                    what = "PDF"
            except NoticeRefused as refusal:
                self.refused = True
                note(f"error: no {what} for {each.result['request_id']}. {refusal}")
            yield each
        note(f"Wrote {count(len(self._written), 'file')} to {self._folder}.")

    def _save(self, name: str, content: bytes) -> None:
        path = self._folder / name
        if name in self._written and path.read_bytes() != content:
            raise NoticeRefused("An earlier request of this file has the same request_id. Give each its own.")
        write_private(path, content)
        self._written.add(name)
