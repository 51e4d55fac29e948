"""Finds a release's code by what it says, not by where it stands, so that one reader suits every layout."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path

import msgspec

import decisis

SOURCE = Path(decisis.__file__).parents[1]
_PACKAGES = ("decisis", "infra", "rules", "schemas", "stages")


@cache
def sources():
    """The text of each module, by its name."""
    paths = sorted(path for package in _PACKAGES for path in (SOURCE / package).rglob("*.py"))
    return {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
        for path in paths
    }


def modules(pattern):
    return [import_module(name) for name, text in sources().items() if re.search(pattern, text, re.MULTILINE)]


def named(name, beside=""):
    """What the one module that defines `name`, and also holds the text `beside`, defines by that name."""
    found = modules(rf"^((class|def) {name}\b|{name}(: .+)? = )")
    found = [module for module in found if beside in sources()[module.__name__]]
    assert len(found) == 1, f"{len(found)} modules define {name}. If it was renamed, rename it here too."
    return getattr(found[0], name)


def subclasses(base, pattern):
    """Those in the modules whose text has the pattern."""
    values = (value for module in modules(pattern) for value in vars(module).values())
    return {each for each in values if isinstance(each, type) and each is not base and base in each.__mro__}


@cache
def formats():
    """The class that reads each stored format, by its version mark, such as `envelope/1`."""
    configured = ((each.__struct_config__, each) for each in subclasses(msgspec.Struct, 'tag_field="format"'))
    return {config.tag: each for config, each in configured if config.tag_field == "format"}
