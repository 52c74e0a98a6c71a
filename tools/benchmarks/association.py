"""Multi-object association: scores on the public sets, on rendered crossings, and speed beside a peer."""

import operator
import time
import tracemalloc
from collections.abc import Callable
from functools import reduce
from itertools import repeat
from typing import Any

import numpy as np
from _shared import DATA

import zoo
from zoo.datasets.mot.labels import read_labels
from zoo.datasets.mot.motchallenge import read_detections
from zoo.datasets.mot.sequences import MotSequence, open_sequence
from zoo.metrics.mot import MotCounts, count, evaluate
from zoo.pipelines.track import track_rows
from zoo.scenes.swarm import SwarmScene, simulate_detections
from zoo.structures.boxes import from_corners, to_corners
from zoo.structures.detections import Detections
from zoo.structures.frame import Frame
from zoo.structures.rows import Rows, join

SETS = (("uavswarm/test", "det"), ("uavswarm/test", "noisy"), ("mdmt/test", "noisy"), ("mot17/val", "det"))
METHODS = ("swarm", "bytetrack", "gnmot")
PEERS = {"SORT": False, "ByteTrack": False, "OCSORT": False, "CBIoU": False, "BoTSORT": True}
"""Those of roboflow's `trackers` that need no weights, and whether each uses images."""
_RATIOS, _COUNTS = ("hota", "mota", "idf1"), ("mt", "ml", "fp", "fn", "idsw")


def _table(*headings: str) -> None:
    print()
    _row(*headings)
    _row(*["---"] * len(headings))


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _scores(*counts: MotCounts) -> list[str]:
    scores = reduce(operator.add, counts).scores()
    return [f"{100 * scores[name]:.1f}" for name in _RATIOS] + [str(scores[name]) for name in _COUNTS]


def accuracy() -> None:
    """Every method on every set, with the first set's sequences one by one."""
    _table("Set", "Detections", "Method", *(name.upper() for name in _RATIOS + _COUNTS))
    trackers = {method: zoo.tracker("detector=none", f"association={method}") for method in METHODS}
    for name, kind in SETS:
        folders = sorted((DATA / "mot" / name).iterdir())
        loaded = [(read_labels(f), open_sequence(f), read_detections(f / f"det/{kind}.txt")) for f in folders]
        for method, tracker in trackers.items():
            counts = [evaluate(labels, track_rows(tracker, one, given)) for labels, one, given in loaded]
            _row(name, kind, method, *_scores(*counts))
            for folder, one in zip(folders, counts, strict=True) if (name, kind) == SETS[0] else ():
                _row(folder.name, kind, method, *_scores(one))


def pets() -> None:
    """Every method and roboflow's trackers at their defaults, on real video with a real detector's boxes."""
    folder = DATA / "mot/pets/val/PETS09-S2L1"
    labels, sequence = read_labels(folder), open_sequence(folder)
    given = read_detections(folder / "det/det.txt")
    _table("PETS", *(name.upper() for name in _RATIOS + _COUNTS))
    for override in (*(f"association={method}" for method in METHODS), "association.appearance=false"):
        tracks = track_rows(zoo.tracker("detector=none", override), sequence, given)
        _row(override, *_scores(evaluate(labels, tracks)))
    for name in PEERS:
        _row(f"roboflow's {name}", *_scores(evaluate(labels, _peer_rows(name, sequence, given))))


def _peer_rows(name: str, sequence: MotSequence, given: Rows) -> Rows:
    """The peer gets the frame rate, and the frames if it compensates for camera motion."""
    import trackers

    peer, parts = getattr(trackers, f"{name}Tracker")(frame_rate=sequence.rate), []
    frames: Any = sequence.footage if PEERS[name] else repeat(None)
    for number, (found, frame) in enumerate(zip(_frames(given), frames, strict=False), 1):
        tracked = peer.update(_supervision(found), frame and frame.image[..., ::-1].copy())
        tracked = tracked[tracked.tracker_id >= 0]
        ones, boxes = np.ones(len(tracked), np.int64), from_corners(tracked.xyxy)
        parts.append(Rows(number * ones, tracked.tracker_id + 1, boxes, ones.astype(float), 0 * ones))
    return join(parts)


