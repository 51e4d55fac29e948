"""What `decisis decide` makes of the requests, worked out by several processes beside other work."""

import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from tests.chaos.results import Result, result
from tests.chaos.servers import DECISIS
from tests.chaos.workload import NOT_TEXT, Request

_LEAST_SHARE = 5000
"""Fewer requests are not worth a process."""


class Deciding:
    """Begins at once, with a process for each file. Closing `held` ends them, and deletes their files."""

    def __init__(
        self, files: Sequence[list[bytes]], options: list, environment: Mapping, folder: Path, held: ExitStack
    ) -> None:
        self.values = {line for lines in files for line in lines}
        self._jobs = []
        work = Path(held.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        for number, lines in enumerate(filter(None, files)):
            asked, answered = work / f"requests-{number}.jsonl", work / f"results-{number}.jsonl"
            with asked.open("wb") as file:
                file.writelines(line + b"\n" for line in lines)
            with answered.open("wb") as file:
                process = subprocess.Popen([*DECISIS, "decide", asked, *options], stdout=file, env=environment)
            held.callback(process.wait)
            held.callback(process.kill)
            self._jobs.append((lines, process, answered))

    def give_way(self) -> None:
        for _, process, _ in self._jobs:
            os.setpriority(os.PRIO_PROCESS, process.pid, 19)

    def results(self) -> dict[bytes | None, Result]:
        found = {value: Result("", code, refused=True, ruling=code) for value, code in NOT_TEXT.items()}
        for lines, process, answered in self._jobs:
            process.wait()
            with answered.open("rb") as answers:
                found.update(zip(lines, map(result, map(msgspec.json.decode, answers)), strict=True))
        return found


def files_of(requests: Collection[Request]) -> list[list[bytes]]:
    """Each value gets the result that it would have with no rival."""
    values = dict.fromkeys(request.value for request in requests if not request.subject)
    alone = [value for value in values if value not in NOT_TEXT]
    shares = min(os.cpu_count() or 1, 1 + len(alone) // _LEAST_SHARE)
    households = _without_rivals(request.value for request in requests if request.subject)
    return [*households, *(alone[share::shares] for share in range(shares))]


def _without_rivals(values: Iterable[bytes]) -> list[list[bytes]]:
    """An amendment comes behind all that it stands on, in a file that has no other amendment of its parent."""
    sent = {value: msgspec.json.decode(value) for value in values}
    by_id = {request["request_id"]: value for value, request in sent.items()}
    amended = {request.get("amends") for request in sent.values()}
    files: defaultdict[int, list[bytes]] = defaultdict(list)
    lines_of: defaultdict[str, int] = defaultdict(int)
    for value, request in sent.items():
        if request["request_id"] not in amended:
            line = [value]
            while parent := by_id.get(sent[line[0]].get("amends")):
                line.insert(0, parent)
            files[lines_of[request["subject_id"]]] += line
            lines_of[request["subject_id"]] += 1
    return list(files.values())
