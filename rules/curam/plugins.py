"""Python functions in place of Java methods: the built-in ones, and those that installed plug-ins register.

A rule file only ever names a key of this registry. Nothing in a pack is imported.
"""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from rules.curam.context import Context, imported
from rules.curam.failures import EvaluationError, Failure
from rules.curam.java import HELPERS, PROPERTIES
from rules.curam.model import LISTS
from rules.curam.session import Session
from rules.curam.statics import STATICS
from rules.curam.values import Code, Timeline

ENTRY_POINTS = "decisis.cer"

_HELPER_CLASSES = ("decisis.Dates", "curam.util.type.Date", "curam.util.type.DateTime")
_RECEIVERS: dict[str, type] = {
    **dict.fromkeys(("Number", "Long", "Integer", "Short", "Byte", "Double", "Float", "BigDecimal"), Decimal),
    **dict.fromkeys(LISTS, tuple),
    "Object": object,
    "String": str,
    "Date": date,
    "Timeline": Timeline,
    "CodeTableItem": Code,
}


class Method(NamedTuple):
    name: str
    function: Callable[..., Any]
    package: str = ""
    """The name and version of the plug-in that provides it. Empty if it is built in."""


def invoke(method: Method, session: Session, arguments: tuple[Any, ...]) -> Any:
    if not method.package:
        return imported(method.function(session, *arguments))
    session.note_plug_in(method.package)
    try:
        result = method.function(Context(session), *arguments)
    except (EvaluationError, RecursionError):
        raise
    except Exception as error:  # its text may hold a fact, so only its class is told
        raise Failure(f"The plug-in for {method.name} raised {type(error).__name__}.") from error
    return session.paid(imported(result))


@cache
def plug_ins() -> tuple[dict[str, Method], list[str]]:
    """The registered functions by `package.Class.method`, and what went wrong in finding them."""
    from importlib.metadata import entry_points

    functions: dict[str, Method] = {}
    problems, contested = [], set()
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: (each.name, each.value)):
        try:
            offered = dict(entry.load())
            if not all(isinstance(name, str) and callable(each) for name, each in offered.items()):
                raise TypeError("it must map each Java method's name to a function")
        except Exception as error:
            problems.append(f"The plug-in {entry.name} did not load: {type(error).__name__}: {error}")
            continue
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        for name, each in offered.items():
            if getattr(each, "unwritten", False):  # still as `rules import-curam` wrote it
                continue
            if functions.setdefault(name, Method(name, each, package)).function is not each:
                contested.add(name)
    for name in sorted(contested):
        del functions[name]
        problems.append(f"Two plug-ins provide {name}, so neither is used. Uninstall one.")
    return functions, problems


class Registry:
    """Plug-ins are loaded only once a rule needs one."""

    def __init__(self, aliases: Mapping[str, str], *, platform: bool) -> None:
        self._statics = STATICS if platform else {}
        self.problems: list[str] = []
        self._aliases = aliases

    def call(self, name: str, arguments: int) -> Method | None:
        name = self._aliases.get(name, name)
        owner, _, method = name.rpartition(".")
        is_clock = method in ("getCurrentDate", "getCurrentDateTime") and not arguments
        if plugged := self._plugged(name):
            return plugged
        if name in self._statics:
            return Method(name, self._statics[name])
        return Method(name, HELPERS[method]) if is_clock or (owner in _HELPER_CLASSES and method in HELPERS) else None

    def property(self, owner: str, method: str, values: int) -> Method | None:
        """`values` counts the object, of the Java class `owner`, and the arguments."""
        if method in PROPERTIES and PROPERTIES[method].may_suit(_RECEIVERS.get(owner.rpartition(".")[2]), values):
            return Method(method, PROPERTIES[method])
        return self._plugged(self._aliases.get(f"{owner}.{method}", f"{owner}.{method}"))

    def _plugged(self, name: str) -> Method | None:
        functions, self.problems = plug_ins()
        return functions.get(name)
