"""The overlay tutorial works as it is written: each file is saved, and each command is typed at a terminal."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parent.parent


def typed(command, folder):
    """What the command shows, and its exit code."""
    screen, terminal = pty.openpty()
    environment = os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "110", "NO_COLOR": "1", "TERM": "dumb"}
    script = f'decisis() {{ "$0" -m decisis "$@"; }}; {command}'
    options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "stdout": terminal}
    with subprocess.Popen(["bash", "-c", script, sys.executable], stderr=subprocess.PIPE, **options) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal's output as an error
            while chunk := os.read(screen, 65536):
                shown += chunk
        os.close(screen)
        shown += process.stderr.read()
    return shown.decode(), process.returncode


def words(text):
    return " ".join(re.sub(r"\x1b\[[\d;]*m|[│─╭╮╰╯]", " ", text).split())


def test_each_command_shows_what_the_page_says(tmp_path):
    blocks = MarkdownIt().parse((ROOT / "docs/tutorial-overlay.md").read_text("utf-8"))
    commands = 0
    for number, block in enumerate(blocks):
        if block.type != "fence":
            continue
        if block.info != "console":
            name = re.search(r"`([\w./-]+)`:$", blocks[number - 2].content)[1]
            (tmp_path / name).write_text(block.content, "utf-8")
            continue
        for entry in re.split(r"(?m)^\$ ", block.content)[1:]:
            command, _, promised = entry.partition("\n")
            shown, code = typed(command, tmp_path)
            pattern = ".*".join(re.escape(words(part)) for part in promised.split("…"))
            assert code == 0 and re.fullmatch(pattern, words(shown)), f"$ {command}\n{shown}"
            commands += 1
    assert commands > 5
    assert "Example Code 2" in (tmp_path / "snap-oh.html").read_text("utf-8")
