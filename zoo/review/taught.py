"""The detectors that were taught in a review, each in a numbered folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from zoo.hub.checkpoints import find_checkpoint
from zoo.review.jobs import Job
from zoo.review.models import Models
from zoo.review.project import Project
from zoo.review.teaching.job import RUN, Progress, teach
from zoo.review.training_set import annotations

FOLDER, REPORT = "teach", "report.json"
_STAGES = {"set": "Writing the training set", "training": "Training"}


class TaughtModels:
    """Each finished one is among the detectors of `models`, also after a restart."""

    def __init__(self, project: Project, models: Models) -> None:
        self._project, self._models, self._folder = project, models, project.folder / FOLDER
        self.reports: dict[str, dict[str, Any]] = {}
        """By the detector's name."""
        for number in self._numbers():
            if (self._folder / str(number) / REPORT).is_file():
                self._add(number)

    def teach(self, job: Job, start: str, minutes: float) -> str:
        """Fine-tune the detector `start` on the checked tracks, and return the new one's name."""

        def report(progress: Progress) -> None:
            job.title = _STAGES[progress.stage]
            job.details = job.details | {"command": progress.command, "ap50": progress.ap50}
            job.progress(progress.fraction, 1)

        number, weights = max(self._numbers(), default=0) + 1, self._models.detectors[start]
        folder = self._folder / str(number)
        init = None if weights is None else str(weights)
        taught = teach(self._project.clip, annotations(self._project), folder, init, minutes, report=report)
        scratch = folder / f".{REPORT}"
        scratch.write_text(json.dumps(asdict(taught), indent=2, default=str) + "\n", "utf-8")
        scratch.replace(folder / REPORT)
        return self._add(number)

    def weights(self, name: str) -> Path:
        """The file of a taught detector."""
        return find_checkpoint(str(self._models.detectors[name]))

    def _numbers(self) -> list[int]:
        return sorted(int(path.name) for path in self._folder.glob("*") if path.name.isdecimal())

    def _add(self, number: int) -> str:
        name, folder = f"taught {number}", self._folder / str(number)
        self._models.detectors = self._models.detectors | {name: (folder / RUN).absolute()}
        self.reports = self.reports | {name: json.loads((folder / REPORT).read_text("utf-8"))}
        return name
