"""Average detectors that were fine-tuned from the same weights of Megvii's, and those weights themselves.

python tools/average_weights.py mean.safetensors run_a=0.45 run_b=0.45 yolox_nano=0.1 --synonym vehicle=car
"""

from pathlib import Path
from typing import Annotated

import typer

from zoo.errors import InputError
from zoo.hub.checkpoints import ModelInfo
from zoo.models.detectors.megvii import MegviiYOLOX
from zoo.models.weights import load_model, save_model
from zoo.training.averaging import average
from zoo.training.megvii_weights import load_megvii, megvii_file


def load(checkpoint: str) -> tuple[MegviiYOLOX, ModelInfo]:
    model, info = load_megvii(path) if (path := megvii_file(checkpoint)) else load_model(checkpoint, "detect")
    if not isinstance(model, MegviiYOLOX):
        raise InputError(f"{checkpoint}: was not fine-tuned from Megvii's weights")
    return model, info


def pairs(arguments: list[str]) -> list[tuple[str, str]]:
    if bare := [one for one in arguments if "=" not in one]:
        raise InputError(f"{bare[0]}: expected NAME=VALUE")
    return [one.rpartition("=")[::2] for one in arguments]


def main(
    out: Path,
    checkpoints: Annotated[list[str], typer.Argument(help="CHECKPOINT=SHARE. The shares add up to 1.")],
    synonym: Annotated[list[str] | None, typer.Option(help="CLASS=OTHER, for one that lacks CLASS.")] = None,
) -> None:
    """OUT gets the classes and settings of the first checkpoint."""
    try:
        if out.exists():
            raise InputError(f"{out}: exists already")
        names, shares = zip(*pairs(checkpoints), strict=True)
        models, infos = zip(*map(load, names), strict=True)
        save_model(average(models, [*map(float, shares)], dict(pairs(synonym or []))), infos[0], out)
    except (InputError, ValueError) as error:
        raise typer.BadParameter(str(error)) from None


if __name__ == "__main__":
    typer.run(main)
