"""Tracking everything in the footage, beside the tracks that a person has edited."""

import numpy as np

from zoo.datasets.mot.sequences import MotSequence
from zoo.pipelines.track import steps
from zoo.review.jobs import Progress, no_progress
from zoo.review.originals import tracks_of
from zoo.review.project import Project
from zoo.review.tracks import OCCLUDED, TrackRows
from zoo.structures.boxes import Array, centres, iou
from zoo.structures.rows import Rows, join
from zoo.structures.track_table import TrackTable
from zoo.tracking.multi.tracker import Tracker

SAME_OBJECT = 0.5
"""The IoU from which a new box is taken for that of an edited, or a rejected, track."""
MAX_LOOSENESS, MIN_NESTED_SHARE = 4, 0.8
"""So is a concentric box up to that ratio of sides, if it is so in that share of the tracks' frames."""
MIN_NEW_SHARE = 0.25
"""A new track of which less remains is dropped."""
_JOIN_EVERY = 256


def track_all(project: Project, tracker: Tracker, progress: Progress = no_progress) -> int:
    """Replace the unedited tracks in one edit, and return how many tracks are new."""
    clip = project.clip
    parts: list[Rows] = []
    predicted: set[tuple[int, int]] = set()
    names: tuple[str, ...] = ()
    for step in steps(tracker, MotSequence(clip.source, clip.source.rate)):
        progress(step.number, clip.count)
        # By time, since the run's numbers leave out any frames that did not decode.
        number = min(int(clip.times.searchsorted(step.time - 5e-5)) + 1, clip.count)
        parts.append(step.tracks.rows(number))
        if step.number % _JOIN_EVERY == 0:
            parts[-_JOIN_EVERY:] = [join(parts[-_JOIN_EVERY:])]
        predicted.update((one, number) for one in step.tracks.ids[~step.tracks.seen].tolist())
        names = step.tracks.names or tuple(tracker.detector.names)
    rows = join(parts)
    tracks = tracks_of(TrackTable(rows, clip.times[rows.frames - 1], names))
    with project.lock:
        contents, found = project.contents, []
        edited = {one: own for one, own in contents.rows.items() if contents.info[one].edited}
        known = contents.table(clip.times, {**edited, **contents.rejected}).rows
        for identity, track in tracks.items():
            track.rows.states[[(identity, n) in predicted for n in track.rows.frames.tolist()]] = OCCLUDED
            new = _without(track.rows, known)
            if len(new) >= MIN_NEW_SHARE * len(track.rows):
                found.append({"label": track.info.label, "rows": new.to_json()})
        project.edit({"op": "track", "found": found})
    return len(found)


def _without(rows: TrackRows, known: Rows) -> TrackRows:
    """The rows that are not of a known track's object."""
    others = known[np.isin(known.frames, rows.frames)]
    own = rows.frames.searchsorted(others.frames)
    same, nested = iou(rows.boxes[own], others.boxes) >= SAME_OBJECT, _nested(rows.boxes[own], others.boxes)
    for one in np.unique(others.ids[nested]):
        shared = others.ids == one
        if nested[shared].mean() >= MIN_NESTED_SHARE:
            same |= shared & nested
    return rows[~np.isin(np.arange(len(rows)), own[same])]


def _nested(first: Array, second: Array) -> np.ndarray:
    """Whether each pair looks like a tight and a loose box of one object."""
    small, large = np.minimum(first[:, 2:], second[:, 2:]), np.maximum(first[:, 2:], second[:, 2:])
    offset = np.abs(centres(first) - centres(second))
    return np.asarray(((offset <= large / 4) & (large <= MAX_LOOSENESS * small)).all(axis=1))
