"""`aerozoo export`, which is also `python tools/export.py`."""

from pathlib import Path

from zoo.cli.options import Overrides, Overwrite
from zoo.errors import InputError
from zoo.validation import check_bool, check_choice


def export(overrides: Overrides = None, overwrite: Overwrite = False) -> None:
    """Export a model and check it against PyTorch: checkpoint=NAME_OR_PATH format=onnx|bmodel out=DIR.

    Also chip=bm1684|bm1684x, precision=f32|f16|bf16|int8, calibration=FOOTAGE and size=[WIDTH,HEIGHT].
    """
    from omegaconf import OmegaConf

    import zoo
    from zoo.config import compose, explained, quoted
    from zoo.io.result_folder import Output
    from zoo.runtime.pretrained import pretrained_embedder

    config = compose(
        "export", [quoted(override, "checkpoint", "out", "calibration") for override in overrides or []]
    )
    with explained():
        if config.checkpoint is None or config.out is None:
            raise InputError("export needs checkpoint=NAME_OR_PATH and out=DIR")
    checkpoint, out, kind = config.checkpoint, Path(config.out), str(config.format).lower()
    options = {
        "precision": str(config.precision).lower(),
        "calibration": config.calibration,
        "size": list(config.size) if OmegaConf.is_list(config.size) else config.size,
    }
    check_choice("format", kind, ("onnx", "bmodel"))
    if config.chip is not None:
        if kind != "bmodel":
            raise InputError(f"chip={config.chip} needs format=bmodel")
        options["chip"] = str(config.chip).lower()
    overwrite = overwrite or check_bool("overwrite", config.overwrite)
    Output(out, "export", [f"model.{kind}", "report.json"], overwrite).check()
    if checkpoint == "embedder":
        checkpoint = config.embedder.weights or pretrained_embedder(
            config.embedder.name, config.embedder.size
        )
    report = getattr(zoo, f"export_{kind}")(checkpoint, out, overwrite, **options)
    for name, file in report["files"].items():
        error = max(file["errors"].values())
        print(f"{out / name}: {file['bytes'] / 1e6:.1f} MB, within {error:.1e} of PyTorch")
