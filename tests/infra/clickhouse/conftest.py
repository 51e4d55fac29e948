import pytest

from decisis.operations import reading
from decisis.operations.access import Actor
from schemas.parsed import Identity
from tests.support.checks import resolution
from tests.support.households import MEALS, NORTH, VISITS, meals, write_pack
from tests.support.pipeline import application
from tests.support.snap import adult, household, income
from tests.support.trail import new_trail, visit

IN_DOUBT = household(adult(income=income(wages=1200)), state="IL")
TOOL_CALL = {"decisis.tool": "enrol", "decisis.call": "c-1"}


@pytest.fixture(scope="session")
def packs(tmp_path_factory):
    texts = {"meals": MEALS, "north": NORTH, "visits": VISITS.format(version="2.0.0", sensitive="true")}
    parent = tmp_path_factory.mktemp("packs")
    return [write_pack(parent, name, text) for name, text in texts.items()]


@pytest.fixture(scope="session")
def story(services, tmp_path_factory, packs):
    """A database with a little of everything, each record stored twice. Tests only read it."""
    with new_trail(services, tmp_path_factory, packs) as trail:
        trail.admin.command("SYSTEM STOP MERGES trace_log")
        made = trail.decide(
            [
                application("snap-1", subject_id="case-77", earned_income="$2,400.00"),
                application("snap-2", subject_id="case-77", earned_income="9000", as_of="2026-04-02"),
                application("snap-3", subject_id="case-78", as_of="2026-11-02", metadata=TOOL_CALL),
                application("snap-4", program="snap-us", as_of="2026-11-02") | {"facts": IN_DOUBT},
                visit("near", subject_id="case-1", claims={"bills": "7772"}, question="Is lupus covered?"),
                visit("over", income="2041", subject_id="case-2"),
                visit("unsure", income=None, subject_id="case-3"),
                visit("waits", size=7, income="1000", subject_id="case-4"),
                visit("reviewed", size=8, income="1000", subject_id="case-5"),
                visit("theirs", income="1234.56", tenant="north", subject_id="case-north"),
                visit("down", ssn="987-65-5553"),
                visit("corrected", size=0),
                visit("discarded", size=0),
                visit("parked", size=0),
                visit("replayed", size=0),
                meals("family", second={"citizen": False, "years_here": 2}, metadata={"office": "lupus clinic"}),
                b"\xff lupus",
            ]
        )
        trail.by_id = {record.request_id: record for record in made}
        made += trail.decide([resolution("reviewed", note="Saw lupus papers", facts={"size": 6})], channel="operators")
        made += trail.decide([visit("corrected", income="10", subject_id="case-6")])
        made += trail.decide([visit("replayed", income="10")], receipt=trail.by_id["replayed"].receipt, attempt=1)
        made += trail.decide([visit("parked", income="x")], receipt=trail.by_id["parked"].receipt, attempt=1)
        made.append(trail.act("park", trail.by_id["parked"]))
        made.append(trail.act("discard", trail.by_id["discarded"], reason="lupus case", details={"ssn": "987-65-4320"}))
        read = reading.action("audit show", Actor("kim"), trail.by_id["near"])
        made.append(trail.link("action", Identity(read.trace_id, tenant="default"), "", read))
        made += [trail.repeat(trail.by_id["near"], "again:0:1") for _ in range(2)]
        trail.store(made)
        yield trail


@pytest.fixture(scope="session")
def scratch(services, tmp_path_factory, packs):
    with new_trail(services, tmp_path_factory, packs) as made:
        yield made


@pytest.fixture
def trail(scratch):
    scratch.clear()
    return scratch
