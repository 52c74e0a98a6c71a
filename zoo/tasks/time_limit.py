"""`trainer.max_time`, as Lightning's `Timer` counts it: with validation, and on from a resumed run's."""

from lightning import Trainer
from lightning.pytorch.callbacks import Timer


def time_limit(trainer: Trainer) -> float | None:
    """The limit in seconds, if there is one."""
    timer = _timer(trainer)
    remaining = timer.time_remaining() if timer else None
    return None if timer is None or remaining is None else remaining + timer.time_elapsed()


def time_used(trainer: Trainer) -> float:
    """The fraction of the limit that has passed. All ranks get the first's, to take equal steps."""
    timer, limit = _timer(trainer), time_limit(trainer)
    return trainer.strategy.broadcast(timer.time_elapsed() / limit if timer and limit else 0.0)


def in_last_epochs(trainer: Trainer, count: int) -> bool:
    """Whether the epoch that begins is among the last `count`, or will end in their share of the time limit.

    The first epoch never is.
    """
    epoch, epochs = trainer.current_epoch, trainer.max_epochs or 0
    if not (epoch and 0 < count < epochs):
        return False
    return epoch >= epochs - count or time_used(trainer) * (epoch + 1) / epoch > 1 - count / epochs


def _timer(trainer: Trainer) -> Timer | None:
    return next((one for one in trainer.callbacks if isinstance(one, Timer)), None)  # type: ignore[attr-defined]
