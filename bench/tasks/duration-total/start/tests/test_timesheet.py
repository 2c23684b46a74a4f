from durations import parse
from timesheet import total


def test_parse():
    assert parse("1:30") == 90


def test_total():
    assert total(["1:30", "0:35"]) == "2:05"
