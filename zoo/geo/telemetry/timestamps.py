"""Dates and times of day, as cameras, loggers and spreadsheets write them."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from math import nan

_YEAR_FIRST = re.compile(r"(\d{4})[-/.:](\d\d?)[-/.:](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_CLOCK = re.compile(
    r"(?<![\d:])(\d\d?):(\d\d):(\d\d)(?:[.,](\d{1,9}))?(?![\d:])\s?([ap]m)?\s?(z|utc|[-+]\d\d:?\d\d)?", re.I
)


def time_of_day(text: str) -> float:
    """The seconds since midnight, in UTC if `text` names its zone. `NaN` if it has no time with seconds."""
    if not (match := _CLOCK.search(text)):
        return nan
    hours, minutes, seconds, fraction, half, zone = match.groups()
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    east = (
        int(zone[0] + "1") * (3600 * int(zone[1:3]) + 60 * int(zone[-2:])) if zone and zone[0] in "+-" else 0
    )
    return 3600 * hour + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}") - east


def names_zone(text: str) -> bool:
    """Whether a time states its zone, so that `time_of_day` is in UTC."""
    return bool((match := _CLOCK.search(text)) and match[6])


def midnight(text: str) -> float:
    """The POSIX time at which the date in `text` starts. `NaN` for none, or for one such as 01/02/2024."""
    if match := _YEAR_FIRST.search(text):
        return _midnight(*match.groups())
    if match := _YEAR_LAST.search(text):
        first, second, year = match.groups()
        days = {_midnight(year, first, second), _midnight(year, second, first)} - {nan}
        return days.pop() if len(days) == 1 else nan
    return nan


@lru_cache(64)
def _midnight(year: str, month: str, day: str) -> float:
    try:
        return datetime(int(year), int(month), int(day), tzinfo=UTC).timestamp()
    except ValueError:
        return nan
