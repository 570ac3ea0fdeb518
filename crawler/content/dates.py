"""Dates as HTTP writes them."""

import calendar
from email.utils import parsedate_to_datetime


def parse_http_date(text: str) -> float | None:
    try:
        return calendar.timegm(parsedate_to_datetime(text).utctimetuple())  # a naive time is UTC
    except (ValueError, OverflowError):
        return None
