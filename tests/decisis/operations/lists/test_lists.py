"""The paged lists, against the views that read the whole trail."""

import pytest
from msgspec.structs import replace

from decisis.operations.access import Forbidden, local_actor
from decisis.operations.audit.selection import Selection
from decisis.operations.dlq.selection import STATUSES
from decisis.operations.dlq.selection import Selection as Letters
from decisis.operations.filters import Filters
from decisis.operations.lists.decisions import comparisons, search, stored
from decisis.operations.lists.letters import groups, letters
from decisis.operations.lists.reviews import reviews
from decisis.operations.paging import Paging
from infra.clickhouse.migrations import migrate
from infra.clickhouse.store import decode_trace
from schemas.errors import NotFound, UsageError
from schemas.identity import trace_id
from schemas.parsed import Identity
from schemas.rollout import SideBySide
from tests.support.staff import staff
from tests.support.trail import new_trail, visit

HOST = local_actor()


@pytest.fixture(scope="module")
def trail(services, tmp_path_factory):
    with new_trail(services, tmp_path_factory) as trail:
        trail.settings = trail.settings.replace(kafka=None)  # it has no topics for the access log
        for chain, tenant in (("c:0", "north"), ("c:1", "south")):
            sizes = [2, 6, 3, 7, 8]
            sent = [visit(f"v{n}", size, tenant=tenant, subject_id=f"p{n % 2}") for n, size in enumerate(sizes)]
            trail.store(trail.decide(sent, chain))  # twice, as after a recorder's crash
        verdict = {"reviewer": "kim", "verdict": "approve", "resolves": trace_id("north", "v1")}
        resolution = {"request_id": "v1", "tenant": "north", "program": "clinic", "subject_id": "p1", "review": verdict}
        trail.decide([resolution], channel="operators")
        refuse_some(trail)
        compare_some(trail)
        yield trail


def refuse_some(trail):
    def refused(name, **fields):
        return trail.decide([visit(name, **{"income": "lots", "tenant": "north"} | fields)], "c:2")[0]

    refused("open"), refused("south", tenant="south"), refused("sized", size="many", income="1")
    refused("tool", metadata={"decisis.tool": "x"}), trail.decide([b"{"])
    refused("v0")  # after its decision
    trail.act("park", refused("parked"))
    trail.act("discard", refused("discarded"))
    for name in ("superseded", "discarded-then-sent"):
        letter = refused(name)
        if name != "superseded":
            trail.act("discard", letter)
        trail.decide([visit(name, tenant="north")])
    for name, again in (("replayed", {}), ("twice", {"size": "many", "income": "1"})):
        trail.act("replay", letter := refused(name))
        trail.decide([visit(name, tenant="north", **again)], receipt=letter.receipt, attempt=1)
    trail.act("replay", letter := refused("repeated"))
    trail.repeat(trail.auditor.decisions([trace_id("north", "v2")])[0], letter.receipt)


def compare_some(trail):
    trace = decode_trace(trail.auditor.decisions([trace_id("north", "v0")])[0].body)
    for name, other, matches, expected in (
        ("same", "eligible", True, False),
        ("expected", "ineligible", False, True),
        ("differs", "ineligible", False, False),
        ("unknown", "unknown", False, False),
    ):
        sides = SideBySide(
            "r1", "shadow", "baseline", "ruleset", "a", "b", "eligible", other, {}, {}, matches, expected, ""
        )
        body = replace(trace, evaluated=replace(trace.evaluated, comparison=sides))
        who = Identity(trace_id("west", name), request_id=name, tenant="west", program="clinic")
        trail.store([trail.link("decision", who, f"{'b' * 32}:0:{name}", body)])


def every(read, limit=2):
    items, after = [], None
    while True:
        page = read(Paging(limit, after))
        assert len(page.items) == limit or page.next is None
        items += page.items
        if (after := page.next) is None:
            return items


