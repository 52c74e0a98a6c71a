"""One training run, from a composed config to a run folder."""

import json
import logging
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.rank_zero import rank_zero_only
from llvmlite.binding import get_host_cpu_features
from omegaconf import DictConfig, OmegaConf
from timm.optim import Muon
from torch.optim.lr_scheduler import ReduceLROnPlateau

from zoo import notices
from zoo.callbacks.atomic_checkpoints import AtomicCheckpoints
from zoo.callbacks.progress_bar import ProgressBar
from zoo.callbacks.save_model import SaveModel
from zoo.callbacks.start_message import StartMessage
from zoo.config import build, explained, override_key
from zoo.errors import InputError, first_line
from zoo.hub.checkpoints import ModelInfo
from zoo.io.ownership import partial_path
from zoo.models.backbones.timm import TimmBackbone
from zoo.tasks.base import Task
from zoo.tasks.time_limit import time_limit
from zoo.training import run_folder, wandb_run
from zoo.training.allocator import keep_freed_memory
from zoo.training.compatibility import check_data_fits_task
from zoo.training.final_test import Test, prepare_test
from zoo.training.fine_tuning import use_fine_tuning_defaults
from zoo.training.initial_weights import adopt_network, copy_weights
from zoo.training.muon import Float32Muon
from zoo.training.overrides import RunOverrides
from zoo.training.resuming import check_resume
from zoo.training.summary import RunSummary, pretrained_parts
from zoo.validation import check_bool, check_integer


def train(
    config: DictConfig,
    folder: Path,
    overrides: Sequence[str] = (),
    sweep: bool = False,
    swept: Sequence[str] = (),
    choices: Mapping[str, str | None] | None = None,
) -> Path:
    """Train as `config` says, into `folder`. `overrides` composed it, and are stored for `resume=`.

    `swept` are those of them that a sweep varies. `choices` are Hydra's, if it has made them already.
    """
    last, given = folder / run_folder.LAST, RunOverrides(overrides, choices)
    with explained():
        choices = _check_and_complete(config, folder, given, swept)
        OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    overwrite = check_bool("overwrite", config.overwrite)
    _silence_lightning()
    lightning.seed_everything(check_integer("seed", config.seed, 0, 2**32 - 1), workers=True, verbose=False)
    data = build(config.data)
    if config.data.get("names", ()) is None:  # the labels name the classes, which the model needs
        config.data.names = data.names
    model = build(config.model)
    if config.resume:
        origin = str(last)
    else:
        given.check_parts(config, model)
        origin = _initial_weights(config, model, data)
    task = build(config.task, model=model)
    _check_optimisation(task)
    test = prepare_test(task.name, Path(str(config.test)).expanduser()) if config.test else None
    config.trainer.strategy = _strategy(config.trainer, model, sweep)
    settings: Any = OmegaConf.to_container(config, resolve=True)
    info = ModelInfo(task.name, settings["model"])
    trainer = _trainer(config, folder, info)
    if trainer.precision == "32-true":
        _use_float32_muon(task)
    if config.resume:
        check_resume(last, task, info, settings, time_limit(trainer))

    if trainer.strategy.root_device.type == "cpu":
        keep_freed_memory()
    device = f"{trainer.strategy.root_device.type} (PyTorch, {trainer.precision})"
    summary = RunSummary.of(model, choices, origin)
    trainer.callbacks.insert(0, StartMessage(f"Training on {device}: {summary}"))
    task.save_hyperparameters(settings | summary.values())
    wandb = next((logger for logger in trainer.loggers if isinstance(logger, WandbLogger)), None)
    is_first_rank = rank_zero_only.rank == 0  # type: ignore[attr-defined]
    with notices.collect(), ExitStack() as stack:
        if is_first_rank:
            notices.device("model", device)
            resolved, resume = OmegaConf.to_yaml(settings), bool(config.resume)
            details = {"settings": settings, "summary": summary.values()}
            stack.enter_context(
                run_folder.training_in(folder, resolved, overrides, resume, overwrite, **details)
            )
            if wandb:
                stack.enter_context(wandb_run.wandb_run())
        with explained():
            trainer.fit(task, datamodule=data, ckpt_path=last if config.resume else None, weights_only=True)
        if is_first_rank and wandb and (node := wandb_run.wandb_node(config)) and node.get("log_model"):
            wandb_run.log_model(wandb, folder, summary.values())
        if is_first_rank and test:
            _run_test(test, str(config.test), folder, wandb)
    return folder


