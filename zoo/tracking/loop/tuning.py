"""The default loop's thresholds and rates. `tools/fit_loop.py compare` scores any change to them."""

from dataclasses import dataclass

from zoo.validation import check_number


@dataclass(frozen=True)
class Tuning:
    """Lengths are in units of the subject's `√(w·h)`, times in seconds, and costs in nats."""

    frame_time: float = 0.027
    """At a low frame rate, `loop.interval` counts in frames of this length."""
    steady_iou: float = 0.88
    """If the verified box has a lower IoU with the tracker's, the next frame is verified too."""
    search_period: float = 0.08
    """The shortest time between searches for a lost subject."""
    survey_period: float = 0.5
    """The longest time between searches of the wide window."""
    confidence_drop: float = 0.7
    """A tracker's confidence under this share of its running mean is verified at once."""
    lookalike_distance: float = -1.1
    """A distractor within this log colour distance of the subject is a look-alike."""
    twin_distance: float = -3.0
    twin_memory: float = 10.0
    twin_caution: float = 5.0
    """A distractor within that log colour distance is identical to the subject. For that time after its track
    is lost, a re-detection loses these log odds."""
    crowd_caution: float = 0.6
    """A re-detection loses this much in log odds, times the log of one plus the number of look-alikes."""
    confirm_frames: float = 3
    """A lost subject is reported again once one candidate has passed in this many consecutive frames."""
    settled: float = 0.7
    """The probability from which a frame counts toward probation, and distractors are noted."""
    probation_frames: float = 3
    """After a re-detection, the frames that pass before any model is updated."""
    occluded_patience: float = 1.5
    """How long the subject stays `occluded` while a neighbour covers its predicted box."""
    entry_memory: float = 1.5
    """Where a candidate first appeared counts half after this time, which each look-alike lengthens."""
    hint_probability: float = 0.2
    """A search for a lost subject returns to a candidate that was this likely."""
    sweep_after: float = 1.0
    """How long the subject is lost before the search sweeps the whole image."""
    first_rate: float = 0.15
    """The rate, per verification, of the confidence's mean distance to the first appearance."""
    resumption_memory: float = 20.0
    """The time constant with which a break in the track stops lowering its confidence."""
    undetectable_margin: float = 1.5
    """`loop.report_above` is lower by these log odds for an undetected subject, whose confidence is low."""
    report_margin: float = 0.4
    """A track that fell under `loop.report_above` is reported again from these log odds over it."""

    position_std: float = 0.3
    """The error of the motion model's prediction for one frame."""
    position_drift: float = 1.5
    """Its growth in each second without the subject."""
    max_coast: float = 3.0
    """After this time without the subject, its last velocity is dropped."""
    max_step: float = 0.9
    """The longest move from the prediction that continues a track."""
    max_jump: float = 1.3
    max_speed: float = 3.0
    """An unseen subject's reach is `max_jump`, and grows by `max_speed` on top of its last speed."""

    link_std: float = 0.15
    """The error of a neighbour's predicted position."""
    link_drift: float = 0.7
    """Its growth in each second since the neighbour was observed."""
    link_size: float = 2.0
    """The cost of each unit of log size ratio."""
    link_colour: float = 2.0
    """The cost of each unit of log colour distance."""
    link_tracker: float = 1.5
    """The subject's discount for the box that the short-term tracker chose."""
    link_gate: float = 6.0
    """The highest cost at which an observation continues a neighbour's track."""
    link_veto: float = 0.4
    """A neighbour cannot take an observation whose log colour distance to the subject is this much lower."""
    neighbour_hits: float = 2
    """An object is a distractor once it was observed apart from the subject this many times."""
    neighbour_age: float = 2.0
    """A neighbour's track ends after this time without an observation."""
    apart_overlap: float = 0.2
    """Two boxes are apart if they share less than this part of the smaller."""
    crowd_radius: float = 2.5
    """With a distractor this near, every verification searches the wide window."""
    max_overlap: float = 0.15
    """No model is updated while a distractor overlaps the subject by more than this IoU."""

    veto_identity: float = -5.0
    """A box with lower log odds by appearance is not the subject, whatever else speaks for it."""
    min_identity: float = -3.0
    steady_identity: float = -1.0
    cut_identity: float = 2.0
    """The log odds by appearance that a box needs: to be learned, to go unverified, and after a scene cut."""
    ambiguity_margin: float = 0.7
    """At a new place or after a crossing, the best candidate must lead the others by these log odds."""
    rival_margin: float = 2.0
    """An object whose log odds by appearance beat the tracked box's by this much is no distractor."""
    recognition_margin: float = 1.5
    recognition_time: float = 2.0
    """After a crossing, learning waits for an identity score this near the usual, or for this time."""
    exchange_evidence: float = 5.0
    """A neighbour that crossed the subject is a candidate again once its identity scores lead by this sum."""
    exchange_identity: float = 1.0
    """While the subject is not seen, that lead is over this identity score."""
    exchange_change: float = 0.1
    """It must also be nearer in log colour distance to the subject than to its own past, by this much."""
    covered_trust: float = 0.5
    """The weight in the motion model of a box that overlaps a distractor."""
    bank_delay: float = 0.6
    """An embedding enters the template bank after this much unbroken tracking, so no occluder is learned."""
    bank_spacing: float = 0.3
    """The shortest time between two templates."""

    match_iou: float = 0.37
    """The IoU from which a detection and a tracker's box show one object."""
    contained_iou: float = 0.28
    """The same, for a confident detection that lies inside the tracker's box."""
    score_power: float = 0.5
    """Of several such detections, the one with the highest IoU times this power of its score is taken."""
    centre_gain: float = 0.75
    size_gain: float = 0.72
    """A detection's weights against the tracker's box, times its root score and the reliability."""
    size_carry: float = 0.5
    """The share of the last correction in size that also applies to the unverified frames after it."""
    redetection_gain: float = 1.6
    mask_gain: float = 0.5
    """These two are their factors at a new place, and with a tracker that segments."""
    covered_decay: float = 1.0
    """Beside a distractor, they decay at this rate with the detection's log size change."""
    covered_hold: float = 0.1
    """There, the box is also drawn by this share toward its last size in full view."""
    offset_gain: float = 0.6
    """The share of the first difference between the user's box and the detector's that is kept."""
    max_offset: float = 0.25
    """Its limit, as a log ratio of sizes."""
    weak_detector: float = 0.25
    strong_detector: float = 0.55
    """The detector's reliability from which it helps a search, and from which it searches alone."""
    backing_score: float = 0.3
    first_distance: float = -1.5
    """The box grows only with a detection of this score, or within this log distance of its first colours."""
    max_growth: float = 1.3
    """The most by which a side of the box may differ from the last verified size."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            low = -1e6 if name.endswith(("_identity", "_distance")) else 1 if name == "max_growth" else 0
            check_number(
                f"loop.tuning.{name}",
                value,
                low,
                1e6,
                strict=name.endswith(("_std", "max_coast", "entry_memory", "resumption_memory")),
            )
