from hypothesis import given, settings
from hypothesis import strategies as st

from decisis.operations.audit.chain import ChainCheck, Link, Signed
from decisis.operations.audit.checkpoints import SignedHead
from decisis.operations.audit.findings import KEPT, Verification
from schemas.trace import GENESIS


def links(count):
    return [Link(n, f"h{n - 1}" if n > 1 else GENESIS, f"h{n}", True, "t", f"r{n}", 0) for n in range(1, count + 1)]


def check(rows, heads):
    signed, result = Signed(due_ms=0), Verification()
    for head in heads:
        signed.add(head, signed_ms=0)
        signed.thin()
    checker = ChainCheck("c", signed, result)
    checker.walk(sorted(rows))
    checker.finish()
    return result


@settings(derandomize=True, deadline=None)
@given(st.data(), st.integers(0, 12))
def test_no_mix_of_repeats_lag_and_checkpoint_times_raises_an_alarm(data, stored):
    rows = [row for row in links(stored) for _ in range(data.draw(st.integers(1, 3)))]
    seqs = data.draw(st.lists(st.integers(1, 15), max_size=4))
    result = check(rows, [SignedHead(n, f"h{n}", data.draw(st.integers(0, min(n, stored)))) for n in seqs])
    head = max(seqs, default=0)
    assert result.findings == []
    assert (result.records, result.pending, result.unsigned) == (stored, max(0, head - stored), max(0, stored - head))


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 10), min_size=1), st.sets(st.integers(1, 10)))
def test_exactly_the_records_that_were_edited_or_deleted_are_named(edited, deleted):
    rows = [row._replace(intact=row.seq not in edited) for row in links(10) if row.seq not in deleted]
    findings = check(rows, [SignedHead(10, "h10", 10)]).findings
    assert {f.seq for f in findings if f.kind == "edited"} == edited - deleted
    assert {n for f in findings if f.kind != "edited" for n in range(f.seq, f.last_seq + 1)} == deleted


def test_years_of_checkpoints_take_bounded_memory_and_still_place_a_rewrite():
    rows = links(20_000)
    rows[5000:] = [row._replace(prev_hash=f"x{row.seq - 1}", record_hash=f"x{row.seq}") for row in rows[5000:]]
    rows[5000] = rows[5000]._replace(prev_hash="h5000")
    (finding,) = check(rows, (SignedHead(n, f"h{n}", n) for n in range(1, 20_001))).findings
    assert finding.kind == "rewritten" and finding.seq <= 5001 <= finding.last_seq
    assert 1 < finding.last_seq - finding.seq < 200


def test_every_finding_is_counted_though_only_the_first_are_kept():
    result = check([row._replace(intact=False) for row in links(KEPT + 5)], [])
    assert (len(result.findings), result.finding_count) == (KEPT, KEPT + 5)
