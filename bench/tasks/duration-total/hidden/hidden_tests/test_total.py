from durations import parse
from timesheet import total


def test_parse():
    assert [parse("0:07"), parse("12:00")] == [7, 720]


def test_minutes_carry_and_hours_do_not_wrap():
    assert total(["23:45", "1:15", "0:09"]) == "25:09"


def test_nothing():
    assert total([]) == "0:00"
