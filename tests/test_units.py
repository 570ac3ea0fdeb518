import math

import pytest

from crawler import units


def test_durations_are_read():
    assert list(map(units.parse_duration, ["90", ".5", "1.5s", "250ms", " 15M ", "2 hours"])) == [
        90,
        0.5,
        1.5,
        0.25,
        900,
        7200,
    ]


def test_sizes_are_read():
    assert list(map(units.parse_size, ["1000", "1.5k", "500MB", "2 GiB"])) == [1000, 1500, 500 * 10**6, 2**31]


@pytest.mark.parametrize(
    "text", ["", "-1", "1,000", "nan", "inf", "1 furlong", "١٢", pytest.param("1" * 10**6 + "!", id="long")]
)
def test_anything_else_is_no_quantity(text):
    assert (units.parse_duration(text), units.parse_size(text)) == (None, None)


def test_quantities_are_shown_in_a_fitting_unit():
    durations = {0.05: "0.05 s", 90: "90 s", 900: "15 min", 86_400: "24 h", 10**6: "12 days", math.inf: "forever"}
    sizes = {999: "999 B", 1500: "1.5 kB", 999_999: "1 MB", 10**10: "10 GB"}
    assert {seconds: units.show_duration(seconds) for seconds in durations} == durations
    assert {size: units.show_size(size) for size in sizes} == sizes
    assert [units.show_count(count, "page") for count in (1, 1000)] == ["1 page", "1,000 pages"]
    assert units.show_time(86_400) == "1970-01-02 00:00:00 UTC"


def test_what_could_steer_a_terminal_is_spelled_out():
    assert units.printable("é\x1b[2J\r\n\x9b\u202e\udc80") == r"é\x1b[2J\r\n\x9b\u202e\udc80"
