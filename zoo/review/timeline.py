"""A track's states and confidence, reduced to the columns of the page's timeline."""

import numpy as np

from zoo.review.tracks import ABSENT, LOST, OCCLUDED, TRACKING, TrackRows

MAX_COLUMNS = 4096
_RANKS = {ABSENT: 1, TRACKING: 2, OCCLUDED: 3, LOST: 4}
_LETTERS = np.array(list(" atolp"))


def lane(rows: TrackRows, first: int, last: int, columns: int) -> dict[str, str]:
    """A letter and a digit for each of `columns` equal parts of the frames `first` to `last`.

    The letter is `p` if a person set a box there, and otherwise the initial of the worst state, or a space.
    The digit is the lowest confidence, in tenths.
    """
    rows = rows[rows.frames.searchsorted(first) : rows.frames.searchsorted(last, "right")]
    places = (rows.frames - first) * columns // (last - first + 1)
    ranks = np.array([_RANKS[state] for state in sorted(_RANKS)])[rows.states]
    ranks[rows.by_person & rows.has_box] = len(_LETTERS) - 1
    worst, lowest = np.zeros(columns, int), np.ones(columns)
    np.maximum.at(worst, places, ranks)
    np.minimum.at(lowest, places[rows.has_box], rows.scores[rows.has_box])
    digits = np.clip(10 * lowest, 0, 9).astype(int).astype(str)
    return {"states": "".join(_LETTERS[worst]), "scores": "".join(digits)}
