"""Scoring single-object results on disk: what `aerozoo eval sot` does."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from zoo.datasets.sot import frame_logs
from zoo.datasets.sot.box_files import frame_rows, read_box_file
from zoo.datasets.sot.layouts import LABEL_SUFFIXES, find_sequences
from zoo.errors import InputError
from zoo.evaluation.sot_protocols import EPISODE_PROTOCOLS, episodes
from zoo.metrics.long_term import LongTerm
from zoo.metrics.sot import SotCurves, compare
from zoo.metrics.trust import Trust
from zoo.progress import progress
from zoo.structures.boxes import Array, has_area
from zoo.validation import check_bool, check_path
from zoo.video.files import existing, list_files

PROTOCOLS = {
    "benchmark": "every frame counts; a missing box repeats the last one; "
    "a frame without a label is a miss for success and a hit for precision",
    "visible-only": "frames with a visible subject count; a missing box is a miss",
} | {name: f"{text}; scored as visible-only" for name, text in EPISODE_PROTOCOLS.items()}


@dataclass(frozen=True)
class SotReport:
    """The curves of each sequence, and of each labelled attribute, and the long-term scores."""

    protocol: str
    sequences: dict[str, SotCurves]
    attributes: dict[str, SotCurves]
    long_term: dict[str, LongTerm]
    trust: dict[str, Trust]

    @property
    def total(self) -> SotCurves:
        """The mean over sequences."""
        return SotCurves.mean(list(self.sequences.values()))

    def scores(self) -> dict[str, Any]:
        """The total's scores, then `protocol`, `sequences` and `attributes`, as JSON values."""
        return {
            **self.total.scores(),
            **LongTerm.mean(list(self.long_term.values())).scores(),
            **Trust.total(list(self.trust.values())).scores(),
            "protocol": self.protocol,
            "sequences": {
                name: curves.scores() | self.long_term[name].scores() | self.trust[name].scores()
                for name, curves in self.sequences.items()
            },
            "attributes": {n: {**c.scores(), "sequences": c.sequences} for n, c in self.attributes.items()},
        }


def evaluate_sot(
    truth: str | PathLike[str],
    results: str | PathLike[str],
    visible_only: bool = False,
    protocol: str | None = None,
) -> SotReport:
    r"""Score a result file against a label file, or a folder of each. Every sequence needs a result.

    Both hold one `x, y, w, h` box for each frame. `visible_only` skips frames without a labelled box.
    `protocol` names the one that `aerozoo follow --protocol` ran.

    >>> import pathlib, tempfile, zoo
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     truth, results = pathlib.Path(folder, "truth.txt"), pathlib.Path(folder, "boxes.txt")
    ...     _ = truth.write_text("10,10,20,20\n12,10,20,20\n")
    ...     _ = results.write_text("10,10,20,20\n12,10,20,10\n")
    ...     zoo.evaluate_sot(truth, results).scores()["mean_overlap"]
    0.75
    """
    truth, results = check_path("truth", truth), check_path("results", results)
    check_bool("visible_only", visible_only)
    labelled = (
        find_sequences(truth) if protocol is None else [one.sequence for one in episodes(truth, protocol)]
    )
    visible_only = visible_only or protocol is not None
    files = _result_files(results, [sequence.name for sequence in labelled])
    sequences: dict[str, SotCurves] = {}
    attributes: dict[str, list[SotCurves]] = {}
    long_term: dict[str, LongTerm] = {}
    trust: dict[str, Trust] = {}
    for raw, path in progress(list(zip(labelled, files, strict=True)), "Scoring"):
        result = read_box_file(path)
        sequence = raw.fitted(len(result.boxes))
        boxes = result.boxes[frame_rows(result.empty, len(sequence.boxes))]
        sequence.require_labels(len(boxes))
        if len(boxes) == sequence.skipped + len(sequence.boxes):
            boxes = boxes[sequence.skipped :]
        if len(boxes) != len(sequence.boxes):
            raise InputError(
                f"{path}: has {len(boxes)} rows, but {sequence.path} labels {len(sequence.boxes)} frames"
            )
        comparison = compare(sequence.boxes, boxes, visible_only)
        curves = SotCurves.of(comparison)
        if curves is None or not has_area(sequence.boxes).any():
            raise InputError(f"{sequence.path}: holds no box with an area")
        sequences[sequence.name], long_term[sequence.name] = curves, LongTerm.of(sequence.boxes, boxes)
        trust[sequence.name] = _trust(sequence.boxes, boxes, path, len(result.boxes))
        for name, frames in sequence.subsets.items():
            if part := SotCurves.of(comparison, frames):
                attributes.setdefault(name, []).append(part)
    by_attribute = {name: SotCurves.mean(parts) for name, parts in sorted(attributes.items())}
    protocol = protocol or ("visible-only" if visible_only else "benchmark")
    return SotReport(protocol, sequences, by_attribute, long_term, trust)


def _trust(labels: Array, boxes: Array, path: Path, rows: int) -> Trust:
    """Without the states that `follow` writes beside `path`, every frame with a box counts as `tracking`."""
    beside = path.with_name(frame_logs.NAME)
    if path.name != "boxes.txt" or not beside.is_file():
        return Trust.of(labels, boxes, has_area(boxes), None)
    log = frame_logs.read_frame_log(beside)
    if len(log.tracking) not in (rows, len(boxes)):
        raise InputError(f"{beside}: has {len(log.tracking)} frames, but {path.name} has {rows}")
    tracking = log.tracking[-len(boxes) :] & has_area(boxes)
    return Trust.of(labels, boxes, tracking, log.confidences[-len(boxes) :])


def _result_files(results: Path, names: list[str]) -> list[Path]:
    single = results if existing(results).is_file() else results / "boxes.txt"
    if len(names) == 1 and single.is_file():
        return [single]
    if results.is_file():
        raise InputError(f"{results}: is one result, and the labels hold {len(names)} sequences")
    candidates = [(path.stem, path) for path in list_files(results, LABEL_SUFFIXES)]
    candidates += [(path.parent.name, path) for path in results.glob("*/boxes.txt")]
    # GOT-10k's toolkit numbers the repetitions of a run. Several are refused as duplicates below.
    candidates += [
        (p.parent.name, p) for p in results.glob("*/*_00[1-9].txt") if p.stem[:-4] == p.parent.name
    ]
    found: dict[str, list[Path]] = {}
    for name, path in candidates:
        found.setdefault(name.lower(), []).append(path)
    for name in names:
        match found.get(name.lower(), []):
            case []:
                raise InputError(
                    f"{results}: has no result for {name}; expected {name}.txt or {name}/boxes.txt"
                )
            case [first, second, *_]:
                raise InputError(f"{first} and {second} are both results for {name}; remove one")
    return [found[name.lower()][0] for name in names]
