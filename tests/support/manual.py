"""What a page of the manual asks its reader to do. CONTRIBUTING.md explains the marks that a page may carry."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_SERVERS = "<!-- needs servers -->"
NEEDS_OWN_SERVERS = "<!-- needs empty servers -->"

_NOT_RUN = re.compile(r"<!-- not run: \S+ \S.*-->\s*", re.DOTALL)
_UNSEEN = re.compile(r"<!-- run:\s(.*)-->\s*", re.DOTALL)
_SAVE = re.compile(r"\b[Ss]ave\b.*`([\w./-]+)`:$", re.DOTALL)
_LOOKS_TYPED = re.compile(r"(?m)^(\$ |(decisis|make|curl|docker|pip) [a-z-])")
_BEYOND_THE_SCRATCH_FOLDER = re.compile(
    r"(?:^|[|&;(]\s*)(?:\w+=\S* )*(decisis (up|down|demo)|make|docker|pipx?|uv|micromamba|sudo|redis-cli|kafka-\S+)\b"
)


@dataclass(frozen=True)
class File:
    name: str
    text: str


@dataclass(frozen=True)
class Command:
    text: str
    shown: str = "…"

    @property
    def exit_code(self):
        said = re.search(r"#.*\bexits (\d+)", self.text)
        return int(said[1]) if said else 0

    def matches(self, output):
        """White space and the lines of boxes and tables do not count, and `…` stands for any text."""
        parts = (re.escape(_words(part)) for part in self.shown.split("…"))
        return bool(re.fullmatch("".join(_leftmost(*parts)), _words(output)))


def _leftmost(first, *rest):
    """Each middle part is taken where it is first found, so that a mismatch is not searched for in every way."""
    return [first, *(f"(?>.*?{part})" for part in rest[:-1]), *(f".*{part}" for part in rest[-1:])]


def _words(text):
    return " ".join(re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|[\u2500-\u257f]", " ", text).split())


def steps(text):
    """The files to save and the commands to type, in order. Raises ValueError for a block that needs a mark."""
    tokens = MarkdownIt().parse(text)
    found = []
    for place, token in enumerate(tokens):
        if token.type == "html_block" and (unseen := _UNSEEN.fullmatch(token.content)):
            found += _commands(unseen[1], prompt="")
        if token.type not in ("fence", "code_block") or (place and _NOT_RUN.fullmatch(tokens[place - 1].content)):
            continue
        if token.info in ("sh", "console"):
            found += _commands(token.content, prompt="$ " if token.info == "console" else "")
        elif place > 1 and (save := _SAVE.search(tokens[place - 2].content)):
            found.append(File(save[1], token.content))
        elif token.info in ("bash", "shell") or _LOOKS_TYPED.search(token.content):
            raise ValueError(f"The block at line {token.map[0] + 1} holds commands. Label it `sh` or `console`.")
    return found


def _commands(block, prompt):
    entries = []
    for line in block.splitlines():
        if entries and not _is_whole(entries[-1][0]):
            entries[-1][0] += f"\n{line}"
        elif line.strip() and line.startswith(prompt):
            entries.append([line.removeprefix(prompt).strip(), "" if prompt else "…"])
        elif entries:
            entries[-1][1] += f"\n{line}"
    for text, _ in entries:
        if _BEYOND_THE_SCRATCH_FOLDER.search(text):
            raise ValueError(f"A test cannot run `{text}`. Put <!-- not run: THE REASON --> above its block.")
    return [Command(*entry) for entry in entries]


def _is_whole(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:  # an open quote, or a backslash at the end
        return False
    return True
