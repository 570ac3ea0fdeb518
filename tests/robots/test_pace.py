"""Beyond the RFC: Crawl-delay, Request-rate and Visit-time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.robots import Pace, RobotsTxt
from crawler.robots.pace import LONGEST, Rate
from crawler.robots.windows import Window
from crawler.units import DAY, HOUR, MINUTE


def pace(*lines):
    return RobotsTxt("\n".join(["User-agent: *", *lines])).for_agent("ourbot").pace


def at(hour, minute=0, second=0):
    return 20_000 * DAY + hour * HOUR + minute * MINUTE + second


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        *[("10", 10), ("1.5", 1.5), (".5", 0.5), ("0,5", 0.5), ("0", 0), ("86400", DAY), ("1e2", 100), ("10;", 10)],
        *[("10s", 10), ("2 minutes", 120), ("500ms", 0.5), ('"10"', 10), ("10 // be gentle", 10), ("10 please", 10)],
        *[pytest.param("9" * 5000, LONGEST, id="absurd"), ("", None), ("-5", None), ("soon", None), ("nan", None)],
    ],
)
def test_crawl_delay(value, seconds):
    assert pace(f"Crawl-delay: {value}").crawl_delay == seconds


@pytest.mark.parametrize(
    ("value", "gap"),
    [
        *[("1/5", 5), ("6/1m", 10), ("1/10s", 10), ("100/24h", 864), ("10/m", 6), ("1 / 2,5", 2.5), ("1/5 (peak)", 5)],
        *[("6 per minute", 10), ("1 page/5 seconds", 5), ("0/5", 0), ("1/0", 0), ("5", 0), ("5/", 0), ("1/x", 0)],
    ],
)
def test_request_rate(value, gap):
    assert pace(f"Request-rate: {value}").gap_at(at(12)) == gap


def test_the_slowest_of_all_that_apply_wins():
    lines = ["Crawl-delay: 3", "Crawl-delay: 2", "Request-rate: 1/1", "Request-rate: 1/9 0600-0759"]
    assert [pace(*lines, "Request-rate: 1/5 0700-0900").gap_at(at(hour)) for hour in (5, 7, 8)] == [3, 9, 5]


def test_outside_every_window_the_slowest_rate_holds():
    rates = pace("Request-rate: 20/1m 2100-0529", "Request-rate: 6/1m 0900-1659")
    assert [rates.gap_at(utc) for utc in (at(23), at(5, 29, 59), at(5, 30), at(12))] == [3, 3, 10, 10]


@pytest.mark.parametrize(
    "value", ["0600-0845", "06:00-08:45", "0600 - 0845", "600-845", "6:00–8:45 UTC", "06.00 to 08.45"]
)
def test_a_visit_time_lasts_through_its_last_minute(value):
    moments = [at(5, 59, 59), at(6), at(8, 45, 59), at(8, 46)]
    assert list(map(pace(f"Visit-time: {value}").is_open, moments)) == [False, True, True, False]


@pytest.mark.parametrize("between", ["\nVisit-time: ", ", ", " "])
def test_visit_times_add_up_and_cross_midnight(between):
    visits = pace(f"Visit-time: 2300-0100{between}1200-1300")
    assert [visits.is_open(at(hour)) for hour in (22, 23, 0, 2, 12)] == [False, True, True, False, True]


@pytest.mark.parametrize(
    "value", ["0000-2400", "nights", "2500-2600", "0670-0800", "not 9-17", "2024-01-01", "13am-2pm", ""]
)
def test_a_whole_day_or_an_unreadable_time_closes_nothing(value):
    visits = pace(f"Visit-time: {value}")
    assert (visits.is_open(at(12)), visits.next_change(at(12))) == (True, math.inf)


@pytest.mark.parametrize(
    ("value", "in_utc"),
    [
        *[("1am-5am", "01:00-05:00"), ("10 P.M. to 6:30 a.m.", "22:00-06:30"), ("12am-12pm", "00:00-12:00")],
        *[("noon until midnight", "12:00-23:59"), ("22:00-6am", "22:00-06:00"), ("22h-6h30", "22:00-06:30")],
        *[("0600-0845 GMT", "06:00-08:45"), ("06:00Z-08:45Z", "06:00-08:45"), ("0100-0500 +0200", "23:00-03:00")],
        *[("0600-0845 -0500", "11:00-13:45"), ("0600-0845 UTC-5", "11:00-13:45"), ("6-8 (GMT+5:30)", "00:30-02:30")],
        *[("06:00+02:00-08:00+02:00", "04:00-06:00"), ("1am EST-5am EST", "06:00-10:00"), ("CET 6-8", "05:00-07:00")],
        *[("0000-2400 CET", "23:00-22:59"), ("1-5 CST (UTC+8)", "17:00-21:00"), ("1-5 Asia/Tokyo", "16:00-20:00")],
        *[("1-5 GMT + 1", "00:00-04:00"), ("1-5 - 4 hours", "01:00-05:00"), ("1-5 Etc/GMT+5", "06:00-10:00")],
        *[("1-2, 4-5 EST", "06:00-07:00 09:00-10:00"), ("1-2 UTC; 4-5 CET", "01:00-02:00 03:00-04:00")],
    ],
)
def test_am_pm_zones_and_offsets_are_read(value, in_utc):
    assert " ".join(map(str, pace(f"Visit-time: {value}").visit_times)) == in_utc


@pytest.mark.parametrize(
    ("value", "in_utc"),
    [
        *[("1-5am", "01:00-05:00"), ("10-6am", "22:00-06:00"), ("9am-5", "09:00-17:00"), ("1-5 ET", "06:00-09:00")],
        *[("1-5 CET/CEST", "00:00-03:00"), ("1-5 Europe/Berlin", "00:00-03:00"), ("18-8 CST", "10:00-14:00")],
        *[("1-5 Central European Time", "00:00-03:00"), ("1-5 CST", "07:00-11:00"), ("1-5 local", "01:00-05:00")],
    ],
)
def test_an_ambiguous_time_opens_the_hours_that_its_readings_share_or_else_the_likeliest(value, in_utc):
    assert str(pace(f"Visit-time: {value}").visit_times[-1]) == in_utc


@pytest.mark.parametrize(
    ("window", "gaps"),
    [("9am-5pm EST", [1, 9]), ("EST 0900-1700", [1, 9]), ("9am-5pm ET", [9, 9]), ("0900-1700 local", [9, 9])],
)
def test_a_rate_keeps_to_its_zone_and_holds_all_day_when_in_doubt(window, gaps):
    rates = pace("Request-rate: 1/1", f"Request-rate: 1/9 {window}")
    assert [rates.gap_at(at(hour)) for hour in (10, 21)] == gaps


@given(st.lists(st.sampled_from([*"0129:-+ ,/", "12", "2400", "am", "pm", "ET", "UTC", "IST", "to"]), max_size=14))
def test_any_text_gives_windows_within_the_day(words):
    windows = pace(f"Visit-time: {''.join(words)}").visit_times
    assert all(0 <= minute < 1440 for window in windows for minute in (window.first, window.last))


MINUTES = st.integers(0, 1439)
WINDOWS = st.builds(Window, MINUTES, MINUTES)


@given(
    st.lists(st.builds(Rate, st.integers(1, 4), st.none() | WINDOWS), max_size=3),
    st.lists(WINDOWS, max_size=2),
    MINUTES,
)
def test_it_agrees_with_asking_minute_by_minute(rates, visits, now):
    def inside(window, minute):
        return window is None or (minute - window.first) % 1440 <= (window.last - window.first) % 1440

    def model(minute):
        gaps = [rate.gap for rate in rates if inside(rate.window, minute)] or [rate.gap for rate in rates]
        return max(gaps, default=0), any(inside(window, minute) for window in visits or [None])

    ours, utc, present = Pace(None, tuple(rates), tuple(visits)), at(0, now, 30), model(now)
    assert (ours.gap_at(utc), ours.is_open(utc)) == present
    assert ours.next_change(utc) == next((at(0, m) for m in range(now, now + 1441) if model(m) != present), math.inf)
