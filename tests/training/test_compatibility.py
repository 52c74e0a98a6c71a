import inspect
from functools import partial

import pytest
from lightning import LightningModule

from zoo.config import build, compose, target_of
from zoo.datamodules.detect.mosaic import Augmentation
from zoo.datamodules.sot.pairs import PairSettings
from zoo.training.compatibility import check_data_fits_task

TASKS = ("sot", "goturn", "detect", "reid", "gnmot")


@pytest.mark.parametrize(
    ("task", "data", "fitting"),
    [("detect", "otb", "detect_coco|"), ("sot", "detect_coco", "|otb|"), ("gnmot", "rendered", "gnmot_mot|")],
)
def test_a_data_node_of_another_task_is_an_error(aerozoo, tmp_path, task, data, fitting):
    outcome = aerozoo("train", f"task={task}", f"data={data}", f"out={tmp_path / 'run'}")
    assert outcome.refused(f"data={data} yields", f"task={task} trains on", fitting)
    assert data not in outcome.err.partition("choose data=")[2].strip().split("|")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.slow
def test_a_users_own_data_module_trains(aerozoo, tmp_path, monkeypatch):
    (tmp_path / "own_data.py").write_text(
        "import lightning\n"
        "from zoo.datamodules.sot.module import PairData\n"
        "class Data(lightning.LightningDataModule):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "    def train_dataloader(self):\n"
        "        return PairData(batch_size=2, steps=1).train_dataloader()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    overrides = ("task=goturn", "data._target_=own_data.Data", "trainer.limit_val_batches=0")
    assert aerozoo("train", *overrides, "trainer.max_steps=1", f"out={tmp_path / 'run'}").status == 0
    assert (tmp_path / "run/checkpoints/model.safetensors").is_file()


@pytest.mark.parametrize("task", TASKS)
def test_tasks_and_data_modules_build_with_the_defaults_of_their_nodes(task):
    config = compose("train", [f"task={task}", *["model.pretrained=false"] * (task == "reid")])
    check_data_fits_task(config)
    model = build(config.model)
    plain, configured = target_of(config.task)(model), build(config.task, model=model)
    for name in vars(plain).keys() - {"make_optimizer"} - vars(LightningModule()).keys():
        assert behaviour(getattr(plain, name)) == behaviour(getattr(configured, name)), name
    if task != "goturn":  # which sets its own crop sizes
        assert settings(target_of(config.data)()) == settings(build(config.data))


def behaviour(value):
    """A function with the values of its optional arguments, an object's class and attributes, or a value."""
    if isinstance(value, partial) or inspect.isfunction(value):
        parameters = inspect.signature(value).parameters.values()
        return getattr(value, "func", value), {parameter.name: parameter.default for parameter in parameters}
    return (type(value), vars(value)) if callable(value) else value


def settings(data):
    kinds = (int, float, list, Augmentation, PairSettings)
    return {name: value for name, value in vars(data).items() if isinstance(value, kinds)}
