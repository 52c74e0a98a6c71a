"""Flight logs as CSV: Airdata's, Litchi's, those converted from DJI's flight records, and users' own."""

import csv
import re
from dataclasses import dataclass
from math import degrees, nan
from pathlib import Path

import numpy as np

from zoo import notices
from zoo.errors import InputError
from zoo.geo.telemetry.cleaning import clean, position_step
from zoo.geo.telemetry.record import Telemetry
from zoo.geo.telemetry.text import read_log_text
from zoo.geo.telemetry.timestamps import midnight, names_zone, time_of_day
from zoo.io.tables import MISSING
from zoo.structures.boxes import Array

_LENGTH = dict.fromkeys(("", "m", "meter", "meters", "metre", "metres"), 1.0) | {"ft": 0.3048, "feet": 0.3048}
_ANGLE = dict.fromkeys(("", "°", "deg", "degree", "degrees"), 1.0) | dict.fromkeys(
    ("rad", "radians"), degrees(1)
)
_TIME = (
    dict.fromkeys(("", "s", "sec", "second", "seconds"), 1.0)
    | dict.fromkeys(("ms", "millisecond", "milliseconds"), 1e-3)
    | dict.fromkeys(("us", "μs", "microsecond", "microseconds"), 1e-6)
)
_COLUMNS = {
    "latitude": (_ANGLE, "osdlatitude latitude lat gpslatitude gpslat"),
    "longitude": (_ANGLE, "osdlongitude longitude longtitude lon lng long gpslongitude gpslon gpslong"),
    "height": (_LENGTH, "heightabovetakeoff osdheight relalt relativealtitude relativealt ascent height"),
    "altitude": (_LENGTH, "altitudeabovesealevel absalt absolutealtitude altitudeamsl altitudemsl"),
    "unlabelled_altitude": (_LENGTH, "altitude alt"),
    "heading": (_ANGLE, "gimbalheading gimbalyaw gbyaw cameraheading camerayaw"),
    "pitch": (_ANGLE, "gimbalpitch gbpitch camerapitch gimbalpitchraw"),
    "roll": (_ANGLE, "gimbalroll gbroll cameraroll gimbalrollraw"),
    "aircraft_heading": (_ANGLE, "compassheading osdyaw droneyaw aircraftheading yaw heading"),
    "aircraft_pitch": (_ANGLE, "osdpitch dronepitch aircraftpitch pitch"),
    "aircraft_roll": (_ANGLE, "osdroll droneroll aircraftroll roll"),
    "focal_35mm": ({"": 1.0, "mm": 1.0}, "focal35mm focallen"),
    "field_of_view": (_ANGLE, "fieldofview hfov"),
    "zoom": ({"": 1.0, "x": 1.0}, "zoom dzoomratio dzoom"),
    "gps_error": (_LENGTH, "gpserror horizontalaccuracy eph"),
}
"""Each channel's units, and its column names in order of preference, as lower-case letters and digits."""
_ELAPSED = "time osdflytime flytime flighttime elapsed elapsedtime seconds t timestamp"
_CLOCK = "datetime datetimeutc customdatetime customupdatetime timestamp time utc"
_RECORDING = "isvideo customisvideo cameraisvideo istakingvideo recording"
_NOT_RECORDING = MISSING | {"0", "0.0", "0,0", "false", "no"}
_NAME = re.compile(r"(.*?)(?:[(\[]([^()\[\]]*)[)\]]|[_ ](m|ft|feet|deg|rad|s|ms|us))?")
_MAX_TITLE_LINES = 50
_DAY = 86_400


