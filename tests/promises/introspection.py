"""What a release's own code says of itself. `Installation.inspect` runs this as a script, under that release.

An entry of the surface is `[kind, owner, name, detail]`. Whatever may grow, such as the choices of a flag, has an entry
for each member. Whatever may not, such as the arguments that a command needs, has one entry for all.
"""

import dataclasses
import inspect
import json
import re
import sys
from datetime import date
from enum import Enum, StrEnum
from pathlib import Path
from types import SimpleNamespace

import msgspec
from finding import SOURCE, formats, modules, named, sources, subclasses
from msgspec import inspect as types

import decisis

PLACES = ("rules/packs/*", "schemas/json/*.json", "infra/monitoring/**/*.*", "infra/clickhouse/users.xml")


def plain(value):
    return msgspec.to_builtins(value, enc_hook=str, order="deterministic")


def shown(value):
    return json.dumps(plain(value), ensure_ascii=False)


def commands(command=None, path=""):
    import typer

    command = command or typer.main.get_command(named("build", "COMMANDS")(list(named("COMMANDS"))))
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each not in arguments]
    needed = [f"argument {at}" for at, each in enumerate(arguments, 1) if each.required]
    needed += sorted(each.opts[0] for each in options if each.required)
    owner = path or "decisis"
    yield "command", "", owner, f"needs {', '.join(needed) or 'nothing'}"
    for at, argument in enumerate(arguments, 1):
        yield "argument", "", owner, f"{at}, {'many values' if argument.nargs < 0 else 'one value'}"
    for option in options:
        takes = "a switch" if option.is_flag else "repeatable" if option.multiple else "takes a value"
        details = [takes, *(detail for _, detail in fields(types.type_info(option.type_descriptor.annotation)))]
        if option.default not in (None, False, "") and not callable(option.default):
            details.append(f"default {shown(option.default)}")
        yield from (("flag", owner, flag, each) for flag in option.opts + option.secondary_opts for each in details)
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}".strip())


def variables():
    declared = {}
    for group in subclasses(named("EnvironmentSettings"), r"^class \w+\(\w*Settings\b"):
        held = getattr(group, "model_fields", None) or {each.name: each for each in msgspec.structs.fields(group)}
        declared |= {f"DECISIS_{name.upper()}": field for name, field in held.items()}
    texts = [*sources().values(), *((SOURCE / name).read_text() for name in ("docker-compose.yml", PLACES[-1]))]
    mentioned = set(re.findall(r"\bDECISIS_[A-Z_]*[A-Z]\b", "\n".join(texts)))
    docs = "\n".join(page.read_text("utf-8") for page in (SOURCE / "docs").glob("*.md"))
    yield from (("variable", "", name, "") for name in {*declared, *(each for each in mentioned if each in docs)})
    for name, field in declared.items():
        if isinstance(field.default, str | int | float):
            yield "variable", "", name, f"default {shown(field.default)}"


def fields(kind, path="", within=()):
    """`(path, detail)` for each field of a type at any depth, with its default and its allowed values."""
    if isinstance(kind, types.Metadata):
        yield from fields(kind.type, path, within)
    elif isinstance(kind, types.LiteralType | types.EnumType):
        values = kind.values if isinstance(kind, types.LiteralType) else kind.cls
        yield from ((path, f"may be {shown(value)}") for value in values)
    elif hasattr(kind, "fields") and kind.cls not in within:
        by_position = isinstance(kind, types.NamedTupleType) or getattr(kind, "array_like", False)
        for at, field in enumerate(kind.fields):
            here = f"{path}.{at if by_position else field.encode_name}".lstrip(".")
            yield here, "" if field.required else "optional"
            default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
            if isinstance(default, str | int | float | Enum) or default in ([], (), {}):
                yield here, f"default {shown(default)}"
            yield from fields(field.type, here, (*within, kind.cls))
    else:
        single = (getattr(kind, name) for name in ("item_type", "value_type") if hasattr(kind, name))
        for inner in (*getattr(kind, "types", ()), *getattr(kind, "item_types", ()), *single):
            yield from fields(inner, path, within)


def settings_files():
    files = {
        "tenants file": named("TenantSettings"),
        "keys file": named("Key", "burst"),
        "cer.toml": named("Manifest", "components"),
        **{f"{kind.lower()} source": named(f"{kind}Source", "tag_field") for kind in ("Http", "Sql", "Table")},
    }
    for owner, layout in files.items():
        yield from (("key", owner, *each) for each in fields(types.type_info(layout)))


def codes():
    for enum in subclasses(StrEnum, r"^class \w+\(Code\)"):
        yield from (("code", "", member.value, "") for member in enum if member.value.isupper())
    of_packs = "\n".join(text for name, text in sources().items() if name.startswith("rules."))
    yield from (("code", "", code, "") for code in re.findall(r'"([A-Z]+(?:_[A-Z]+)+)"', of_packs))


