from hypothesis import given, settings
from hypothesis import strategies as st

from infra.kafka.handled_offsets import Passed


@settings(max_examples=50, derandomize=True, database=None)
@given(st.frozensets(st.integers(0, 2**40)), st.integers(1, 99))
def test_what_is_written_is_read(unfinished, more):
    passed = Passed(max(unfinished, default=0) + more, unfinished)
    assert Passed.read(passed.text()) == passed


def test_a_text_too_long_for_the_broker_is_cut_and_covers_no_unfinished_record():
    unfinished = frozenset(range(5, 10**7, 10**4))
    text = Passed(10**7, unfinished).text()
    read = Passed.read(text)
    assert len(text) < 4096 and read.covers(6) and not any(map(read.covers, unfinished))


def test_a_record_stays_unfinished_until_it_has_been_taken_again():
    assert Passed(9, frozenset({1, 2, 7})).after(taken=5, unfinished=[2]) == Passed(9, frozenset({2, 7}))


def test_other_metadata_covers_nothing():
    assert {Passed.read(text) for text in (None, "", "passed/2:1,5", "note")} == {Passed()}
