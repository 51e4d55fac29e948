from datetime import date

from rules.values.timeline import START_OF_TIME, Timeline

MARCH, MAY, JUNE = (date(2026, month, 1) for month in (3, 5, 6))


def test_equal_neighbours_merge_but_true_is_not_one():
    timeline = Timeline([(START_OF_TIME, 1), (MARCH.toordinal(), 1), (MAY.toordinal(), True)])
    assert list(timeline.intervals()) == [(None, 1), (MAY, True)]


def test_a_value_holds_from_its_day_until_the_next_change():
    timeline = Timeline([(START_OF_TIME, "a"), (MARCH.toordinal(), "b"), (JUNE.toordinal(), "c")])
    assert [timeline.on(day) for day in (date.min, MARCH, MAY, date.max)] == ["a", "b", "b", "c"]
    assert timeline.between(MAY.toordinal(), JUNE.toordinal()) == [(MAY.toordinal(), "b")]