def monitoring():
    import yaml
    from prometheus_client.metrics import MetricWrapperBase

    for module in modules(r"^from prometheus_client import .*(Counter|Gauge|Histogram)"):
        for metric in (each for each in vars(module).values() if isinstance(each, MetricWrapperBase)):
            name = metric._name + ("_total" if metric._type == "counter" else "")
            yield "metric", "", name, metric._type
            yield from (("label", name, label, "") for label in metric._labelnames)
    for group in yaml.safe_load((SOURCE / "infra/monitoring/alerts.yml").read_text())["groups"]:
        yield from (("alert", "", rule["alert"], "") for rule in group["rules"] if "alert" in rule)


def consumers():
    group_id, settings = named("group_id"), SimpleNamespace(namespace="decisis")
    yield from (("group", "", group_id(settings, name), f"reads {topic}") for name, topic in named("CONSUMERS"))
    for name in re.findall(r'group_id\(settings, "([\w-]+)"\)', "\n".join(sources().values())):
        yield "group", "", group_id(settings, name), ""
    yield from (("worker", "", name, "") for name in (*named("NAMES", "FUSED_NAMES"), *named("FUSED_NAMES")))


def signature(kind, owner, name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    yield kind, owner, name, f"needs {sum(each.default is each.empty for each in parameters)} arguments"
    for at, each in enumerate(parameters, 1):
        detail = f"{each.name} by keyword" if each.kind is each.KEYWORD_ONLY else f"{each.name} at {at}"
        yield kind, owner, name, detail + ("" if each.default is each.empty else f", default {shown(each.default)}")


def python():
    for name in decisis.__all__:
        yield from signature("python", "", f"decisis.{name}", getattr(decisis, name))
    context, timeline = named("Context", "def as_of"), named("Timeline", "def intervals")
    yield "plug-in", "", named("ENTRY_POINTS"), "entry-point group"
    members = {("context", name): value for name, value in vars(context).items() if not name.startswith("_")}
    members |= {("timeline", name): getattr(timeline, name) for name in ("on", "intervals") if hasattr(timeline, name)}
    for (owner, name), member in members.items():
        yield from signature("plug-in", owner, name, member) if callable(member) else [("plug-in", owner, name, "")]
    for owner in named("_HELPER_CLASSES"):
        yield from (("java", owner, method, "") for method in named("HELPERS") if owner.startswith("decisis."))


def places():
    found = (path.relative_to(SOURCE) for pattern in PLACES for path in SOURCE.glob(pattern))
    yield from (("path", "", str(path), "") for path in found if "__pycache__" not in path.parts)
    yield from (("pack", "", name, "") for name in (*named("TEXT_FOLDERS"), named("MANIFEST", '"cer.toml"')))


def surface():
    parts = (commands, variables, settings_files, codes, monitoring, consumers, python, places)
    return sorted({entry for part in parts for entry in part()})


def stored_fields():
    """A message leaves out what is at its default, so a default is as much a part of a format as a field is."""
    records = {name.lower(): named(name, "GENESIS = ") for name in ("Record", "Trace", "Duplicate", "Letter")}
    layouts = formats() | records
    return sorted({("stored", name, *each) for name in layouts for each in fields(types.type_info(layouts[name]))})


def settings_read():
    """The settings files of the working folder, as this release understands them."""
    tenants = named("load_tenants")(Path("tenants.toml"))
    read = {
        "tenants": {name: dataclasses.asdict(tenants(name)) for name in ("default", "albany", "text-line")},
        "sources": named("read_sources")(Path("sources.toml")),
    }
    return json.loads(shown(read).replace(f"{Path.cwd()}/", ""))


def rarely_stored():
    """Has the first release write what it writes only after a fault, or on a local stack."""
    settings = named("Settings", "BaseSettings").load()
    request = {"request_id": "spooled", "program": "snap-ny", "as_of": date(2026, 3, 10), "facts": {}}
    named("Spool")(settings).keep("intake", [msgspec.json.encode(request)])
    state = named("State", "cluster_id")(settings.home)
    passed = named("Passed")().after(12, [3, 7])
    local = {"cluster_id": state.cluster_id(3), "password": state.password("redis"), "port": state.port("kafka")}
    return local | {"passed": passed.text()}


def lost_traces():
    """Has the first release note in Redis one trace that was sent in again twice, and one that it gave up on."""
    tracker, mark = named("Tracker")(named("Settings", "BaseSettings").load()), named("Mark", "Tracker")
    redriven, abandoned = mark("a" * 32, f"{'0' * 32}:0:1", 2), mark("b" * 32, f"{'0' * 32}:0:2")
    tracker.open([redriven, abandoned])
    tracker.note_redrives([redriven, redriven])
    tracker.abandon([abandoned])
    named("Leases")(named("Settings", "BaseSettings").load()).take([(redriven.receipt, 3)])
    return {"open": tracker.summary().open}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