def read_log_table(path: Path, rate: float | None = None) -> Telemetry:
    """The records of a CSV log. One with a `frame` column is on the clock of a video of this `rate`."""
    table = _LogTable.read(path)
    channels = {}
    for channel, (units, names) in _COLUMNS.items():
        if (column := table.find(names)) is not None:
            # Litchi's raw angles are in tenths of a degree. Its raw yaw is not always from north.
            channels[channel] = table.numbers(column, units) / (
                10 if table.names[column][-3:] == "raw" else 1
            )
            if channel not in ("latitude", "longitude"):
                table.report_malformed(column, channels[channel])
    if table.find("istakingvideo") is not None and "unlabelled_altitude" in channels:
        channels["height"] = channels.pop("unlabelled_altitude")  # Litchi's is above the take-off point
    if "height" in channels and "unlabelled_altitude" in channels:
        channels.setdefault("altitude", channels.pop("unlabelled_altitude"))
    if (column := table.find(_RECORDING)) is not None:
        channels["recording"] = np.array(
            [cell.lower() not in _NOT_RECORDING for cell in table.cells(column)], float
        )
    time, channels["timestamp"], utc, alignment = _times(table, rate)
    latitudes, longitudes = (table.cells(table.need(_COLUMNS[name][1])) for name in ("latitude", "longitude"))
    damaged = np.isnan(channels["latitude"] + channels["longitude"]) & [
        a.lower() not in MISSING or b.lower() not in MISSING
        for a, b in zip(latitudes, longitudes, strict=True)
    ]
    return clean(
        str(path),
        time,
        channels,
        lambda row: f"line {table.lines[row]}",
        damaged,
        utc=utc,
        alignment=alignment,
        position_step=position_step(cell.replace(",", ".") for cell in latitudes),
    )


