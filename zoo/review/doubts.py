"""The places in a track that a person should look at."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from zoo.review.contents import Contents
from zoo.review.tracks import LOST, OCCLUDED, TRACKING, TrackRows
from zoo.structures.boxes import Array, centres, mean_sides, to_corners

LOW_SCORE, SCORE_DROP = 0.5, 0.6
"""A score is doubtful below the first, if it is also below that share of its track's median."""
JUMP = 1.0
"""A change of the box's step between frames, in units of its `√(w·h)`."""
RESIZE = 1.5
APART = 1.0
"""Seconds. Signs that follow each other more closely are one place."""


@dataclass(frozen=True, order=True)
class Doubt:
    frame: int
    track: int
    reason: str


class Doubts:
    """For frames of `size` at `times`. Checked tracks, and what a person set, are not in doubt."""

    def __init__(self, times: Array, size: tuple[int, int]) -> None:
        self._times, self._size = times, size
        self._found: WeakKeyDictionary[TrackRows, list[tuple[int, str]]] = WeakKeyDictionary()

    def of(self, contents: Contents, track: int) -> list[Doubt]:
        """In the order of their frames."""
        rows = contents.rows[track]
        if contents.info[track].checked:
            return []
        if rows not in self._found:
            self._found[rows] = self._find(rows)
        return [Doubt(frame, track, reason) for frame, reason in self._found[rows]]

    def following(self, contents: Contents, frame: int, track: int, backward: bool) -> Doubt | None:
        """The next of any track, by frame and then by ID. After the last comes the first."""
        doubts = sorted((one for own in contents.rows for one in self.of(contents, own)), reverse=backward)
        here = frame, track
        later = (d for d in doubts if ((d.frame, d.track) < here if backward else (d.frame, d.track) > here))
        return next(later, doubts[0] if doubts else None)

    def _find(self, rows: TrackRows) -> list[tuple[int, str]]:
        signs = self._signs(rows)
        flagged = np.flatnonzero(np.any(list(signs.values()), axis=0) & ~rows.by_person)
        times = self._times[rows.frames[flagged] - 1]
        places = np.split(flagged, np.flatnonzero(np.diff(times) >= APART) + 1) if len(flagged) else []
        found = []
        for place in places:
            reason = next(reason for reason, sign in signs.items() if sign[place].any())
            found.append((int(rows.frames[place[signs[reason][place].argmax()]]), reason))
        return found

    def _signs(self, rows: TrackRows) -> dict[str, np.ndarray]:
        """The rows that show each sign, the gravest sign first."""
        seen, steps = rows.states == TRACKING, np.diff(rows.frames)
        usual = np.median(steps) if len(steps) else 1
        sides, corners = np.maximum(mean_sides(rows.boxes), 1), to_corners(rows.boxes)
        velocities = np.diff(centres(rows.boxes), axis=0) * (usual / steps[:, None])
        jumps = np.zeros(len(rows), bool)
        jumps[2:] = np.linalg.norm(np.diff(velocities, axis=0), axis=1) > JUMP * sides[2:]
        jumps[1:] |= (np.abs(np.diff(np.log(sides))) > np.log(RESIZE)) & (steps <= usual)
        jumps[1:] &= ~rows.by_person[:-1]
        inside = (
            np.minimum(corners[:, :2], self._size - corners[:, 2:]).min(axis=1) > sides / 2
        ) & rows.has_box
        place, times = np.arange(len(rows)), self._times[rows.frames - 1]
        low = min(LOW_SCORE, SCORE_DROP * np.median(rows.scores[seen])) if seen.any() else 0
        return {
            "is lost": rows.states == LOST,
            "ends in mid-image": inside & (place == len(rows) - 1) & (times <= self._times[-1] - APART / 2),
            "starts in mid-image": inside & (place == 0) & (times >= APART / 2),
            "has a gap": np.append(steps > 2 * usual, False),
            "jumps": jumps,
            "is occluded": rows.states == OCCLUDED,
            "has a low confidence": seen & (rows.scores < low),
        }
