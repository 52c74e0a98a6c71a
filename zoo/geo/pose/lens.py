"""The lens, from the options, the telemetry or a default, with the relative error of its focal length."""

import numpy as np

from zoo import notices
from zoo.flight.cameras import Intrinsics
from zoo.geo.camera import pinhole
from zoo.geo.options import GeoOptions, read_lens
from zoo.geo.pose import uncertainty
from zoo.geo.telemetry import Telemetry
from zoo.structures.boxes import Array


def choose_lens(
    log: Telemetry, size: tuple[int, int], options: GeoOptions, pixel_aspect: float = 1.0
) -> tuple[Intrinsics, Array, float]:
    """The intrinsics, each record's focal length over theirs, and the focal length's error."""
    stated = log.focal_35mm if log.has("focal_35mm") else 18 / np.tan(np.radians(log.field_of_view) / 2)
    optical, digital = _filled(stated, uncertainty.DEFAULT_FOCAL_35MM), _filled(log.zoom, 1.0)
    # Some cameras' focal length includes the digital zoom, and then the two change together.
    if np.ptp(np.log(digital)) > 0.05 and np.std(np.log(optical / digital)) < np.std(np.log(digital)) / 2:
        optical = optical / digital
    factors = optical / optical[0] * digital
    if options.lens:
        return read_lens(options.lens, size), factors, uncertainty.CALIBRATED_FOCAL
    error = uncertainty.FOCAL
    if not options.focal_length and np.isnan(stated).all():
        error = uncertainty.UNKNOWN_FOCAL
        notices.warn(
            f"the telemetry has no focal length, so about {optical[0]:.0f} mm is assumed; "
            "pass --focal-length or --lens for smaller errors"
        )
    elif not options.focal_length and digital.min() > 1.05 and np.ptp(digital) < 0.05:
        error = max(error, np.log(digital[0]) / 2)  # a steady zoom does not show whether it is included
        notices.warn(
            f"the logged {optical[0]:.0f} mm is taken not to include the digital zoom of {digital[0]:.1f}; "
            "pass --focal-length for smaller errors"
        )
    return pinhole(size, options.focal_length or optical[0], pixel_aspect), factors, error


def _filled(values: Array, default: float) -> Array:
    known = np.flatnonzero(values > 0)
    return (
        np.interp(np.arange(len(values)), known, values[known])
        if len(known)
        else np.full(len(values), default)
    )
