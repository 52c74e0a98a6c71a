"""Long work on threads, with progress and cancel. The jobs of one lane run in turn."""

import itertools
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from zoo.errors import InputError, file_errors, first_line

MAX_ACTIVE, MAX_ENDED = 64, 20
Progress = Callable[[float, float], None]
"""Told how much of how much is done. It raises `Cancelled` to end the work."""


class Cancelled(Exception):
    """The user cancelled a job, or the server is closing."""


def no_progress(done: float, total: float) -> None:
    """A `Progress` for callers that only wait."""


@dataclass(eq=False)
class Job:
    """What the page shows of some work. `details` may change while it runs."""

    id: int
    kind: str
    title: str
    details: dict[str, Any] = field(default_factory=dict)
    status: str = "waiting"
    """Then `running`, and at last `done`, `cancelled` or `failed`."""
    fraction: float = 0.0
    message: str = ""
    cancel: threading.Event = field(default_factory=threading.Event)

    @property
    def active(self) -> bool:
        return self.status in ("waiting", "running")

    def progress(self, done: float, total: float) -> None:
        """A `Progress`."""
        if self.cancel.is_set():
            raise Cancelled
        self.fraction = min(done / max(total, 1e-9), 1.0)

    def to_json(self) -> dict[str, Any]:
        shown = {key: getattr(self, key) for key in ("id", "kind", "title", "status", "message")}
        return shown | {"fraction": round(self.fraction, 3)} | self.details


class Jobs:
    """`on_change` is called on a job's thread when it ends."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change, self._ids, self._lock = on_change, itertools.count(1), threading.Lock()
        self._lanes: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1, "review"))
        self._closed = False
        self.all: tuple[Job, ...] = ()
        """The active jobs and the latest others, oldest first."""

    def start(self, lane: str, kind: str, title: str, work: Callable[[Job], str], **details: Any) -> Job:
        """Queue `work`, which returns a sentence on its outcome."""
        with self._lock:
            if self._closed or sum(job.active for job in self.all) >= MAX_ACTIVE:
                raise InputError(f"{MAX_ACTIVE} jobs are waiting already")
            job = Job(next(self._ids), kind, title, details)
            forgotten = [one for one in self.all if not one.active][:-MAX_ENDED]
            self.all = (*(one for one in self.all if one not in forgotten), job)
            self._lanes[lane].submit(self._run, job, work)
        self._on_change()
        return job

    def active(self, kind: str) -> list[Job]:
        return [job for job in self.all if job.active and job.kind == kind]

    def cancel(self, identity: int) -> None:
        """A job that has ended is left as it is."""
        for job in self.all:
            if job.id == identity:
                job.cancel.set()
                job.status = "cancelled" if job.status == "waiting" else job.status

    def close(self) -> None:
        """Cancel every job, and wait for their threads."""
        with self._lock:
            self._closed = True
        for job in self.all:
            job.cancel.set()
        for lane in self._lanes.values():
            lane.shutdown()

    def _run(self, job: Job, work: Callable[[Job], str]) -> None:
        try:
            job.progress(0, 1)
            job.status = "running"
            with file_errors():
                job.message, job.fraction, job.status = work(job), 1.0, "done"
        except Cancelled:
            job.status = "cancelled"
        except Exception as error:  # the page must hear of any failure
            if not isinstance(error, InputError):
                logging.getLogger("zoo").exception("%s failed", job.title)
            job.message, job.status = first_line(error), "failed"
        self._on_change()
