"""Each way of printing, from a command that takes no care, on a real terminal and into a pipe."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from decisis.cli.output import plain

HOSTILE = "a\x1b[31m\x07\x9b2J\rb\u202ec\u2066[bold]d[/x]é"
SHOWN = r"a\x1b[31m\x07\u009b2J\x0db\u202ec\u2066[bold]d[/x]é"

PROGRAM = f"""
import sys, types
from decisis.cli import main, output
from schemas.errors import UsageError

def careless():
    text = {HOSTILE!r}
    print("print", text)
    output.print_table([text], [[text]], title=text)
    output.console().print("styled", text, style="green")
    sys.stdout.flush()
    output.print_json([text])
    sys.stdout.buffer.write(b"bytes \\xff" + text.encode() + b"\\n")
    print("export", text, file=output.exact_stdout(), flush=True)
    with output.progress("[albany]", 1):
        pass
    raise UsageError(text)

sys.modules["decisis.cli.careless"] = types.SimpleNamespace(careless=careless)
main.COMMANDS["careless"] = "careless"
main.main()
"""
CARELESS = [sys.executable, "-c", PROGRAM, "careless"]


def on_a_terminal(command):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "200", "NO_COLOR": ""}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how a terminal ends
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode()


def test_a_terminal_gets_our_styles_and_none_of_the_users_controls():
    shown = on_a_terminal(CARELESS)
    assert not [each for each in ("\x1b[31m", "\x07", "\x9b", "\rb", "\u202e", "\u2066") if each in shown]
    assert "\x1b[32mstyled" in shown and "[albany]" in shown
    assert not [way for way in ("print ", "bytes \\xff", "export ", "error: ") if way + SHOWN not in shown]
    assert shown.count(SHOWN) == 7  # the table has three


def test_a_pipe_gets_escaped_text_json_with_the_same_value_and_exact_exports():
    done = subprocess.run(CARELESS, capture_output=True)
    text, _, exports = done.stdout.partition(b"bytes \xff")
    assert exports.decode() == f"{HOSTILE}\nexport {HOSTILE}\n"
    assert text.decode().replace("\n", "").isprintable()
    assert json.loads(text.splitlines()[-1]) == [HOSTILE]
    assert (done.returncode, done.stderr.decode()) == (2, f"error: {SHOWN}\n")


def test_a_mistaken_argument_is_escaped_and_help_keeps_its_styles():
    shown = on_a_terminal([*CARELESS, HOSTILE])
    assert "\x1b[1m" in shown and "[bold]d[/x]é" in shown
    assert not [each for each in ("\x1b[31m\x07", "\x9b", "\u202e") if each in shown]


@pytest.mark.parametrize("text", ["a\tb\r\nc\n", "שלום\u200f 12", "می\u200cخواهم", "👩\u200d👧", "C:\\x1b"])
def test_ordinary_text_is_left_alone(text):
    assert plain(text) == text
