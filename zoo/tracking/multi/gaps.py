"""Offline gap filling: it uses future frames, so it is never the default."""

import numpy as np

from zoo.structures.boxes import Array
from zoo.structures.rows import Rows, join


def fill_gaps(rows: Rows, times: Array, longest: float) -> Rows:
    """`rows`, with each track's gaps of up to `longest` seconds filled by linear interpolation.

    `times[f - 1]` is the time of frame `f`.
    """
    kept = rows[np.lexsort((rows.frames, rows.ids))]
    steps, spans = np.diff(kept.frames), np.diff(times[kept.frames - 1])
    gaps = np.flatnonzero((np.diff(kept.ids) == 0) & (steps > 1) & (spans > 0) & (spans <= longest + 1e-9))
    lengths = steps[gaps] - 1
    index = np.repeat(gaps, lengths)
    before, after = kept[index], kept[index + 1]
    frames = before.frames + 1 + np.arange(len(index)) - np.repeat(lengths.cumsum() - lengths, lengths)
    fraction = (times[frames - 1] - times[before.frames - 1]) / spans[index]
    boxes = before.boxes + fraction[:, None] * (after.boxes - before.boxes)
    return join(
        [kept, Rows(frames, before.ids, boxes, np.minimum(before.scores, after.scores), before.classes)]
    )
