"""Model metadata: its JSON form, and the migration for models and exports that have none."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from zoo.errors import InputError
from zoo.models.detectors.faster_rcnn import FasterRCNN
from zoo.models.detectors.yolox import YOLOX
from zoo.models.embedder import Embedder
from zoo.models.gnmot import Gnmot
from zoo.models.goturn import Goturn
from zoo.models.graphs import metadata_of
from zoo.models.legacy import infer_metadata, infer_sampler
from zoo.models.metadata import ModelMetadata
from zoo.models.template import TemplateTracker
from zoo.runtime import export_metadata, load_network

TASKS = {
    TemplateTracker: "sot",
    Goturn: "goturn",
    Embedder: "reid",
    Gnmot: "gnmot",
    YOLOX: "detect",
    FasterRCNN: "detect",
}


@pytest.mark.parametrize(("family", "task"), TASKS.items())
def test_a_family_survives_json_and_agrees_with_the_migration(family, task):
    model = family().eval()
    graphs = model.graphs()
    metadata = metadata_of(model, task, graphs)
    assert ModelMetadata.from_dict(json.loads(json.dumps(metadata.to_dict()))) == metadata
    assert [spec.name for spec in metadata.inputs["model"]] == list(graphs["model"].inputs)
    assert infer_metadata(task, model.settings()) == model.metadata()
    sampler = infer_sampler(task, model.settings(), graphs)
    assert (sampler is not None) == hasattr(model, "calibration_sample")
    if sampler:
        image = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
        own, inferred = (
            draw(image, np.random.default_rng(0)) for draw in (model.calibration_sample, sampler)
        )
        np.testing.assert_equal(own, inferred)
        assert {name: set(feed) for name, feed in own.items()} == {
            n: set(g.inputs) for n, g in graphs.items()
        }


@pytest.mark.parametrize("task", ["sot", "detect"])
def test_an_export_of_version_1_gets_its_checkpoints_metadata(version_1, task):
    exported, trained = (load_network(f"{kind}_{task}", task, "cpu") for kind in ("export", "train"))
    assert exported.metadata == trained.metadata
    # A bmodel's report has the same keys.
    report = json.loads((path := Path(f"export_{task}/report.json")).read_text())
    assert "metadata" not in report
    metadata = export_metadata.from_report(report, path)
    assert (metadata.kind, metadata.classes) == (trained.metadata.kind, trained.metadata.classes)
    assert metadata.preprocessing_summary().keys() == report["preprocessing"].keys()


@pytest.mark.parametrize("stored", ["{", "[]", '{"kind": "detector"}'])
def test_damaged_metadata_is_refused(version_1, stored):
    model = onnx.load("export_detect/model.onnx")
    model.metadata_props.add(key="metadata", value=stored)
    onnx.save(model, "export_detect/model.onnx")
    with pytest.raises(InputError, match=r"model\.onnx: its model metadata is damaged"):
        load_network("export_detect", "detect", "cpu")


def test_reading_metadata_imports_no_torch():
    script = "import sys, zoo.runtime.export_metadata; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
