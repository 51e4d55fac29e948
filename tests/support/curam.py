"""Writes CER XML for tests. Where an expression is wanted, a Python value stands for its literal."""

from datetime import date
from pathlib import Path
from xml.sax.saxutils import quoteattr

import decisis
from rules.curam.folder import Folder

EXAMPLE = Path(__file__).parents[2] / "examples" / "cer-household"
MANIFEST = 'name = "it"\nversion = "1"\nentry = "T"\noutcome = "it"\n'
TODAY = date(2026, 3, 10)


class Xml(str):
    pass


def x(tag, /, *children, **attributes):
    """An element. A trailing underscore in an attribute's name is dropped."""
    given = "".join(f" {k.rstrip('_')}={quoteattr(str(v))}" for k, v in attributes.items() if v is not None)
    return Xml(f"<{tag}{given}>{''.join(map(literal, children))}</{tag}>")


def literal(value):
    if isinstance(value, Xml):
        return value
    if value is None or isinstance(value, bool):
        return x({None: "null", True: "true", False: "false"}[value])
    if isinstance(value, list):
        return listed(value)
    return x({int: "Number", str: "String", date: "Date"}[type(value)], value=value)


def java(name, *arguments):
    return x("javaclass", *arguments, name=name)


def rule(name, ruleset=None):
    return x("ruleclass", name=name, ruleset=ruleset)


def timeline_of(item):
    return java("curam.creole.value.Timeline", item)


OBJECT, NUMBER, BOOLEAN, STRING = map(java, ("Object", "Number", "Boolean", "String"))
DATE = java("curam.util.type.Date")
SPECIFIED, ABSTRACT, THIS, CURRENT = map(x, ("specified", "abstract", "this", "current"))


def day(text):
    return date.fromisoformat(text)


def num(text):
    return x("Number", value=text)


def listed(members, of=OBJECT):
    return x("fixedlist", x("listof", of), x("members", *members))


def ref(name, *obj):
    return x("reference", *obj, attribute=name)


def calc(left, operation, right, places=None, rounding=None):
    return x("arithmetic", left, right, operation=operation, decimalPlaces=places, rounding=rounding)


def compare(left, comparison, right):
    return x("compare", left, right, comparison=comparison)


def choose(*whens, otherwise, test=(), of=OBJECT):
    branches = [x("when", x("condition", condition), x("value", value)) for condition, value in whens]
    return x("choose", x("type", of), *(x("test", t) for t in test), *branches, x("otherwise", x("value", otherwise)))


def each(items, body, alias=None, tag="dynamiclist"):
    return x(tag, x("list", items, alias=alias), x("listitemexpression", body))


def where(items, body, alias=None):
    return each(items, body, alias, "filter")


def prop(name, obj, *arguments):
    return x("property", x("object", obj), *([x("arguments", *arguments)] if arguments else []), name=name)


def call(name, *arguments, returns=OBJECT):
    owner, _, method = name.rpartition(".")
    return x("call", x("type", returns), x("arguments", *arguments), class_=owner, method=method)


def create(name, /, *values, ruleset=None, **named):
    specified = [x("specify", value, attribute=attribute) for attribute, value in named.items()]
    return x("create", *values, *specified, ruleclass=name, ruleset=ruleset)


def readall(name, ruleset=None, **match):
    matches = [x("match", value, retrievedattribute=attribute) for attribute, value in match.items()]
    return x("readall", *matches, ruleclass=name, ruleset=ruleset)


def interval(start, value):
    return x("Interval", x("intervaltype", OBJECT), x("start", start), x("value", value))


def timeline(initial, *changes):
    intervals = [x("intervals", [interval(*change) for change in changes])] if changes else []
    return x("Timeline", x("intervaltype", OBJECT), x("initialvalue", initial), *intervals)


def existence(first, last, before, during, after):
    tags = ("intervalfromdate", "intervaltodate", "preExistenceValue", "existenceValue", "postExistenceValue")
    return x("existencetimeline", x("intervaltype", OBJECT), *map(x, tags, (first, last, before, during, after)))


def eras(*pairs):
    return x("legislationChange", x("intervaltype", OBJECT), *(x("era", x("from", a), x("value", b)) for a, b in pairs))


def over_time(body):
    return x("timelineoperation", body)


def then(source):
    return x("intervalvalue", source)


def attribute(name, derivation=SPECIFIED, type_=OBJECT, notes=()):
    annotations = [x("Annotations", *notes)] if notes else []
    return x("Attribute", *annotations, x("type", type_), x("derivation", derivation), name=name)


def given(name, type_):
    return attribute(name, SPECIFIED, type_)


def initialization(**types):
    return x("Initialization", *(x("Attribute", x("type", type_), name=name) for name, type_ in types.items()))


def cls(name, *attributes, **options):
    return x("Class", *attributes, name=name, **options)


def ruleset(name, *classes):
    """Each class and attribute starts a line, so that a finding's line tells them apart."""
    return x("RuleSet", *classes, name=name).replace("<Class ", "\n<Class ").replace("<Attribute ", "\n<Attribute ")


def encoded(files):
    return {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}


def pack(*classes, **files):
    return encoded({"Main.xml": ruleset("Main", *classes), **files})


def dmx(table, *rows, **flags):
    """A table's file. A row is its columns, and any flag such as `_remove`."""

    def row(values):
        cells = (x("attribute", x("value", Xml(f"{v}\n\t\t")), name=k) for k, v in values.items() if k[0] != "_")
        return Xml("\n" + x("row", *cells, **{k[1:]: v for k, v in values.items() if k[0] == "_"}))

    return x("table", *map(row, rows), name=table, **flags)


def ctx(table, code, language, description):
    described = x("locale", x("description", Xml(description)), language=language)
    return x("codetables", x("codetable", x("code", described, value=code), name=table))


def written(folder, files):
    for path, data in encoded(files).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def decided(folder, facts, as_of="2026-06-15", **fields):
    """The decision or the rejection of the program `it`, as a user of the library gets it."""
    request = {"request_id": "r", "program": "it", "as_of": as_of, "facts": facts, **fields}
    return decisis.decide(request, rules=[folder])


def evaluate(files, target="T.it", facts=None):
    return Folder(files).evaluate(target, facts or {}, TODAY, [])


def value(expression, *attributes, classes=(), facts=None, files=None):
    """The expression's value as JSON, as an attribute of a class T, in a folder that has no errors."""
    folder = Folder(pack(cls("T", attribute("it", expression), *attributes), *classes, **(files or {})))
    assert folder.library.errors == []
    return folder.evaluate("T.it", facts or {}, TODAY, [])


def steps(*changes):
    """A timeline as it is printed: the first value, then each date and its value."""
    starts = [None, *changes[1::2]]
    return [{"from": start, "value": item} for start, item in zip(starts, changes[::2], strict=True)]


ERROR = calc(1, "/", 0, 2, "down")
