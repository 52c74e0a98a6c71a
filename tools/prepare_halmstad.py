"""Turn the Halmstad drone set, as published, into the folders that `data=detect_halmstad` reads.

python tools/prepare_halmstad.py Drone-detection-dataset/Data/Video_V OUT
"""

import os
import shutil
from pathlib import Path

import matio
import numpy as np
import typer

from zoo.progress import progress


def split_of(clip: Path) -> str:
    """Clips with neighbouring numbers look alike, so they stay together in blocks of six."""
    block = (int(clip.stem.rpartition("_")[2]) - 1) // 6
    return "test" if block % 5 == 2 else "val" if block % 10 == 4 else "train"


def rows_of(labels: Path) -> list[str]:
    """A MATLAB `groundTruth` has a record for each frame, of its time and of each class's boxes."""
    frames = matio.load_from_mat(labels)["gTruth"].properties["any"]["LabelData"].item().ravel()
    return [
        ",".join([str(number), kind, *(f"{value:.1f}" for value in box)])
        for number, frame in enumerate(frames, 1)
        for kind in frames.dtype.names[1:]
        for box in _boxes(frame[kind])
    ]


def _boxes(cell: np.ndarray) -> list[np.ndarray]:
    """A cell is a matrix of boxes or, as once in V_AIRPLANE_002, structs that hold them."""
    return [row[0] for row in cell["Position"].ravel()] if cell.dtype.names else list(cell)


def main(source: Path, out: Path, overwrite: bool = False) -> None:
    """Copy each clip to OUT/train, OUT/val or OUT/test, beside its labels as CSV.

    Existing files are replaced only with --overwrite.
    """
    clips = sorted(source.glob("*.mp4"))
    if not clips:
        raise typer.BadParameter(f"{source} holds no .mp4 file")
    for clip in clips:
        copy = out / split_of(clip) / clip.name
        if copy.exists() and copy.samefile(clip):
            raise typer.BadParameter(f"{clip} is an input and would be replaced; choose another OUT")
        for path in (copy, copy.with_suffix(".csv")):
            if os.path.lexists(path) and not overwrite:
                raise typer.BadParameter(f"{path} exists; choose another OUT, or pass --overwrite")
    for clip in progress(clips, "Converting"):
        rows = rows_of(clip.with_name(f"{clip.stem}_LABELS.mat"))
        folder = out / split_of(clip)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{clip.stem}.csv").write_text("\n".join(["frame,class,x,y,w,h", *rows, ""]), "utf-8")
        shutil.copyfile(clip, folder / clip.name)


if __name__ == "__main__":
    typer.run(main)
