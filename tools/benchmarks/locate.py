"""`aerozoo locate` on a real flight seen by six cameras, against its RTK track; then with outliers."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from _shared import DATA

from zoo.flight.cameras import interpolate, within_gaps
from zoo.pipelines.locate import locate

FOLDER = DATA / "multiview"


def _with_outliers(camera: str, resolution: list[int], path: Path) -> Path:
    """The observations, with a fifth of one camera's replaced by random pixels."""
    rows, rng = np.loadtxt(FOLDER / "observations.csv", "U16", delimiter=","), np.random.default_rng(0)
    own = np.flatnonzero(rows[:, 1] == camera)
    chosen = rng.choice(own, len(own) // 5, replace=False)
    rows[chosen, 2:] = rng.uniform(0, resolution, (len(chosen), 2)).round(2)
    np.savetxt(path, rows, "%s", ",")
    return path


def main() -> None:
    if not FOLDER.is_dir():
        print(f"needs {FOLDER}; set AEROZOO_DATA")
        return
    truth = np.loadtxt(FOLDER / "truth.csv", delimiter=",", skiprows=1)
    cameras = json.loads((FOLDER / "cameras.json").read_text("utf-8"))
    print("| Outliers in | Fusion | Times covered, % | Mean error, m | CPU, s |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for camera, fusion in [("", "robust"), ("", "median"), *((name, "robust") for name in cameras)]:
            source, began = FOLDER / "observations.csv", time.process_time()
            if camera:
                source = _with_outliers(camera, cameras[camera]["resolution"], Path(scratch, "outliers.csv"))
            trajectory = locate(FOLDER / "cameras.json", source, scratch, f"fusion={fusion}", overwrite=True)
            times, points = (
                trajectory.times[trajectory.fixes.located],
                trajectory.fixes.points[trajectory.fixes.located],
            )
            covered = truth[within_gaps(times, truth[:, 0], 0.1)]
            error = np.linalg.norm(interpolate(times, points, covered[:, 0]) - covered[:, 1:], axis=1).mean()
            fraction, seconds = 100 * len(covered) / len(truth), time.process_time() - began
            print(
                f"| {camera or 'none'} | `{fusion}` | {fraction:.1f} | {error:.3f} | {seconds:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
