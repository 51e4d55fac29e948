"""A folder of CER files, read and linked, which can compute any attribute that no error or gap stops."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from rules.curam.absence import Absence
from rules.curam.bundles import Bundles
from rules.curam.codes import read_codes
from rules.curam.compiler import Compiler
from rules.curam.dmx import Data
from rules.curam.facts import Supplied
from rules.curam.inheritance import link_classes
from rules.curam.linker import Linker
from rules.curam.manifest import Manifest, read_manifest
from rules.curam.model import Library, RuleClass
from rules.curam.plugins import Registry
from rules.curam.project import MARK
from rules.curam.rates import Rates
from rules.curam.rates_dmx import read_dmx_rates
from rules.curam.rates_files import read_rate_files
from rules.curam.reader import FIRST_STAND_INS, STAND_INS, read_library
from rules.curam.session import ENGLISH, Session, refuse_faulty
from rules.curam.values import plain
from rules.program import Coverage, Files, Finding
from rules.values import nearest
from schemas.errors import UsageError
from schemas.evaluation import FIRST_READING, READING


class Folder:
    def __init__(self, files: Files, coverage: Coverage | None = None, *, first_release: bool = False) -> None:
        """`first_release` gives it only the platform that release 0.1.0 had, for that release's stored decisions."""
        self.files = files
        self.is_marked = MARK in files
        self.library = library = Library()
        manifest = read_manifest(files)
        if isinstance(manifest, Finding):
            library.errors.append(manifest)
            manifest = Manifest()
        self.manifest = manifest
        components = manifest.components
        read_library(files, components, library, FIRST_STAND_INS if first_release else STAND_INS)
        link_classes(library)
        read_codes(files, components, library)
        self.data = Data(files, components)
        self.rates = Rates(library)
        read_rate_files(files, manifest.date_order, self.rates)
        read_dmx_rates(self.data, self.rates)
        self.rates.finish()
        bundles = Bundles(files, components, self.data, translated=self.is_marked)
        library.errors += bundles.faults
        self.linker = Linker(library, Registry(manifest.java, platform=not first_release), self.rates, bundles)
        self.linker.link()
        self.compiler = Compiler(library.attributes(), coverage)

    def find_class(self, name: str, attribute: str = "") -> RuleClass:
        """`Class` or `RuleSet.Class`, which has the attribute if one is named. Raises `UsageError`."""
        named = self.library.named(name)
        if not named:
            close = nearest(name, [cls.qualified if "." in name else cls.name for cls in self.library.classes()])
            raise UsageError(f"No rule set here has a class {name}.{f' Did you mean {close}?' if close else ''}")
        found = [cls for cls in named if not attribute or cls.find(attribute)] or [c for c in named if c.gap or c.fault]
        if not found:
            close = nearest(attribute, [each for cls in named for each in cls.visible()])
            raise UsageError(f"{name} has no attribute {attribute}.{f' Did you mean {close}?' if close else ''}")
        if len(found) > 1:
            raise UsageError(f"{name} is ambiguous. Write one of: {', '.join(cls.qualified for cls in found[:10])}.")
        return found[0]

    def listed_class(self, name: str) -> RuleClass:
        """The class whose objects the facts list under this name. Raises `UsageError`."""
        found = self.library.listed_as(name)
        return found[0] if len(found) == 1 else self.find_class(name)

    def absence(self, supplied: Supplied, reading: int = READING) -> Absence:
        """Rule sets that are no program have nowhere to say what an absence means, so there it means none."""

        def classes(names: Iterable[str]) -> list[RuleClass]:
            return list(dict.fromkeys(map(self.listed_class, names)))

        manifest = self.manifest
        declared = classes(manifest.none_if_absent) if manifest.entry and reading > FIRST_READING else None
        return Absence(self.library, supplied, classes(manifest.required or ()), declared)

    def session(self, absence: Absence, as_of: date, reading: int = READING, locale: str = ENGLISH) -> Session:
        start_of_day = datetime.combine(as_of, time(), ZoneInfo(self.manifest.timezone))
        return Session(self, absence.supplied.objects, start_of_day, absence.check, reading, locale)

    def evaluate(self, target: str, facts: Mapping[str, Any], as_of: date, assumed: list[str]) -> Any:
        """`Class.attribute` of an object with these facts, as JSON. Classes taken to have none join `assumed`.

        Raises `UsageError` for the target, `Refused` for the facts, and `EvaluationError` if it has no value.
        """
        name, _, attribute = target.rpartition(".")
        if not (name and attribute):
            raise UsageError(f"{target} does not name an attribute. Write Class.attribute or RuleSet.Class.attribute.")
        cls = self.find_class(name, attribute)
        refuse_faulty(cls)
        if cls.abstract:
            raise UsageError(f"{cls.qualified} is abstract, so it has no objects. Name one of its subclasses.")
        supplied = Supplied(self.library, cls, facts, linked=self.is_marked)
        session = self.session(absence := self.absence(supplied), as_of)
        try:
            return session.drive(lambda: plain(session.get(supplied.entry, attribute)))
        finally:
            assumed += absence.assumed
