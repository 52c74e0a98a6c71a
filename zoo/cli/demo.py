"""`aerozoo demo`: a tour on built-in scenes."""

from pathlib import Path
from typing import Annotated

import typer

from zoo.cli.options import Overrides, Overwrite
from zoo.errors import InputError

_TRAINING = ("data.batch_size=8", "data.steps=150", "data.val_steps=4", "trainer.max_epochs=1")
_NO_DOWNLOAD = ("detector=none", "embedder=colours")


def demo(
    overrides: Overrides = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("runs/demo"),
    overwrite: Overwrite = False,
) -> None:
    """Train, export, follow, track and fly on rendered scenes, with no download. Overrides go to training."""
    from zoo.io.ownership import locked

    if out.exists() and not overwrite and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists; choose another output folder, or pass --overwrite")
    with locked(out):
        _tour(out, overrides)


def _tour(out: Path, overrides: list[str] | None) -> None:
    from zoo.cli.demo_flight import flight_demo
    from zoo.cli.demo_swarm import swarm_demo
    from zoo.cli.eval_sot import sot
    from zoo.cli.follow import follow
    from zoo.config import compose
    from zoo.export.onnx import export_onnx
    from zoo.training.runner import train

    overrides = [*_TRAINING, *(overrides or [])]
    config = compose("train", [*overrides, "overwrite=true"])

    print("1. Training a tracker from scratch, briefly, on rendered figures", flush=True)
    run = train(config, out / "run", overrides)
    print(f"\n2. Exporting it to {out / 'onnx'}, and checking that against PyTorch", flush=True)
    export_onnx(run, out / "onnx", overwrite=True)
    scene = _write_scene(out / "walk")
    for title, name, weights in (
        ("3. Following a rendered walker with that export", "trained", out / "onnx"),
        ("4. The same with the shipped checkpoint", "shipped", "mamba_tracker"),
    ):
        print(f"\n{title}", flush=True)
        follow(str(scene), out / name, [f"tracker.weights={weights}", *_NO_DOWNLOAD], overwrite=True)
        sot(scene, [str((out / name).absolute())], out=out / name, overwrite=True)
    print(f"\n5. {swarm_demo(out / 'swarm')}")
    print(f"\n6. {flight_demo(out / 'flight')}")
    print(f"\nWatch {out / 'shipped' / 'video.mp4'} and {out / 'trained' / 'video.mp4'}")


def _write_scene(folder: Path) -> Path:
    from zoo.datasets.sot.box_files import box_row
    from zoo.io.result_folder import Output
    from zoo.scenes.walk import RATE, walk
    from zoo.video.encoding import VideoWriter

    with (
        Output(folder, "demo", ["video.mp4", "groundtruth.txt"], overwrite=True).open() as paths,
        VideoWriter(paths["video.mp4"], RATE) as writer,
        paths["groundtruth.txt"].open("w") as labels,
    ):
        for index, (image, box) in enumerate(walk()):
            writer.write(image, index / RATE)
            labels.write(box_row(box))
    return folder
