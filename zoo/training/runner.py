"""One training run, from a composed config to a run folder."""

import logging
import warnings
from collections.abc import Sequence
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

from zoo import notices
from zoo.callbacks.atomic_checkpoints import AtomicCheckpoints
from zoo.callbacks.progress_bar import ProgressBar
from zoo.callbacks.save_model import SaveModel
from zoo.callbacks.start_message import StartMessage
from zoo.config import build, explained
from zoo.errors import InputError, first_line
from zoo.hub.checkpoints import ModelInfo
from zoo.models.weights import copy_weights, read_lightning
from zoo.tasks.base import Task
from zoo.training import run_folder
from zoo.training.compatibility import check_data_fits_task
from zoo.training.muon import Float32Muon
from zoo.validation import check_bool, check_integer


class AlreadyFinished(InputError):
    """The run that was to be resumed has nothing left to train."""


def train(config: DictConfig, folder: Path, overrides: Sequence[str] = (), sweep: bool = False) -> Path:
    """Train as `config` says, into `folder`. `overrides` composed it, and are stored for `resume=`."""
    if sweep and config.trainer.devices != 1 and config.trainer.strategy in ("auto", "ddp"):
        config.trainer.strategy = "ddp_spawn"  # running the command again would restart the sweep
    with explained():
        check_data_fits_task(config, overrides)
        settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    overwrite = check_bool("overwrite", config.overwrite)
    _silence_lightning()
    lightning.seed_everything(check_integer("seed", config.seed, 0, 2**32 - 1), workers=True, verbose=False)
    data = build(config.data)
    if settings["data"].get("names", ()) is None:  # the labels name the classes, which the model needs
        config.data.names = data.names
        settings = OmegaConf.to_container(config, resolve=True)
    model = build(config.model)
    if config.init and not config.resume:
        copy_weights(config.init, model)
    task = build(config.task, model=model)
    info = ModelInfo(task.name, settings["model"])
    last = folder / run_folder.LAST
    _check_optimizer(task)

    loggers = [build(node, save_dir=str(folder)) for node in config.logger.values()]
    callbacks = [build(node) for node in config.callbacks.values() if node]
    # With no metric to monitor, ModelCheckpoint keeps the newest state, which is the one to resume from.
    callbacks += [SaveModel(info), ModelCheckpoint(last.parent, last.stem, enable_version_counter=False)]
    if config.trainer.enable_progress_bar:
        callbacks.append(ProgressBar())
    trainer = build(
        config.trainer,
        precision=_precision(config.trainer),
        default_root_dir=str(folder),
        _partial_=True,
    )
    with explained(ValueError, TypeError, MisconfigurationException):
        trainer = trainer(logger=loggers, callbacks=callbacks)
    if "plugins" not in config.trainer:
        trainer.strategy.checkpoint_io = AtomicCheckpoints()
    if trainer.precision == "32-true":
        _use_float32_muon(task)
    if config.resume:
        _check_resume(last, info, settings)

    device = f"{trainer.strategy.root_device.type} (PyTorch, {trainer.precision})"
    trainer.callbacks.insert(0, StartMessage(f"Training on {device}"))
    task.save_hyperparameters(settings)
    with notices.collect(), ExitStack() as stack:
        if rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            notices.device("model", device)
            resolved, resume = OmegaConf.to_yaml(settings), bool(config.resume)
            stack.enter_context(
                run_folder.training_in(folder, resolved, overrides, resume, overwrite, settings=settings)
            )
            if any(isinstance(logger, WandbLogger) for logger in loggers):
                import wandb

                stack.callback(wandb.finish)  # or a sweep's next job would be added to this W&B run
        with explained(*_logger_errors(loggers)):
            trainer.fit(task, datamodule=data, ckpt_path=last if config.resume else None, weights_only=True)
    return folder


def _check_optimizer(task: Task) -> None:
    """Fail early: Lightning builds the optimiser only after the run folder is written."""
    try:
        task.make_optimizer([torch.nn.Parameter(torch.zeros(2, 2))])
    except (TypeError, ValueError) as error:
        raise InputError(f"bad optimizer settings: {first_line(error)}") from None


def _check_resume(last: Path, info: ModelInfo, settings: dict[str, Any]) -> None:
    """Reject settings that the saved state would override, or that leave nothing to train."""
    saved, saved_info = read_lightning(last)
    if saved_info != info:
        raise InputError(f"{last}: holds another model than these settings describe")
    if saved["hyper_parameters"]["task"].get("optimizer") != settings["task"].get("optimizer"):
        raise InputError(
            f"{last}: restores its own optimizer settings; to change them, start a run with init="
        )
    # The count that Lightning compares with max_epochs; the checkpoint's "epoch" lags behind it.
    epochs = saved["loops"]["fit_loop"]["epoch_progress"]["current"]["processed"]
    for key, done in (("max_steps", saved["global_step"]), ("max_epochs", epochs)):
        limit = settings["trainer"].get(key)
        if limit is not None and 0 <= limit <= done:
            raise AlreadyFinished(f"{last}: has reached trainer.{key}={limit}; pass a larger one to continue")


def _logger_errors(loggers: Sequence[object]) -> list[type[Exception]]:
    """The loggers' own exceptions. W&B logs in only when training starts, and that can fail."""
    if not any(isinstance(logger, WandbLogger) for logger in loggers):
        return []
    import wandb

    return [wandb.Error]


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
    messages = "have many workers", "exists and is not empty", "is smaller than the logging", "LeafSpec"
    for message in (*messages, "ended before the epoch ended", "ended mid-epoch"):
        warnings.filterwarnings("ignore", f".*{message}.*")
