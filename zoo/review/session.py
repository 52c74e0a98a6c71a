"""A review while it is served: its project, and the jobs that the page starts."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from zoo import notices
from zoo.errors import InputError
from zoo.geo.options import GeoOptions
from zoo.pipelines.adapting import choice_of
from zoo.review.camera import Camera
from zoo.review.commands import follow_command, track_command
from zoo.review.doubts import Doubts
from zoo.review.downloads import KINDS, Downloads
from zoo.review.edits import PERSON_EDITS
from zoo.review.fields import Fields
from zoo.review.following import GIVE_UP, follow, start_box
from zoo.review.jobs import Job, Jobs
from zoo.review.models import DEFAULT, Models
from zoo.review.positions import Positions
from zoo.review.project import Project
from zoo.review.results import Results
from zoo.review.taught import TaughtModels
from zoo.review.teaching.job import MAX_MINUTES
from zoo.review.tracking import track_all
from zoo.review.training_set import annotations

Reply = dict[str, Any]
_DIRECTIONS = {"both": (1, -1), "forward": (1,), "backward": (-1,)}


class Session:
    """The methods that take a request may be called from any thread."""

    def __init__(self, project: Project, models: Models, geo: GeoOptions, reported: notices.Notices) -> None:
        self.project, self.models, self._reported = project, models, reported
        self.on_change: Callable[[], None] = lambda: None
        self.jobs = Jobs(lambda: self.on_change())
        project.on_change = lambda: self.on_change()
        self.doubts = Doubts(project.clip.times, project.clip.size)
        self.camera, self.positions = Camera(project), Positions(project, geo)
        self.downloads = Downloads(project.folder / ".downloads")
        self._instance = secrets.token_hex(4)
        self._taught = TaughtModels(project, models)
        self._measure_missing()

    def close(self) -> None:
        """End every job."""
        self.jobs.close()
        self.downloads.close()

    def state(self) -> Reply:
        """What changes, and is small. The page asks for the rest when `version` changes."""
        jobs = [job.to_json() for job in self.jobs.all]  # first, so that the version includes their work
        project, measured, has_poses = self.project, self.camera.is_measured, self.positions.poses is not None
        return {
            "folder": str(project.folder.absolute()),
            "instance": self._instance,
            "jobs": jobs,
            "version": f"{project.revision}.{measured:d}.{has_poses:d}",
            **project.descriptions(),
            "camera_measured": measured,
            "has_poses": has_poses,
            "detectors": list(self.models.detectors),
            "taught": self._taught.reports,
            "notices": [*self._reported.fallbacks, *self._reported.warnings],
        }

    def edit(self, request: Fields) -> Reply:
        """Make a person's edit."""
        edit = request.part(request.values.get("edit"))
        op = edit.choice("op", [*PERSON_EDITS, "undo", "redo"])
        origin = (
            request.name("tab"),
            request.integer("serial", 0, 2**53),
            request.integer("revision", 0, 2**53),
        )
        effect = self.project.edit_from_tab(dict(edit.values), *origin)
        if op in ("regions", "fixed_camera"):
            self._measure_missing()
        return {"track": effect.track, "description": effect.description}

    def follow(self, request: Fields) -> Reply:
        """Start following a track from a frame, in the place of any job that follows it."""
        track, frame = request.track(self.project.contents.rows), request.frame()
        directions = _DIRECTIONS[request.choice("direction", _DIRECTIONS, "both")]
        give_up, detector = request.number("give_up", 0, 1e6, GIVE_UP) or None, self._detector(request)
        box, overrides = start_box(self.project, track, frame), self.models.overrides("follow", detector)
        command = follow_command(self.project.clip.source.path, frame, box, overrides, self.positions.options)

        def work(job: Job) -> str:
            count = follow(
                self.project, self.models, track, frame, directions, None, give_up, detector, job.progress
            )
            return f"Followed track {track} through {count:,} frames."

        for job in self.jobs.active("follow"):
            if job.details["track"] == track:
                self.jobs.cancel(job.id)
        return self._start("models", "follow", f"Following track {track}", work, track=track, command=command)

    def track(self, request: Fields) -> Reply:
        """Start tracking everything."""
        detector = self._detector(request)

        def work(job: Job) -> str:
            tracker = self.models.tracker(detector)
            outcome = f"New tracks: {track_all(self.project, tracker, job.progress):,}."
            if choice := choice_of(tracker.detector):
                return f"{outcome} The detector was {choice.weights}: {choice.reason}."
            return outcome

        return self._start(
            "models", "track", "Tracking everything", work, command=self.track_command(detector)
        )

    def track_command(self, detector: str) -> str:
        """What tracks and counts as the page does."""
        project, overrides = self.project, self.models.overrides("track", detector)
        return track_command(
            project.clip.source.path, project.contents, self.camera, overrides, self.positions.options
        )

    def measure(self, request: Fields) -> Reply:
        """Start again what was cancelled of measuring the camera."""
        self._measure_missing()
        return {}

    def teach(self, request: Fields) -> Reply:
        """Start fine-tuning a detector on the checked tracks."""
        start, minutes = self._detector(request), request.number("minutes", 0.01, MAX_MINUTES)
        self._require_footage()
        annotations(self.project).cleaned(self.project.clip.size)
        if self.jobs.active("teach"):
            raise InputError("a model is being taught already")

        def work(job: Job) -> str:
            return f'The model "{self._taught.teach(job, start, minutes)}" is ready.'

        return self._start("teach", "teach", "Teaching", work)

    def download(self, request: Fields) -> Reply:
        """Start writing a file. The finished job has its address."""
        kind, interval = request.choice("kind", KINDS), request.number("interval", 0, 3600, 0)
        if kind not in ("video", "tables", "maps"):
            self._require_footage()
        results = Results(self.project.clip, self.project.contents, self.camera, self.positions)

        def work(job: Job) -> str:
            job.details = job.details | self.downloads.prepare(kind, results, interval, job.progress)
            return f"{job.details['name']} is ready."

        return self._start("download", "download", f"Writing the {kind} download", work, file=kind)

    def weights(self, request: Fields) -> Reply:
        """The address of a taught model's file."""
        name = request.choice("detector", self._taught.reports)
        return self.downloads.offer(name, self._taught.weights(name), f"{name.replace(' ', '_')}.safetensors")

    def cancel(self, request: Fields) -> Reply:
        self.jobs.cancel(request.integer("job", 1, 2**53))
        return {}

    def _start(self, lane: str, kind: str, title: str, work: Callable[[Job], str], **details: Any) -> Reply:
        return {"job": self.jobs.start(lane, kind, title, work, **details).id}

    def _detector(self, request: Fields) -> str:
        return request.choice("detector", self.models.detectors, DEFAULT)

    def _require_footage(self) -> None:
        if self.project.originals.annotated:
            raise InputError("this video has boxes drawn into it; start review with --source FOOTAGE")

    def _measure_missing(self) -> None:
        contents, camera, positions = self.project.contents, self.camera, self.positions
        needs_camera = bool(contents.regions) and not contents.fixed_camera and not camera.is_measured
        needs_poses = positions.telemetry is not None and positions.poses is None
        for kind, title, needed, part in (
            ("camera", "Measuring the camera's motion", needs_camera, camera),
            ("poses", "Placing the camera on the map", needs_poses, positions),
        ):
            active = self.jobs.active(kind)
            if needed and not active:
                self.jobs.start(kind, kind, title, partial(_measure, part))
            for job in [] if needed else active:
                self.jobs.cancel(job.id)


def _measure(part: Camera | Positions, job: Job) -> str:
    part.measure(job.progress)
    return ""  # the page shows the result itself