@dataclass(frozen=True)
class _LogTable:
    """A log's cells. Unlike in `zoo.io.tables`, a bad row is no error: a log ends where the power did."""

    path: Path
    header_line: int
    names: list[str]
    units: list[str]
    rows: list[list[str]]
    lines: list[int]

    @classmethod
    def read(cls, path: Path) -> "_LogTable":
        lines = read_log_text(path).split("\n")
        number, separator, names, units = _find_header(path, lines)
        rows = {n: _split(line, separator) for n, line in enumerate(lines[number:], number + 1)}
        rows = {n: row for n, row in rows.items() if any(map(str.strip, row)) and row[0][:1] != "#"}
        below = [cell.strip(" ()[]-").lower() for cell in rows.get(number + 1, [])]
        if below and not re.search(r"\d", "".join(below)) and set(below) & {*_LENGTH, *_ANGLE, *_TIME} - {""}:
            units = [unit or stated for unit, stated in zip(units, below + [""] * len(units), strict=False)]
            del rows[number + 1]
        if not rows:
            raise InputError(f"{path}, line {number}: no rows follow the header")
        # Cells that have moved, or a last one that is cut short, would be read as other values.
        width = int(np.bincount([len(row) for row in rows.values()]).argmax())
        if len(lines) in rows and len(rows[len(lines)]) < max(width, len(names)):
            rows[len(lines)][-1] = ""
        if width > len(names) and any(any(row[len(names) :]) for row in rows.values() if len(row) == width):
            raise InputError(f"{path}, line {min(rows)}: {width} values under a header of {len(names)}")
        even = sum(len(row) == width for row in rows.values()) > 0.8 * len(rows)
        for line, row in rows.items():
            if even and len(row) != width and line != len(lines) and not _only_text_differs(row, width):
                row.clear()
        return cls(path, number, names, units, list(rows.values()), list(rows))

    def find(self, names: str) -> int | None:
        return next((self.names.index(name) for name in names.split() if name in self.names), None)

    def need(self, names: str) -> int:
        return next(self.names.index(name) for name in names.split() if name in self.names)

    def cells(self, column: int) -> list[str]:
        return [row[column].strip() if column < len(row) else "" for row in self.rows]

    def numbers(self, column: int, units: dict[str, float]) -> Array:
        """A column in standard units, with `NaN` for text."""
        name, unit = self.names[column], self.units[column]
        if unit not in units:
            raise InputError(
                f"{self.path}, line {self.header_line}: the unit {unit[:20]!r} of {name} is none of "
                + ", ".join(filter(None, units))
            )
        cells = self.cells(column)
        try:
            values = np.array(cells, float) if not self._decimal_comma else self._lenient(cells)
        except ValueError:
            values = self._lenient(cells)
        return np.where(np.abs(values) < 1e20, values, nan) * units[unit]

    def report_malformed(self, column: int, values: Array) -> None:
        """Warn of the first cell that starts as a number but is none. Other text stands for no value."""
        cells = self.cells(column)
        for row in [row for row in np.flatnonzero(np.isnan(values)) if re.match(r"-?\d", cells[row])][:1]:
            notices.warn(f"{self.path}, line {self.lines[row]}: {self.names[column]} is not a number")

    @property
    def _decimal_comma(self) -> bool:
        """The latitudes always have decimals, so they show which mark is the file's."""
        column = self.need(_COLUMNS["latitude"][1])
        sample = "".join(row[column] for row in self.rows[:: len(self.rows) // 100 + 1] if column < len(row))
        return sample.count(",") > sample.count(".")

    def _lenient(self, cells: list[str]) -> Array:
        group = "." if self._decimal_comma else ","
        grouping = re.compile(rf"(?<=\d)[{group} '’](?=\d{{3}}(?!\d))")
        values = {
            cell: _number(grouping.sub("", cell).replace(",", ".").replace("−", "-")) for cell in set(cells)
        }
        return np.array([values[cell] for cell in cells])


def _only_text_differs(row: list[str], width: int) -> bool:
    """Whether a row is too wide because its last cell is a message with separators in it."""
    return len(row) > width and np.isnan(_number(row[width - 1])) and bool(row[width - 1].strip())


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return nan


def _split(line: str, separator: str) -> list[str]:
    # Line by line, so that a stray quote spoils one row and not the rest.
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str], list[str]]:
    """The header's line number and separator, and each column's name and unit."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES], 1):
        for separator in ",;\t|":
            parts = [_NAME.fullmatch(cell.strip().lower()[:200]) for cell in _split(line, separator)]
            names = [re.sub(r"[^a-z0-9]", "", part[1]) if part else "" for part in parts]
            if all(set(names) & set(_COLUMNS[name][1].split()) for name in ("latitude", "longitude")):
                return number, separator, names, [(p[2] or p[3] or "").strip() if p else "" for p in parts]
    raise InputError(f"{path}, line 1: expected a header with latitude, longitude and time columns")


def _times(table: _LogTable, rate: float | None) -> tuple[Array, Array, bool, str]:
    """Each row's time and timestamp, whether that is UTC, and how the time relates to the video's."""
    clock, timestamps, utc = _clock(table)
    time = _elapsed(table)
    if time is None:
        time = None if clock is None else clock - clock[np.isfinite(clock)][0]
    elif np.nanmedian(time) > 1e9:  # POSIX time, in seconds or in an unstated fraction of them
        timestamps, utc = time / 1000 ** np.floor(np.log10(np.nanmedian(time)) / 3 - 3), True
        time = timestamps - timestamps[np.isfinite(timestamps)][0]
    elif np.isfinite(lag := timestamps - time).any():
        # A clock in whole seconds is right at the moment when it ticks.
        whole = not np.nansum(timestamps % 1)
        timestamps = time + np.nanquantile(lag, 0.95 if whole else 0.5)
    column = table.find("frame framecnt frameindex framenumber")
    if column is not None and np.isfinite(frames := table.numbers(column, {"": 1.0})).any():
        frames -= np.nanmin(frames) == 1
        if rate:
            return frames / rate, timestamps, utc, "frame numbers"
        if time is not None and np.nanmin(frames) == 0:
            return time - time[np.isfinite(time)][0], timestamps, utc, "frame numbers"
    if time is None:
        raise InputError(
            f"{table.path}, line {table.header_line}: no column time(s), nor a datetime with seconds"
        )
    return time, timestamps, utc, ""


def _elapsed(table: _LogTable) -> Array | None:
    for name in _ELAPSED.split():
        for column in (i for i, found in enumerate(table.names) if found == name):
            if any(np.isfinite(_number(re.sub(r"[,. '’]", "", cell))) for cell in table.cells(column)[:20]):
                values = table.numbers(column, _TIME | {"utc": 1.0})
                if np.isfinite(values).any():
                    return values
    return None


def _clock(table: _LogTable) -> tuple[Array | None, Array, bool]:
    """From a column of times of day: seconds that go on past midnight, POSIX times, and whether in UTC."""
    for name in _CLOCK.split():
        column = table.find(name)
        if column is None:
            continue
        cells = table.cells(column)
        parsed = {cell: time_of_day(cell) for cell in set(cells)}
        clock = np.array([parsed[cell] for cell in cells])
        known = np.flatnonzero(np.isfinite(clock))
        if not len(known):
            continue
        clock[known] = np.unwrap(clock[known], period=_DAY)
        dates = table.find("customdate date")
        date = cells[known[0]] + ("" if dates is None else " " + table.cells(dates)[known[0]])
        # DJI's flight records are in UTC, unless the converter says otherwise.
        stated = table.units[column] or ("utc" if name.startswith("custom") or "utc" in name else "")
        return clock, midnight(date) + clock, stated == "utc" or names_zone(date)
    return None, np.full(len(table.rows), nan), False
