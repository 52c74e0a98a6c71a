"""Tracks of the objects around the subject. One that was seen beside the subject can never become it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from zoo.structures.boxes import Array, centres, from_centres, iou, mean_sides
from zoo.tracking.loop.embedding import INITIAL_DISTANCE, log_distance
from zoo.tracking.loop.tuning import Tuning

MAX_TRACKS, MERGED_AGE = 48, 2.5
"""A track that overlaps the subject is probably hidden by it, and lasts this many times longer."""
CONTACT_TIME, STORE_PERIOD = 2.0, 1.0
"""Seconds: for which a track that overlapped the subject is in doubt, and between its stored appearances."""
VELOCITY_TIME, IN_VIEW = 0.4, 0.2
"""Seconds: the time constant of a track's velocity, and for which an observed track counts as in view."""
COLOUR_RATE, NEW_TRACK_DRIFT = 0.2, 3
"""A new track's velocity is unknown, so its error grows this many times faster."""


@dataclass(frozen=True)
class Entry:
    """What the motion prior said of a position: see `MotionPrior.evidence` and `reachable`."""

    innovation: float = 0.0
    uncertainty: float = 0.0
    out_of_reach: bool = False


@dataclass(eq=False)
class Neighbour:
    """An object that is not, or not yet, known to be the subject."""

    box: Array
    colours: np.ndarray
    velocity: Array
    first: Entry
    """Where it was when it appeared, or when the subject was last seen. Later places add nothing."""
    apart: float = 0
    """How often it was observed apart from the subject."""
    twin: bool = False
    """Whether, beside the subject, it had the very same colours."""
    detected: bool = False
    """Whether the detector or the tracker has responded to it: it is no mere patch of background."""
    age: float = 0.0
    unseen: float = 0.0
    merged: bool = False
    """Whether it overlaps the subject, so that one detection may cover both."""
    since_contact: float = np.inf
    """For how long the subject has been seen since they overlapped."""
    lead: float = 0.0
    """Since then, the sum by which its identity scores were higher than the tracked box's."""
    subject_distance: float = 0.0
    """The log distance of its latest colours to the subject's."""
    change: float = 0.0
    """By how much, in log distance, its latest colours are nearer to the subject's than to its own."""
    correction: float = 0.0
    """What the embedder and the tracker last added to the log odds of its colours."""
    stored: float = -np.inf
    """Its `age` when its appearance was last stored as a distractor's."""

    @property
    def has_crossed(self) -> bool:
        """Whether it overlapped the subject so recently that their tracks may have been exchanged."""
        return self.since_contact < CONTACT_TIME

    @property
    def is_due(self) -> bool:
        """Whether to store its appearance again."""
        return self.age - self.stored > STORE_PERIOD


@dataclass(frozen=True)
class Observations:
    """One frame's boxes, with their colour histograms and what they would mean for the subject."""

    boxes: Array
    detected: NDArray[np.bool_]
    colours: np.ndarray
    subject_distance: Array
    """The log colour distance to the subject's templates."""
    entries: list[Entry]


