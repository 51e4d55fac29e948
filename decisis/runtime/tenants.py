"""Reads the tenants' settings: built-in defaults, then the file's `[defaults]`, then its `[tenants.NAME]`."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from unicodedata import category

from infra.settings import Places
from schemas.codes import ReasonCode
from schemas.errors import Refused, UsageError
from schemas.identity import DEFAULT_TENANT
from schemas.jsonio import dumps
from schemas.tenant import DelayBand, GuardrailRule, TenantSettings
from schemas.toml import parse_toml
from schemas.unicode import normalize

VERSION = 1

Table = dict[str, Any]

_ADDED_TO = {("guardrail", "allow"), ("knowledge", "synonyms")}
"""Lists to which an override adds. It replaces any other."""


@lru_cache(maxsize=4096)
def _likeness(name: str) -> str:
    """The same for names that differ only in case, spacing, invisible characters or Unicode form."""
    folded = normalize("NFKC", normalize("NFKC", name).casefold())
    visible = (each for each in folded if not each.isspace() and category(each) != "Cf")
    return "".join("-" if category(each) == "Pd" else each for each in visible)


@dataclass(frozen=True)
class Tenants:
    """Call it with a tenant's name. A tenant that the file does not name gets the defaults."""

    defaults: TenantSettings = field(default_factory=TenantSettings)
    named: Mapping[str, TenantSettings] = field(default_factory=dict)
    closed: bool = False

    def __call__(self, tenant: str) -> TenantSettings:
        """`check` refuses `Albany`, but a case that is already stored under it must not escape `albany`'s rules."""
        if not self.named:
            return self.defaults
        return self.named.get(tenant) or self.named.get(self._by_likeness.get(_likeness(tenant), ""), self.defaults)

    def check(self, tenant: str, elsewhere: Callable[[], Mapping[str, str]] = dict) -> None:
        """Raises `Refused`. `elsewhere` gives the tenants that other places know, each with how it is known.

        A name is never corrected, since a `trace_id` is a hash of it.
        """
        if tenant in self.named or (tenant == DEFAULT_TENANT and not self.closed):
            return
        meant, how = self._by_likeness.get(_likeness(tenant), tenant), ""
        if meant == tenant and self.closed:
            message = f"tenant: the tenants file is closed, and does not name {tenant!r}. Correct it, or add its table."
            raise Refused(ReasonCode.UNKNOWN_TENANT, message)
        if meant == tenant and tenant not in (others := elsewhere()):
            meant = next((other for other in others if _likeness(other) == _likeness(tenant)), tenant)
            how = f", which {others.get(meant)},"
        if meant != tenant:
            message = (
                f"tenant: {tenant!a} differs from the tenant {meant!a}{how} only in case, spacing or Unicode form. "
                f"Write it as {meant!r}."
            )
            raise Refused(ReasonCode.UNKNOWN_TENANT, message)

    @cached_property
    def _by_likeness(self) -> dict[str, str]:
        return {_likeness(name): name for name in (DEFAULT_TENANT, *self.named)}


def load_tenants(path: Path | None = None) -> Tenants:
    """From `path`, else from the file that DECISIS_TENANTS_FILE names, else the built-in defaults."""
    given = path or Places.load().tenants_file
    if not given:
        return Tenants()
    try:
        return _read(parse_toml(given.read_bytes()))
    except OSError as error:
        raise UsageError(f"cannot read the tenants file {given}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{given}: {error}") from None


