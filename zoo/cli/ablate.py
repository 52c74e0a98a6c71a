"""`aerozoo ablate`, which is also `python tools/ablate.py`."""

from typing import TYPE_CHECKING

from zoo.cli.hydra_app import run_hydra
from zoo.cli.options import Overrides
from zoo.errors import InputError

if TYPE_CHECKING:
    from zoo.training.ablation.plan import Plan

_OWN = ("out", "score", "seeds", "only", "rows", "hydra")


def ablate(overrides: Overrides = None) -> None:
    """Train and score the Mamba tracker with each part swapped in turn: data.root=FOLDER out=DIR.

    Also score=FOLDER, seeds=3, only=[ROW,...] and hydra/launcher=submitit_slurm. Other words go to every
    training. The same command goes on after a stop.
    """
    from zoo.config import compose, quoted
    from zoo.io.result_folder import Output
    from zoo.training.ablation.plan import Plan
    from zoo.training.ablation.report import FILES, write_report
    from zoo.training.run_folder import PATH_KEYS

    words = [quoted(word, *PATH_KEYS, "score") for word in overrides or []]
    own = [word for word in words if _group(word) in _OWN]
    plan = Plan.of(compose("ablate", own), [word for word in words if word not in own])
    with Output(plan.out, "ablate", FILES, True, [plan.score]).open(settings=words) as paths:
        _sweep(plan, own)
        table = write_report(plan, compose("train", next(iter(plan.runs.values())).words).logger, paths)
    print(table, end="")


def _sweep(plan: "Plan", own: list[str]) -> None:
    from zoo.training.ablation.job import is_done

    if waiting := [name for name, run in plan.runs.items() if not is_done(run, plan.score)]:
        try:
            run_hydra("ablate", [*own, f"run={','.join(waiting)}"], lambda config: _job(plan, config.run))
        except RuntimeError as error:
            if not type(error).__module__.startswith("submitit"):
                raise
            logs = plan.out / ".submitit"
            raise InputError(
                f"a job did not finish; see the logs in {logs}, then repeat this command"
            ) from None


def _group(word: str) -> str:
    return word.lstrip("+~").partition("=")[0].replace("/", ".").partition(".")[0]


def _job(plan: "Plan", name: str) -> None:
    from zoo.training.ablation.job import complete

    complete(plan.runs[name], plan.score)