class Neighbours:
    """A multi-object tracker on position, size and colour, in which the subject competes for the boxes."""

    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self.start()

    def start(self) -> None:
        """Forget every track."""
        self.tracks: list[Neighbour] = []
        self.crowd = 0.0
        """The running mean of the number of look-alikes, while the subject was seen."""
        self._subject_seen, self._since_twin = True, np.inf

    @property
    def twin_unaccounted(self) -> bool:
        """Whether the track of an object identical to the subject has lately ended, or crossed it."""
        return self._since_twin < self.tuning.twin_memory

    def is_distractor(self, track: Neighbour) -> bool:
        """Whether `track` is known not to be the subject."""
        return track.apart >= self.tuning.neighbour_hits

    def distractors(self) -> list[Neighbour]:
        return [track for track in self.tracks if self.is_distractor(track)]

    def advance(self, warp: Array, elapsed: float, subject_seen: bool) -> None:
        """Predict every track in the next image, to which the camera's `warp` leads."""
        age, self._subject_seen = self.tuning.neighbour_age, subject_seen
        twins = [track for track in self.distractors() if track.twin]
        self.tracks = [t for t in self.tracks if t.unseen + elapsed <= age * (MERGED_AGE if t.merged else 1)]
        escaped = any(track.has_crossed or track not in self.tracks for track in twins)
        self._since_twin = 0.0 if escaped else self._since_twin + elapsed * subject_seen
        if subject_seen:
            count = sum(
                t.detected and t.subject_distance < self.tuning.lookalike_distance for t in self.distractors()
            )
            self.crowd += min(1, elapsed / CONTACT_TIME) * (count - self.crowd)
        if not self.tracks:
            return
        boxes, velocities = (
            np.array([getattr(t, name) for t in self.tracks]) for name in ("box", "velocity")
        )
        moved = (centres(boxes) + elapsed * velocities) @ warp[:, :2].T + warp[:, 2]
        for track, box in zip(self.tracks, from_centres(moved, boxes[:, 2:] * warp.diagonal()), strict=True):
            track.box, track.age, track.unseen = box, track.age + elapsed, track.unseen + elapsed
            track.since_contact += elapsed * subject_seen

    def subject_costs(self, seen: Observations, expected: Array, unseen: float, tracked: Array) -> Array:
        """The subject's row of the assignment. The short-term tracker found it at `tracked`."""
        costs = self._costs(expected[None], np.array([unseen]), seen.boxes, seen.subject_distance[None])[0]
        return np.asarray(costs - self.tuning.link_tracker * iou(seen.boxes, tracked))

    def update(
        self, seen: Observations, subject_costs: Array | None = None, exited: bool = False
    ) -> tuple[list[Neighbour], Array]:
        """Each observation's track, and what the distractors' assignment would lose without that observation.

        The track is a new one if the subject, or nothing, explains the box best. If the subject has `exited`
        the image, an object that appears out of its reach is a distractor at once.
        """
        known, count = self.tracks, len(seen.boxes)
        gains = np.maximum(self.tuning.link_gate - self._track_costs(seen), 0)
        contested = _marginal_gains(gains[[self.is_distractor(track) for track in known]])
        if subject_costs is not None:
            if not self._subject_seen:  # a hidden subject cannot take a box from a distractor in plain view
                held = gains[[self.is_distractor(track) and track.unseen < IN_VIEW for track in known]]
                rows, columns = linear_sum_assignment(held, maximize=True)
                taken = np.isin(np.arange(count), columns[held[rows, columns] > 0])
                subject_costs = np.where(taken, np.inf, subject_costs)
            gains = np.vstack([gains, np.maximum(self.tuning.link_gate - subject_costs, 0)])
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        owners = {column: known[row] for row, column in pairs if row < len(known) and gains[row, column] > 0}
        for column, track in owners.items():
            self._correct(track, seen, column)
        for column in sorted({*range(count)} - owners.keys()):
            owners[column] = Neighbour(
                seen.boxes[column], seen.colours[column], np.zeros(2), seen.entries[column]
            )
            known.append(owners[column])
        for column, track in owners.items():
            track.subject_distance = seen.subject_distance[column]
            track.detected |= bool(seen.detected[column])
            track.apart = np.inf if exited and track.first.out_of_reach else track.apart
        self.tracks = sorted(known, key=lambda track: track.unseen)[:MAX_TRACKS]
        return [owners[column] for column in range(count)], contested

    def touch(self, box: Array | None) -> None:
        """The subject, seen or hidden, is at `box`. A track that overlaps it may be exchanged with it."""
        overlaps = iou(
            np.reshape([track.box for track in self.tracks], (-1, 4)), np.zeros(4) if box is None else box
        )
        for track, overlap in zip(self.tracks, overlaps.tolist(), strict=True):
            track.merged = overlap > self.tuning.max_overlap
            track.since_contact = 0.0 if track.merged else track.since_contact

    def remove(self, track: Neighbour) -> None:
        """`track` is the subject."""
        self.tracks = [other for other in self.tracks if other is not track]

    def cover(self, boxes: Array) -> Array:
        """Each box's highest IoU with a detected distractor."""
        recent = [t.box for t in self.distractors() if t.detected and (t.merged or t.unseen < VELOCITY_TIME)]
        return np.asarray(iou(boxes[:, None], np.reshape(recent, (1, -1, 4))).max(axis=1, initial=0))

    def has_crossed(self) -> bool:
        """Whether a detected distractor has lately overlapped the subject."""
        return any(track.detected and track.has_crossed for track in self.distractors())

    def nearest(self, box: Array) -> float:
        """The distance from `box` to the nearest detected distractor, in units of its size."""
        others = np.reshape([track.box for track in self.distractors() if track.detected], (-1, 4))
        return float(
            np.linalg.norm(centres(others) - centres(box), axis=1).min(initial=np.inf) / mean_sides(box)
        )

    def _track_costs(self, seen: Observations) -> Array:
        if not self.tracks:
            return np.zeros((0, len(seen.boxes)))
        distances = log_distance(np.array([track.colours for track in self.tracks]), seen.colours)
        unseen = np.array([t.unseen * (NEW_TRACK_DRIFT if t.age == t.unseen else 1) for t in self.tracks])
        costs = self._costs(np.array([track.box for track in self.tracks]), unseen, seen.boxes, distances)
        # Without this, a track that passed over the subject could keep it for good.
        doubtful = [t.has_crossed or t.unseen > VELOCITY_TIME for t in self.tracks]
        veto = self.tuning.link_veto * np.where(doubtful, 1, 2)[:, None]
        veto = np.where([[track.apart > 0] for track in self.tracks], veto, np.inf)
        return np.where(distances - seen.subject_distance > veto, np.inf, costs)

    def _costs(self, predicted: Array, unseen: Array, boxes: Array, distances: Array) -> Array:
        """`(tracks, boxes)` negative log likelihoods. Position errors follow a t-distribution."""
        tuning = self.tuning
        std = (tuning.link_std + tuning.link_drift * unseen)[:, None]
        apart = np.linalg.norm(centres(predicted)[:, None] - centres(boxes), axis=2)
        apart /= mean_sides(predicted)[:, None]
        position = 3 * np.log1p(np.square(apart / std) / 4) + np.log(std / tuning.link_std)
        size = np.abs(np.log(predicted[:, None, 2:] / boxes[:, 2:])).sum(axis=2)
        colour = np.maximum(distances - INITIAL_DISTANCE, -1)
        return np.asarray(position + tuning.link_size * size + tuning.link_colour * colour)

    def _correct(self, track: Neighbour, seen: Observations, index: int) -> None:
        box = seen.boxes[index]
        if track.unseen > 0:
            residual = centres(box) - centres(track.box)
            track.velocity = track.velocity + residual / max(track.unseen, min(track.age, VELOCITY_TIME))
        track.box, track.unseen, colours = box, 0.0, seen.colours[index]
        own = log_distance(track.colours[None], colours[None])[0, 0]
        track.change = own - seen.subject_distance[index]
        if not track.has_crossed or (not track.merged and track.change < 0):
            mixed = track.colours + COLOUR_RATE * (colours - track.colours)
            track.colours = mixed / np.linalg.norm(mixed)


def _marginal_gains(gains: Array) -> Array:
    """For each column, how much the best assignment's total falls without it."""
    rows, columns = linear_sum_assignment(gains, maximize=True)
    total, losses = gains[rows, columns].sum(), np.zeros(gains.shape[1])
    for column in columns[gains[rows, columns] > 0]:
        rest = np.delete(gains, column, axis=1)
        losses[column] = total - rest[linear_sum_assignment(rest, maximize=True)].sum()
    return losses
