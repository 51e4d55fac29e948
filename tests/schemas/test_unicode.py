import sys
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from schemas import unicode

MARKS = "\u0301\u0316\u0323\u0344\u0345\u05b0\u0f71\u0f72\u0f73\u3099\uff9e\U0001d165\U0001d16d"
RUNS = st.text(MARKS, min_size=20, max_size=80) | st.text(MARKS + "\u034f\u2260\U0001f600", min_size=20, max_size=80)
TEXTS = st.lists(RUNS | st.text("aeé\u1ec7\u1100\u1161\uff76\u304b", max_size=3) | st.text(max_size=3)).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]), TEXTS)
def test_the_result_is_that_of_the_standard_library(form, text):
    assert unicode.normalize(form, text) == unicodedata.normalize(form, text)


def test_every_character_that_can_prolong_a_run_of_marks_is_known():
    characters = map(chr, range(min(sys.maxunicode, 0x1FFFF)))
    marks = "".join(c for c in characters if unicodedata.combining(unicodedata.normalize("NFKD", c)[0]))
    assert unicode._MAYBE_MARKS.fullmatch(marks)