@pytest.mark.parametrize(
    ("selection", "where"),
    [
        (Selection(), "1"),
        (Selection(tenant="south", outcome="needs_review"), "tenant = 'south' AND outcome = 'needs_review'"),
        (Selection(subject="p1"), "subject_id = 'p1'"),
        (Selection(key="v1", tenant="north"), "request_id = 'v1' AND tenant = 'north'"),
        (Selection(ruleset="1.0.0", since="2001-01-01"), "1"),
    ],
)
def test_the_pages_of_a_search_hold_each_decision_once_the_newest_first(trail, selection, where):
    found = every(lambda paging: search(HOST, trail.settings, selection, paging), 3 if where == "1" else 1)
    wanted = trail.sql(f"SELECT trace_id FROM eligibility_traces WHERE {where} ORDER BY (decided_at, chain, seq) DESC")
    assert [each.trace_id for each in found] == [row["trace_id"] for row in wanted] != []


def test_the_queue_has_the_reviews_that_wait_the_longest_first(trail):
    waiting = every(lambda paging: reviews(HOST, trail.settings, Filters(), False, paging))
    assert [(each.tenant, each.request_id) for each in waiting] == [
        *(("north", name) for name in ("v3", "v4")),
        *(("south", name) for name in ("v1", "v3", "v4")),
    ]
    (done,) = reviews(HOST, trail.settings, Filters(), True, Paging()).items
    assert (done.request_id, done.reason, done.resolution.reviewer) == ("v1", "A visit is needed.", "kim")


@pytest.mark.parametrize("status", STATUSES)
def test_dead_letters_have_the_statuses_of_the_view(trail, status):
    found = every(lambda paging: letters(HOST, trail.settings, Letters(statuses=[status]), paging), 3)
    wanted = trail.sql("SELECT receipt, attempts, message FROM dead_letters WHERE status = {s:String}", s=status)
    assert sorted((x.receipt, x.attempts, x.message) for x in found) == sorted(tuple(r.values()) for r in wanted) != []


def test_a_group_selects_the_letters_that_it_counts(trail):
    found = every(lambda paging: groups(HOST, trail.settings, Letters(), paging))
    assert {(group.field, group.letters) for group in found} == {("income", 2), ("size", 2), ("", 1)}
    for group in found:
        chosen = Letters(stage=group.stage, reason_code=group.reason_code, field=group.field)
        with chosen.snapshot(trail.auditor) as (total, _):
            assert total == group.letters


def test_comparisons_are_found_by_how_the_sides_agree(trail):
    found = every(lambda paging: comparisons(HOST, trail.settings, "r1", None, paging))
    assert [(each.request_id, each.agreement) for each in found] == [
        (name, name) for name in ("unknown", "differs", "expected", "same")
    ]
    assert [x.request_id for x in comparisons(HOST, trail.settings, "r1", "differs", Paging()).items] == ["differs"]


def test_each_list_keeps_to_the_tenants_of_the_actor(trail):
    south, settings, paging = staff("auditor", tenant="south"), trail.settings, Paging()
    for page in (
        search(south, settings, Selection(), paging),
        search(south, settings, Selection(subject="p1"), paging),
        reviews(south, settings, Filters(), False, paging),
        letters(south, settings, Letters(), paging),
    ):
        assert {each.tenant for each in page.items} == {"south"}
    assert [group.letters for group in groups(south, settings, Letters(), paging).items] == [1]
    assert not comparisons(south, settings, "r1", None, paging).items
    with pytest.raises(Forbidden):
        search(south, settings, Selection(tenant="north"), paging)
    with pytest.raises(NotFound):
        stored(south, settings, trace_id("north", "v0"))


@pytest.mark.parametrize("after", ["x", "é", "W10", "WzEsImMiLC0xXQ"])
def test_a_cursor_of_another_kind_is_refused(trail, after):
    with pytest.raises(UsageError, match="not a cursor"):
        search(HOST, trail.settings, Selection(), Paging(after=after))


def test_the_migration_lists_what_an_earlier_release_stored(trail):
    query = "SELECT DISTINCT * FROM list_entries ORDER BY ALL", "SELECT DISTINCT * FROM settled_keys ORDER BY ALL"
    before = list(map(trail.sql, query))
    trail.tamper(
        "TRUNCATE TABLE list_entries",
        "TRUNCATE TABLE settled_keys",
        "ALTER TABLE migrations DELETE WHERE name = '0008_list_tables.sql'",
    )
    migrate(trail.settings)
    assert list(map(trail.sql, query)) == before
