"""Looks for a regular expression whose work grows faster than its text. Run: python -m benchmarks.patterns

Each is run, as the source runs it, on repetitions of its own characters and words. Four times the text should cost
four times the CPU. One that costs more than ten times is listed.
"""

import ast
import importlib
import re
import signal
import time
from inspect import signature
from itertools import product
from pathlib import Path

from decisis.cli.output import print_table

ROOT = Path(__file__).parents[1]
PACKAGES = ("decisis", "infra", "rules", "schemas", "stages")
ANCHORED = {"match", "fullmatch"}
SEARCHING = {"search", "finditer", "findall", "sub", "subn", "split"}
SHORT, SUSPECT_SECONDS, MOST_SECONDS = 3000, 0.002, 0.5


def patterns(path):
    """Each pattern that is a constant of the module or a literal in a call, with a way in which it is run."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    if not any(isinstance(node, ast.Import) and node.names[0].name == "re" for node in ast.walk(tree)):
        return
    names = vars(
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
    )
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and node.attr in ANCHORED | SEARCHING]
    for name, value in names.items():
        if isinstance(getattr(value, "__self__", None), re.Pattern):
            yield value.__self__, value.__name__
        if hasattr(value, "cache_info") and not signature(value).parameters and "Pattern" in str(signature(value)):
            value = value()  # compiled when first used
        for each in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
        ):
            if isinstance(each, re.Pattern):
                yield from ((each, way) for way in {u.attr for u in uses if ast.unparse(u.value) == name} or {"search"})
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and call.func in uses and ast.unparse(call.func.value) == "re":
            first = call.args[0]
            text = first.value if isinstance(first, ast.Constant) else names.get(ast.unparse(first))
            if isinstance(text, str | bytes):
                yield re.compile(text), call.func.attr


def texts(pattern):
    """A start, what is repeated after it, and an end that spoils the match."""
    source = pattern.pattern if isinstance(pattern.pattern, str) else pattern.pattern.decode("latin-1")
    signs = [c for c in dict.fromkeys(source) if not c.isalnum() and c not in "^*+?|"][:14]
    words = list(dict.fromkeys(re.findall(r"(?<![\\\w<])[A-Za-z]{2,}", source)))[:6]
    units = list(dict.fromkeys(["a", "A", "1", "0", " ", "\n", "\t", "字", *signs, *words]))
    pairs = ["".join(pair) for pair in product(units, repeat=2) if pair[0] != pair[1]]
    yield from (("", unit) for unit in (*units, *pairs, *(f"{word} " for word in words)))
    yield from product(units, units)
    yield from product(("---\n", "a:"), ("  a\n", " \n", "a: b\n"))


def seconds(pattern, way, start, unit, length):
    text = f"{start}{unit * (length // len(unit))}\x01!"
    text = text if isinstance(pattern.pattern, str) else text.encode()
    run = getattr(pattern, way if way in ANCHORED or way == "search" else "findall")
    started = time.thread_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        run(text)
    except TimeoutError:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - started


def growth(pattern, way):
    """The first text on which four times the length costs over ten times the CPU, and that ratio."""
    for start, unit in texts(pattern):
        if seconds(pattern, way, start, unit, SHORT) > SUSPECT_SECONDS:
            short, long = (min(seconds(pattern, way, start, unit, n) for _ in range(3)) for n in (SHORT, 4 * SHORT))
            if long > 10 * short or long == float("inf"):
                return f"{start!r} + {unit!r} * n", "unfinished" if long == float("inf") else f"{long / short:.0f}"
    return None


def time_out(*_):
    raise TimeoutError


def main() -> None:
    signal.signal(signal.SIGVTALRM, time_out)
    files = [path for package in PACKAGES for path in sorted((ROOT / package).rglob("*.py"))]
    found = {(path, pattern, way) for path in files for pattern, way in patterns(path)}
    rows = [
        [str(path.relative_to(ROOT)), f"{way} {ascii(pattern.pattern)[:50]}", *slow]
        for path, pattern, way in found
        if (slow := growth(pattern, way))
    ]
    print_table(("file", "pattern", "text", "CPU for 4 times the text"), sorted(rows))
    print(f"{len(rows)} of {len(found)} grow faster than their text.")


if __name__ == "__main__":
    main()