def _read(document: Table) -> Tenants:
    if unknown := sorted(document.keys() - {"version", "closed", "defaults", "tenants"}):
        keys = "`version`, `closed`, `[defaults]` and `[tenants.NAME]`"
        raise ValueError(f"{unknown[0]}: unknown key; the file holds {keys}")
    if document.get("version") != VERSION or document["version"] is True:
        raise ValueError(f"version: this release reads `version = {VERSION}`, on the first line of the file")
    if not isinstance(closed := document.get("closed", False), bool):
        raise ValueError("closed: must be true or false")
    defaults = _merge(asdict(TenantSettings()), _table(document, "defaults", "defaults"), "defaults")
    tenants = _table(document, "tenants", "tenants")
    return Tenants(
        _validate(defaults, "defaults"),
        {
            name: _validate(_merge(defaults, _table(tenants, name, origin), origin), origin)
            for name in tenants
            for origin in [f"tenants.{name}"]
        },
        closed,
    )


def _table(parent: Table, key: str, where: str) -> Table:
    table = parent.get(key, {})
    if not isinstance(table, dict):
        raise ValueError(f"{where}: must be a table, written `[{where}]`")
    return table


def _merge(base: Table, override: Table, origin: str, path: tuple[str, ...] = ()) -> Table:
    merged = dict(base)
    for key, value in override.items():
        here, old = (*path, key), base.get(key)
        if isinstance(value, dict) and isinstance(old, dict):
            value = _merge(old, value, origin, here)
        elif isinstance(value, list) and here == ("guardrail", "rules"):
            value = _merge_rules(base[key], value, origin)
        elif isinstance(value, list) and here in _ADDED_TO:
            value = [*base[key], *value]
        merged[key] = value
    return merged


def _merge_rules(inherited: list[Table], own: list[Any], origin: str) -> list[Table]:
    """A rule with the id of an inherited one changes the keys that it gives."""
    rules = {rule["id"]: rule for rule in inherited}
    seen = set()
    for number, rule in enumerate(own, 1):
        where = f"{origin}.guardrail.rules"
        if not isinstance(rule, dict) or not isinstance(name := rule.get("id"), str):
            raise ValueError(f"{where}: rule number {number} needs an `id`")
        if name in seen:
            raise ValueError(f"{where}: the id {name} is given twice")
        if "origin" in rule:
            raise ValueError(f"{where}.{name}.origin: unknown key")
        seen.add(name)
        dropped = {"words", "pattern", "identifier"}
        dropped = (dropped if dropped & rule.keys() else set()) | (
            {"replacement"} if rule.get("action", "replace") != "replace" else set()
        )
        kept = {key: value for key, value in rules.get(name, {}).items() if key not in dropped}
        rules[name] = kept | rule | {"origin": origin}
    return list(rules.values())


def _validate(table: Table, origin: str) -> TenantSettings:
    from pydantic import TypeAdapter, ValidationError

    from stages.guardrail.output_rules import OutputRules

    try:
        settings = TypeAdapter(TenantSettings).validate_json(dumps(table), strict=True)
    except ValidationError as error:
        raise ValueError(
            "; ".join(_fault(table, origin, e["loc"], e["type"], e["msg"]) for e in error.errors())
        ) from None
    try:
        OutputRules(settings.guardrail).check_fixed_replies()
    except ValueError as error:
        raise ValueError(f"{origin}.guardrail: {error}") from None
    return settings


def _fault(table: Table, origin: str, location: tuple[int | str, ...], kind: str, message: str) -> str:
    names = [str(part) for part in location]
    if names[:2] == ["guardrail", "rules"] and len(names) > 2:
        names[2] = table["guardrail"]["rules"][location[2]]["id"]
    if kind in ("unexpected_keyword_argument", "extra_forbidden"):
        known = _keys_beside(location)
        message = "unknown key" + (f"; the keys here are {', '.join(known)}" if known else "")
    return f"{'.'.join([origin, *names])}: {message.removeprefix('Value error, ')}"


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    owner: Any = TenantSettings()
    for part in location[:-1]:
        if isinstance(part, str):
            owner = {"rules": GuardrailRule, "bands": DelayBand}.get(part) or getattr(owner, part, None)
    return [f.name for f in fields(owner) if f.name != "origin"] if is_dataclass(owner) else []
