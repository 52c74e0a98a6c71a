"""Export for Sophgo's chips through tpu-mlir, checked against PyTorch in Sophgo's simulator."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.export.folder import Report, write_export
from zoo.export.preparation import prepare
from zoo.models.inputs import Feed
from zoo.runtime.reference import ReferenceModel
from zoo.runtime.sophgo import toolchain
from zoo.runtime.sophgo.engines import in_order, in_simulator
from zoo.validation import check_bool, check_choice

PRECISIONS = {"bm1684": ("f32", "int8"), "bm1684x": ("f32", "f16", "bf16", "int8")}


def export_bmodel(
    checkpoint: str | Path,
    out: str | Path,
    overwrite: bool = False,
    *,
    chip: str = "bm1684",
    precision: str = "f32",
    calibration: str | Path | None = None,
    size: Sequence[int] | None = None,
) -> Report:
    """As `export_onnx`, with `.bmodel` files for `chip`. Each takes one image, of one size."""
    check_choice("chip", chip, PRECISIONS)
    check_choice(f"chip={chip} precision", precision, PRECISIONS[chip])
    check_bool("overwrite", overwrite)
    toolchain.require()
    reference, samples = prepare(checkpoint, precision, calibration, size, fixed=True)

    def write(graph: str, path: Path) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as scratch:
            feeds = [sample[graph] for sample in samples]
            shutil.copyfile(_compile(reference, graph, chip, precision, feeds, Path(scratch)), path)
        simulate, exact = in_simulator(path), reference.graphs[graph].run(reference.check_inputs[0][graph])
        shapes = {name: list(value.shape) for name, value in exact.items()}
        return reference.check(graph, lambda feed: in_order(simulate(feed), shapes), precision)

    header = {"format": "bmodel", "chip": chip, "precision": precision, "checked_in": "simulator"}
    return write_export(
        reference, out, overwrite, header | {"versions": {"tpu-mlir": toolchain.VERSION}}, write
    )


def _compile(
    reference: ReferenceModel, graph: str, chip: str, precision: str, feeds: list[Feed], folder: Path
) -> Path:
    def call(program: str, *arguments: str, **options: object) -> None:
        flags = (flag for key, value in options.items() for flag in (f"--{key}", str(value)))
        toolchain.call([program, *arguments, *flags], folder / "log")

    (folder / "graph.onnx").write_bytes(reference.traced(graph).SerializeToString())
    shapes = json.dumps([value.shape for value in reference.graphs[graph].inputs.values()], separators=",:")  # type: ignore[arg-type]
    call("model_transform", model_name=graph, model_def="graph.onnx", input_shapes=shapes, mlir="graph.mlir")
    tables = {}
    if precision == "int8":
        for number, feed in enumerate(feeds):
            np.savez(folder / f"{number}.npz", allow_pickle=False, **feed)
        (folder / "samples.txt").write_text("".join(f"{number}.npz\n" for number in range(len(feeds))))
        call(
            "run_calibration",
            "graph.mlir",
            data_list="samples.txt",
            input_num=len(feeds),
            calibration_table="ranges",
        )
        tables["calibration_table"] = "ranges"
        if floats := _float_tensors((folder / "ranges").read_text()):
            (folder / "floats").write_text("".join(f"{name} F32\n" for name in floats))
            tables["quantize_table"] = "floats"
    call(
        "model_deploy",
        mlir="graph.mlir",
        quantize=precision.upper(),
        chip=chip,
        model="graph.bmodel",
        **tables,
    )
    return folder / "graph.bmodel"


def _float_tensors(ranges: str) -> list[str]:
    """A calibration table's tensors from the first scan or attention on, whose range INT8 cannot hold."""
    names = [line.split()[0] for line in ranges.splitlines() if line.strip() and not line.startswith("#")]
    first = next((at for at, name in enumerate(names) if name.endswith("_LayerNormalization")), None)
    if first is None:
        return []
    while first and not names[first - 1].endswith(("_Conv", "_Relu")):
        first -= 1
    return names[first:]
