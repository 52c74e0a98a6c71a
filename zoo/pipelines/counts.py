"""`--line` and `--zone`: `counts.csv` and `crossings.csv`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from zoo import notices
from zoo.analytics.counting import COUNT_COLUMNS, CROSSING_COLUMNS, CrossingCounter, count_rows
from zoo.analytics.regions import Line, Region, Zone
from zoo.errors import InputError
from zoo.io.sheets import write_sheet
from zoo.pipelines.recording import Recorder, Run, Step
from zoo.structures.frame import Frame

COUNTS, CROSSINGS = "counts.csv", "crossings.csv"
_MAX_UNMEASURED = 0.1  # the share of frames without camera motion that passes without a warning


class Counts(Recorder):
    """Counts at `regions`, which stay on the ground unless the camera is `fixed`."""

    files = (COUNTS, CROSSINGS)

    def __init__(self, regions: Sequence[Region], fixed: bool = False) -> None:
        self.counter, self.needs_camera = CrossingCounter(regions), not fixed
        self.rows: list[tuple[str, str, str, int]] = []
        """Those of `counts.csv`, once the run has ended."""
        self.details = {
            key: {one.name: one.points.tolist() for one in regions if isinstance(one, kind)}
            for key, kind in (("lines", Line), ("zones", Zone))
        } | {"fixed_camera": fixed}
        self._frames = self._unmeasured = self._cut = 0

    @contextmanager
    def open(self, run: Run) -> Iterator[None]:
        try:
            yield
        finally:
            crossings, classes = self.counter.crossings(), run.summary.classes()
            self.rows = count_rows(crossings, self.counter.regions, classes)
            write_sheet(run.paths[COUNTS], COUNT_COLUMNS, self.rows)
            rows = ((c.frame, c.time, c.id, classes[c.id], c.name, c.direction) for c in crossings)
            write_sheet(run.paths[CROSSINGS], CROSSING_COLUMNS, rows)
        if self._cut:
            notices.warn(f"nothing is counted in {self._cut} frames that show other ground after a scene cut")
        if self._unmeasured > _MAX_UNMEASURED * self._frames:
            notices.warn(
                f"the camera's motion could not be measured in {self._unmeasured} of {self._frames} frames; "
                "there, lines and zones kept their place in the image"
            )

    def observe(self, step: Step) -> None:
        self._frames += 1
        if step.camera and not step.camera.measured:
            self._cut += step.camera.lost
            self._unmeasured += not step.camera.lost
        self.counter.add(step.table(), step.camera.to_first if step.camera else None)

    def report(self) -> str:
        """A line for each region, with its counts over all classes."""
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for name, _, direction, count in self.rows:
            totals[name][direction] += count
        return "\n".join(
            f"{name}: {', '.join(f'{count} {direction}' for direction, count in counts.items())}"
            for name, counts in totals.items()
        )

    def check(self, first: Frame) -> None:
        """Refuse a region that lies wholly outside the image, as one measured on a larger copy may."""
        height, width = first.image.shape[:2]
        for region in self.counter.regions:
            if (region.points.min(axis=0) > (width, height)).any() or (region.points.max(axis=0) < 0).any():
                raise InputError(f"{region.name!r} lies outside the {width}×{height} image")
