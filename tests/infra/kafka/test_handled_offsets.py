from hypothesis import given, settings
from hypothesis import strategies as st

from infra.kafka.handled_offsets import HandledOffsets


@settings(max_examples=50, derandomize=True, database=None)
@given(st.frozensets(st.integers(0, 2**40)), st.integers(1, 99))
def test_what_is_written_is_read(unfinished, more):
    passed = HandledOffsets(max(unfinished, default=0) + more, unfinished)
    assert HandledOffsets.read(passed.text()) == passed


def test_a_text_too_long_for_the_broker_is_cut_and_covers_no_unfinished_record():
    unfinished = frozenset(range(5, 10**7, 10**4))
    text = HandledOffsets(10**7, unfinished).text()
    read = HandledOffsets.read(text)
    assert len(text) < 4096 and read.covers(6) and not any(map(read.covers, unfinished))


def test_a_record_stays_unfinished_until_it_has_been_taken_again():
    assert HandledOffsets(9, frozenset({1, 2, 7})).after(taken=5, unfinished=[2]) == HandledOffsets(
        9, frozenset({2, 7})
    )


def test_other_metadata_covers_nothing():
    assert {HandledOffsets.read(text) for text in (None, "", "passed/2:1,5", "note")} == {HandledOffsets()}