def _supervision(found: Detections) -> Any:
    import supervision

    return supervision.Detections(to_corners(found.boxes), confidence=found.scores)


def crossings(scenes: int = 20) -> None:
    """With and without appearance, on scenes that no method was trained or fitted on."""
    _table("Rendered crossings", *(name.upper() for name in _RATIOS + _COUNTS))
    settings = (("gnmot", 0), ("gnmot", 0.3), ("swarm", "false"), ("swarm", "true"))
    overrides = [f"association={method} association.appearance={value}" for method, value in settings]
    trackers = {override: zoo.tracker("detector=none", *override.split()) for override in overrides}
    counts: dict[str, list[MotCounts]] = {override: [] for override in overrides}
    for seed in range(1000, 1000 + scenes):
        scene = SwarmScene(seed, drones=6, length=60, width=320, height=256, speed=4, crossings=True)
        given = simulate_detections(scene.labels, seed, jitter=0.04)
        frames = [Frame(index, index / scene.rate, scene.image(index)) for index in range(scene.length)]
        for override, tracker in trackers.items():
            tracker.reset()
            pairs = zip(frames, _frames(given), strict=False)
            rows = join(tracker.update(frame, found).rows(frame.index + 1) for frame, found in pairs)
            counts[override].append(count(scene.labels, rows))
    for override, some in counts.items():
        _row(override, *_scores(*some))


def speed() -> None:
    """CPU time per frame beside roboflow's ByteTrack, and its growth with the number of objects."""
    from trackers import ByteTrackTracker

    association = zoo.tracker("detector=none").association

    def ours(frames: list[Detections]) -> None:
        association.reset()
        for index, found in enumerate(frames):
            association.update(found, index / 30)

    def theirs(frames: list[Any]) -> None:
        peer = ByteTrackTracker()
        for found in frames:
            peer.update(found)

    cases = {
        f"{name} {kind}": [
            _frames(read_detections(path))[:150]
            for path in sorted((DATA / "mot" / name).glob(f"*/det/{kind}.txt"))
        ]
        for name, kind in SETS
    }
    for drones in (100, 300, 1000):
        scene = SwarmScene(drones=drones, length=30, width=3840, height=2160)
        cases[f"{drones} rendered drones in 4K"] = [_frames(simulate_detections(scene.labels))]
    _table("Detections", "swarm, ms a frame", "roboflow's ByteTrack", "Ratio", "swarm's peak memory, MB")
    for name, sequences in cases.items():
        converted = [[_supervision(found) for found in frames] for frames in sequences]
        turns = [(_milliseconds(ours, sequences), _milliseconds(theirs, converted)) for _ in range(3)]
        own, other = np.median(turns, axis=0)
        tracemalloc.start()
        for frames in sequences:
            ours(frames)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        _row(name, f"{own:.2f}", f"{other:.2f}", f"{own / other:.2f}", f"{peak / 1e6:.2f}")


def _frames(rows: Rows) -> list[Detections]:
    return [Detections(r.boxes, r.scores, r.classes) for r in map(rows.at, range(1, rows.last_frame + 1))]


def _milliseconds(run: Callable[[list[Any]], None], sequences: list[list[Any]]) -> float:
    run(sequences[0][:5])  # compiles, and loads what is loaded lazily
    start = time.process_time()
    for frames in sequences:
        run(frames)
    return 1000 * (time.process_time() - start) / sum(map(len, sequences))


def main() -> None:
    """Print the four multi-object tracking tables of docs/benchmarks.md."""
    accuracy()
    pets()
    crossings()
    speed()


if __name__ == "__main__":
    main()
