"""Recognising the runs in a result folder of format version 1, which has no `run.json`.

Each file is identified by its first bytes, not its name alone, and only together with its run's other files.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from zoo.io.run_record import RunRecord, Status

TRAINING_FILES = (
    "config.yaml",
    "overrides.json",
    "checkpoints/last.ckpt",
    "checkpoints/last.partial.ckpt",
    "checkpoints/model.safetensors",
    "checkpoints/model.partial.safetensors",
    "metrics/version_*/metrics.csv",
    "metrics/version_*/hparams.yaml",
    f"pictures/step_{'[0-9]' * 7}.jpg",
)
"""What a training writes, in either format version, as glob patterns."""

_HEAD = 8192
_VIDEO = r".*x264 - core .* me=dia subme=1 .* bframes=0 .* crf=23\.0 "
_PLOT = r".PNG.{0,80}Software.Matplotlib"
_BOX = r"((-?\d+\.\d\d,){3}\d+\.\d\d|NaN,NaN,NaN,NaN)\r?\n"
_TRACK = r"\d+,\d+,(-?\d+\.\d\d,){4}-?\d+\.\d{4},-?\d+,-1,-1\r?\n"
_DETECTION = _TRACK.replace(r",\d+,", ",-1,", 1)


def _json(key: str) -> str:
    return rf'\{{\r?\n  "{key}": '


@dataclass(frozen=True)
class _Signature:
    """File names, with a regular expression for the start of each."""

    command: str
    required: dict[str, str]
    optional: dict[str, str] = field(default_factory=dict)
    folder: str | None = None


_SIGNATURES = (
    _Signature(
        "follow",
        {"frames.jsonl": r'\{"frame": 1, "time": [-\d.e]+, "state": "\w+", "confidence": '},
        {"boxes.txt": _BOX, "video.mp4": _VIDEO},
    ),
    _Signature(
        "track", {"tracks.txt": rf"{_TRACK}|\Z", "detections.txt": rf"{_DETECTION}|\Z"}, {"video.mp4": _VIDEO}
    ),
    _Signature("eval", {"scores.json": _json("auc"), "success.png": _PLOT}, {"precision.png": _PLOT}),
    _Signature("eval", {"scores.json": _json("hota"), "hota.png": _PLOT}, {"sequences.png": _PLOT}),
    _Signature("eval", {"scores.json": _json("ap50"), "precision.png": _PLOT}),
    _Signature(
        "locate",
        {"positions.csv": "time,x,y,z,sigma,views,cov_xx,", "skipped.csv": "time,outcome"},
        {"positions.png": _PLOT},
    ),
    _Signature(
        "simulate",
        {"drones.csv": "time,drone,x,y,z,yaw,pitch", "target.csv": "time,x,y,z,sigma,views,outcome"},
        {"report.json": r'\{.*"two_views": ', "boxes.csv": "time,drone,x,y,w,h", "video.mp4": _VIDEO}
        | {"paths.png": _PLOT, "timeline.png": _PLOT},
    ),
    _Signature(
        "ablate",
        {"table.md": r"\| Table \| Row \| Pretrained \|"},
        {"table.json": r'\[.*"paper_fps": ', "plot.png": _PLOT},
    ),
    _Signature("ablate", {"result.json": _json("scored_on")}),
    _Signature("demo", {"video.mp4": _VIDEO, "groundtruth.txt": _BOX}, folder="walk"),
    _Signature("demo", {"scene.mp4": _VIDEO, "gt.txt": _TRACK}, folder="swarm"),
    _Signature("demo", {"route.csv": r"time,x,y,z\r?\n0\.0000,", "scene.obj": r"\s*v "}, folder="flight"),
)


def recognise_runs(folder: Path) -> list[RunRecord]:
    """The finished and the interrupted runs that `folder` holds."""
    runs = [*_training(folder), *_export(folder)]
    statuses: dict[str, Status] = {".": "finished", ".partial.": "interrupted"}
    for kind in _SIGNATURES:
        if kind.folder and not (folder.name == kind.folder and (folder / "../onnx/report.json").is_file()):
            continue
        for dot, status in statuses.items():
            starts = {n.replace(".", dot): start for n, start in (kind.required | kind.optional).items()}
            found = [name for name, start in starts.items() if _begins(folder / name, start)]
            if all(name.replace(".", dot) in found for name in kind.required):
                unclaimed = [name for name in found if not any(name in run.files for run in runs)]
                runs.append(RunRecord(kind.command, status, dict.fromkeys(unclaimed)))
    if _begins(folder / "video.partial.mp4", _VIDEO) and not any(
        "video.partial.mp4" in r.files for r in runs
    ):
        runs.append(RunRecord("simulate", "interrupted", {"video.partial.mp4": None}))
    return runs


def _training(folder: Path) -> list[RunRecord]:
    if _begins(folder / "overrides.json", r'\[("|\])') and _begins(folder / "config.yaml", r".*\ntrainer:"):
        return [RunRecord("train", "finished", dict.fromkeys(TRAINING_FILES))]
    return []


def _export(folder: Path) -> list[RunRecord]:
    """An export's report lists its files' hashes. A killed export left no report."""
    partial = [f"{graph}.partial.{kind}" for graph in ("model", "template") for kind in ("onnx", "bmodel")]
    runs = [RunRecord("export", "interrupted", dict.fromkeys(partial))]
    if _begins(folder / "report.json", rf'{_json("format")}.*"checkpoint_sha256": '):
        try:
            listed = json.loads((folder / "report.json").read_bytes())["files"]
            files = {Path(name).name: str(file["sha256"]) for name, file in listed.items()}
        except (ValueError, KeyError, TypeError):
            return runs
        runs.append(RunRecord("export", "finished", {"report.json": None, **files}))
    return runs


def _begins(path: Path, pattern: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.match(pattern.encode(), file.read(_HEAD), re.DOTALL) is not None
