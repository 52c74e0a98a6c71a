"""`aerozoo locate` on a real flight seen by six cameras, against its RTK track; then with faults added."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from _shared import DATA
from scipy.spatial.transform import Rotation

from zoo.flight.cameras import interpolate, unit, within_gaps
from zoo.pipelines.locate import locate

FOLDER = DATA / "multiview"


_CONDITIONS: dict[str, tuple[dict[str, float], tuple[str, ...]]] = {
    "As published": ({}, ()),
    "As published, `refine.poses=false`": ({}, ("refine.poses=false",)),
    "As published, not refined": ({}, ("refine.poses=false", "refine.max_offset=0")),
    "As published, `fusion=median`": ({}, ("fusion=median",)),
    "Clocks off by up to 5 s": ({"seconds": 5}, ()),
    "Clocks off by up to 5 s, and each camera turned by 2°": ({"seconds": 5, "degrees": 2}, ()),
    "A fifth of the first camera's pixels random": ({"outliers": 0.2}, ()),
}


def _write_inputs(folder: Path, seconds: float = 0, degrees: float = 0, outliers: float = 0) -> None:
    """The cameras and observations, with faults. The first camera's clock stays right."""
    cameras, rng = json.loads((FOLDER / "cameras.json").read_text("utf-8")), np.random.default_rng(0)
    rows = np.loadtxt(FOLDER / "observations.csv", "U16", delimiter=",")
    for index, (name, camera) in enumerate(cameras.items()):
        turn = Rotation.from_rotvec(degrees * unit(rng.normal(size=3)), degrees=True).as_matrix()
        camera["world_to_camera"] = (turn @ camera["world_to_camera"]).tolist()
        if index:
            camera["time_offset"] = rng.uniform(-seconds, seconds)
        else:
            chosen = (rows[:, 1] == name) & (rng.random(len(rows)) < outliers)
            rows[chosen, 2:] = rng.uniform(0, camera["resolution"], (chosen.sum(), 2)).round(2)
    (folder / "cameras.json").write_text(json.dumps(cameras))
    np.savetxt(folder / "observations.csv", rows, "%s", ",")


def main() -> None:
    if not FOLDER.is_dir():
        print(f"needs {FOLDER}; set AEROZOO_DATA")
        return
    truth = np.loadtxt(FOLDER / "truth.csv", delimiter=",", skiprows=1)
    print("| Condition | Times covered, % | Mean error, m | CPU, s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for condition, (faults, overrides) in _CONDITIONS.items():
            _write_inputs(folder, **faults)
            began = time.process_time()
            track = locate(
                folder / "cameras.json", folder / "observations.csv", folder, *overrides, overwrite=True
            )
            times, points = track.times[track.fixes.located], track.fixes.points[track.fixes.located]
            covered = truth[within_gaps(times, truth[:, 0], 0.1)]
            error = np.linalg.norm(interpolate(times, points, covered[:, 0]) - covered[:, 1:], axis=1).mean()
            fraction, seconds = 100 * len(covered) / len(truth), time.process_time() - began
            print(f"| {condition} | {fraction:.1f} | {error:.3f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