def _check_and_complete(
    config: DictConfig, folder: Path, given: RunOverrides, swept: Sequence[str]
) -> dict[str, str]:
    """Refuse what has no effect, and add `init`'s network and the W&B run. Returns the nodes in use."""
    stored = run_folder.resumed_overrides(folder, []) if config.resume else None
    earlier = run_folder.stored_config(folder) if config.resume else {}
    given.check_read(config, stored)
    check_data_fits_task(config, given.overrides)
    if config.resume and config.init and config.init != earlier.get("init"):
        raise InputError(
            f"init={config.init} has no effect with resume=, which restores the run's own weights"
        )
    choices = given.used_choices(config)
    if config.init:
        use_fine_tuning_defaults(config, given, earlier)
        adopted = adopt_network(config, folder / run_folder.LAST if config.resume else config.init, given)
        choices = given.used_choices(config) | dict.fromkeys(adopted, "init")
    if node := wandb_run.wandb_node(config):
        named = {"task", *map(override_key, given.overrides)} - {"logger"}
        tags = [f"{group}={name}" for group, name in choices.items() if group in named]
        wandb_run.identify(node, folder, swept, tags, earlier)
    return choices


def _initial_weights(config: DictConfig, model: torch.nn.Module, data: Any) -> str:
    """Load `init`, if it is set, and say where the weights come from."""
    if not config.init:
        return pretrained_parts(config, model)
    return str(config.init) + ", with new class layers" * copy_weights(config.init, model, data)


def _check_optimisation(task: Task) -> None:
    """Fail early: Lightning builds the optimiser and its scheduler only after the run folder is written."""
    node = "optimizer"
    try:
        optimizer = task.build_optimizer()
        node = "scheduler"
        scheduler = task.build_scheduler(optimizer, 100)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"bad {node} settings: {first_line(error)}") from None
    if isinstance(scheduler, ReduceLROnPlateau):
        raise InputError("a scheduler advances at every step, and ReduceLROnPlateau needs a validation score")


def _trainer(config: DictConfig, folder: Path, info: ModelInfo) -> Any:
    last, wandb = folder / run_folder.LAST, wandb_run.wandb_node(config)
    loggers = [
        (wandb_run.build_wandb if node is wandb else build)(node, save_dir=str(folder))
        for node in config.logger.values()
    ]
    callbacks = [build(node) for node in config.callbacks.values() if node]
    # With no metric to monitor, ModelCheckpoint keeps the newest state, which is the one to resume from.
    callbacks += [SaveModel(info), ModelCheckpoint(last.parent, last.stem, enable_version_counter=False)]
    if config.trainer.enable_progress_bar:
        callbacks.append(ProgressBar())
    precision = _precision(config.trainer)
    trainer = build(config.trainer, precision=precision, default_root_dir=str(folder), _partial_=True)
    with explained(ValueError, TypeError, MisconfigurationException):
        trainer = trainer(logger=loggers, callbacks=callbacks)
    if "plugins" not in config.trainer:
        trainer.strategy.checkpoint_io = AtomicCheckpoints()
    return trainer


def _strategy(trainer: DictConfig, model: torch.nn.Module, sweep: bool) -> Any:
    if trainer.devices == 1 or trainer.strategy not in ("auto", "ddp"):
        return trainer.strategy
    name = "ddp_spawn" if sweep else trainer.strategy  # running the command again would restart the sweep
    if any(isinstance(layer, TimmBackbone) for layer in model.modules()):  # some keep layers that they skip
        return f"{'ddp' if name == 'auto' else name}_find_unused_parameters_true"
    return name


def _run_test(test: Test, truth: str, folder: Path, wandb: WandbLogger | None) -> None:
    totals, report = test(folder.absolute())
    partial_path(folder / run_folder.TEST).write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    partial_path(folder / run_folder.TEST).replace(folder / run_folder.TEST)
    scores = ", ".join(f"{name} {value:.3f}" for name, value in totals.items() if isinstance(value, float))
    print(f"Test on {truth}: {scores}", file=sys.stderr)
    if wandb:
        wandb.log_metrics({f"test/{name}": value for name, value in totals.items()})


def _precision(trainer: DictConfig) -> str | int:
    if trainer.precision != "auto":
        return trainer.precision
    if trainer.accelerator != "cpu" and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = get_host_cpu_features().get("avx512bf16", False)
    return "bf16-mixed" if native else "32-true"


def _use_float32_muon(task: Task) -> None:
    """Swap the class and not the config, so that a run can resume in another precision."""
    factory = task.make_optimizer
    if isinstance(factory, partial) and factory.func is Muon:
        task.make_optimizer = partial(Float32Muon, *factory.args, **factory.keywords)


def _silence_lightning() -> None:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # their reports
    messages = "have many workers", "exists and is not empty", "is smaller than the logging", "LeafSpec"
    for message in (
        *messages,
        "ended before the epoch ended",
        "ended mid-epoch",
        "in eval mode at the start",
    ):
        warnings.filterwarnings("ignore", f".*{message}.*")
