import logging
import warnings

import numpy as np
import pytest

from zoo.errors import InputError
from zoo.geo.telemetry import read_telemetry

INSERTS = [
    b"\n",
    b"\n\n",
    b",",
    b'"',
    b"-",
    b"9" * 400,
    b"nan",
    b"1e999",
    b"-->",
    b"\0",
    b"\xff",
    b"(",
    b":",
    b".",
]


def mutated(data, rng):
    """`data` after one to four cuts, deletions, insertions, repeats or changed bytes."""
    for _ in range(rng.integers(1, 5)):
        at, span = int(rng.integers(len(data) + 1)), int(rng.geometric(0.05))
        head, tail = data[:at], data[at:]
        data = [
            head,
            head + tail[span:],
            head + INSERTS[rng.integers(len(INSERTS))] + tail,
            head + data[max(at - 30 * span, 0) : at] + tail,
            head + rng.bytes(1) + tail[1:],
            head + bytes([rng.integers(48, 58)]) + tail[1:],
        ][rng.integers(6)]
    return data


def check_records(telemetry):
    assert len(telemetry) and np.all(np.diff(telemetry.time) > 0)
    for found in (telemetry, telemetry.at(np.linspace(-2, 70, 50))):
        assert np.array_equal(np.isnan(found.latitude), np.isnan(found.longitude))
        assert not (np.abs(found.longitude) > 180).any() and not (np.abs(found.heading) > 180).any()
    assert not (np.abs(telemetry.latitude) > 90).any()


@pytest.fixture
def fuzz(tmp_path, caplog):
    """Read seeded mutations of a file: each must give valid records, or one line that names the file."""
    caplog.set_level(logging.ERROR, "zoo")

    def run(sample, count, read=read_telemetry, check=check_records):
        data, path, rng, good = (
            sample.read_bytes(),
            tmp_path / f"fuzzed{sample.suffix}",
            np.random.default_rng(0),
            0,
        )
        for _ in range(count):
            path.write_bytes(mutated(data, rng))
            try:
                with warnings.catch_warnings(action="error", category=RuntimeWarning):
                    check(read(path))
                good += 1
            except InputError as error:
                assert str(error).startswith(str(path)) and "\n" not in str(error)
        assert good > count / 4

    return run
