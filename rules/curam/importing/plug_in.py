"""A Python package with a typed, empty function for each Java method that the rules lack.

Names from rule files reach it only as identifiers of letters, digits and underscores, as string literals,
or as printable ASCII in a comment.
"""

import keyword
import re
from collections.abc import Sequence
from pathlib import Path

from rules.curam.folder import Folder
from rules.curam.importing.settings import snake
from rules.curam.model import JAVA_METHOD, LISTS, SCALARS, Gap, Type

_PREAMBLE = Path(__file__).with_name("methods.py.txt")
_TAKEN = ("context", "date", "datetime", "unwritten", "tuple", "str", "bool", "int", "object")
_PYTHON = {"DECIMAL": "Decimal", "INTEGER": "Decimal", "BOOLEAN": "bool", "DATE": "date", "DATETIME": "datetime"}
_UNSAFE = re.compile(r"[^ -~]")
_PROJECT = """[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{package}"
version = "1.0.0" # Each decision records this, so raise it with every change.

[project.entry-points."decisis.cer"]
{module} = "{module}:METHODS"

[tool.hatch.build.targets.wheel]
only-include = ["{module}.py"]
"""


def skeleton(folder: Folder, methods: Sequence[str]) -> dict[str, bytes]:
    if not methods:
        return {}
    module = _identifier(f"{folder.manifest.name or 'agency'} methods", set())
    taken: set[str] = set()
    names = {method: _identifier(method.rpartition(".")[2], taken) for method in methods}
    functions = [_function(folder, method, name) for method, name in names.items()]
    keys = {folder.manifest.java.get(method, method): name for method, name in names.items()}
    table = "".join(f"    {key!r}: {name},\n" for key, name in keys.items())
    text = "\n\n".join([_PREAMBLE.read_text("utf-8"), *functions, f"METHODS = {{\n{table}}}\n"])
    project = _PROJECT.format(package=module.replace("_", "-"), module=module)
    return {f"plug-in/{module}.py": text.encode(), "plug-in/pyproject.toml": project.encode()}


def _function(folder: Folder, method: str, name: str) -> str:
    arguments, result = folder.linker.signatures[method]
    taken: set[str] = set()
    parameters = "".join(f", {_identifier(said or 'value', taken)}: {_python(each)}" for said, each in arguments)
    uses = folder.linker.uses[Gap(JAVA_METHOD, method)]
    java = f"{method}({', '.join(str(each) for _, each in arguments)}) -> {result}"
    about = [java, f"Used {len(uses)} time(s), first at {min(uses).file.rpartition('/')[2]}:{min(uses).line}."]
    comments = "".join(f"    # {_UNSAFE.sub('?', line)}\n" for line in about)
    return (
        f"@unwritten\ndef {name}(context: Context{parameters}) -> {_python(result)}:\n"
        f"{comments}    raise NotImplementedError\n"
    )


def _identifier(text: str, taken: set[str]) -> str:
    name = snake(text) or "value"
    name = f"value_{name}" if name[0].isdigit() else f"{name}_" if keyword.iskeyword(name) or name in _TAKEN else name
    unique = next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 3))) if each not in taken)
    taken.add(unique)
    return unique


def _python(declared: Type) -> str:
    if declared.kind != "javaclass":
        return "RuleObject" if declared.kind == "ruleclass" else "Code"
    if declared.java in LISTS:
        return f"tuple[{_python(declared.item)}, ...]"
    if declared.java == "Timeline":
        return f"Timeline[{_python(declared.item)}]"
    return _PYTHON.get(
        SCALARS.get(declared.java, ""), {"String": "str", "Message": "Message"}.get(declared.java, "Any")
    )
