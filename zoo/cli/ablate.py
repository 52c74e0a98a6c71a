"""`aerozoo ablate`, which is also `python tools/ablate.py`."""

from typing import TYPE_CHECKING

from zoo.cli.hydra_app import run_hydra
from zoo.cli.options import Overrides
from zoo.errors import InputError

if TYPE_CHECKING:
    from zoo.training.ablation.plan import AblationPlan

_ABLATION_KEYS = ("out", "score", "seeds", "only", "rows", "hydra")


def ablate(overrides: Overrides = None) -> None:
    """Train and score the Mamba tracker with each component swapped in turn: data.root=FOLDER out=DIR.

    Also score=FOLDER, seeds=3, only=[ROW,...] and hydra/launcher=submitit_slurm. Other overrides go to
    every training run. Repeat the command to resume after an interruption.
    """
    from zoo.config import compose, quoted, search_path_overrides
    from zoo.io.result_folder import Output
    from zoo.training.ablation.plan import AblationPlan
    from zoo.training.ablation.report import FILES, write_report
    from zoo.training.run_folder import PATH_KEYS

    overrides = [quoted(override, *PATH_KEYS, "score") for override in overrides or []]
    ablation = [override for override in overrides if _group(override) in _ABLATION_KEYS]
    training = [override for override in overrides if override not in ablation]
    plan = AblationPlan.of(compose("ablate", ablation), training + search_path_overrides(ablation))
    with Output(plan.out, "ablate", FILES, True, [plan.score]).open(settings=overrides) as paths:
        _sweep(plan, ablation)
        table = write_report(plan, compose("train", next(iter(plan.runs.values())).overrides).logger, paths)
    print(table, end="")


def _sweep(plan: "AblationPlan", ablation: list[str]) -> None:
    from zoo.training.ablation.job import is_done

    if pending := [name for name, run in plan.runs.items() if not is_done(run, plan.score)]:
        try:
            run_hydra(
                "ablate", [*ablation, f"run={','.join(pending)}"], lambda config: _job(plan, config.run)
            )
        except RuntimeError as error:
            if not type(error).__module__.startswith("submitit"):
                raise
            logs = plan.out / ".submitit"
            raise InputError(
                f"a job did not finish; see the logs in {logs}, then repeat this command"
            ) from None


def _group(override: str) -> str:
    return override.lstrip("+~").partition("=")[0].replace("/", ".").partition(".")[0]


def _job(plan: "AblationPlan", name: str) -> None:
    from zoo.training.ablation.job import complete

    complete(plan.runs[name], plan.score)
