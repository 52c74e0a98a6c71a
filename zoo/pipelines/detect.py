"""The `detect` pipeline: finds objects in unrelated stills, and writes the result files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from zoo import notices
from zoo.detection.base import Detector
from zoo.errors import InputError
from zoo.io import still_sheets
from zoo.io.names import distinct
from zoo.io.ownership import partial_path
from zoo.io.result_folder import Output, ResultFiles
from zoo.io.sheets import format_row, open_sheet
from zoo.io.still_sheets import DETECTIONS, IMAGES, Still
from zoo.ops.crops import cut_out
from zoo.progress import progress
from zoo.structures.boxes import Array, Image
from zoo.structures.detections import Detections
from zoo.video.background import BackgroundWriter, prefetch
from zoo.video.images import read_image, write_jpeg
from zoo.viz.labels import draw_detections

ANNOTATED, CROPS = "annotated/*.jpg", "crops/*_[0-9]*.jpg"


class StillsRecorder:
    """Adds columns and files to the result of `detect`. A subclass overrides what it needs."""

    files: Sequence[str] = ()
    details: Mapping[str, Any] = {}
    """Its settings, for `run.json`."""

    def observe(self, still: Still, image: Image) -> None:
        """See the next image that could be read, with its detections."""

    def finish(self, stills: Sequence[Still], paths: ResultFiles) -> Mapping[str, Array]:
        """Further columns of `detections.csv`, with a value for each detection of `stills`, in order."""
        return {}


@dataclass(frozen=True)
class DetectJob:
    """The `images` by their names in the tables, which were found in `sources`."""

    sources: Sequence[Path]
    images: Mapping[str, Path]
    annotate: bool = True
    crops: bool = True
    recorders: Sequence[StillsRecorder] = ()

    def output(self, out: Path, overwrite: bool) -> Output:
        """The result folder that `write_results` writes."""
        names = [DETECTIONS, IMAGES, *[ANNOTATED] * self.annotate, *[CROPS] * self.crops]
        names += [name for recorder in self.recorders for name in recorder.files]
        return Output(out, "detect", names, overwrite, self.sources, keep_partial=True)


def write_results(
    detector: Detector, job: DetectJob, out: Path, overwrite: bool = False, **details: Any
) -> list[Still]:
    """Write the result files into `out`. The detections of an interrupted run of the same job are reused."""
    details = {"source": [str(path.absolute()) for path in job.sources]} | details
    details |= {key: value for recorder in job.recorders for key, value in recorder.details.items()}
    output = job.output(out, overwrite)
    resumes = not overwrite and output.status(details) == "interrupted"
    stills: list[Still] = []
    with replace(output, overwrite=overwrite or resumes).open(**details) as paths, ExitStack() as files:
        done = _finished_stills(out) if resumes else {}
        paths.details["paths"] = {name: str(path.absolute()) for name, path in job.images.items()}
        boxes = files.enter_context(open_sheet(paths[DETECTIONS], still_sheets.DETECTION_COLUMNS))
        images = files.enter_context(open_sheet(paths[IMAGES], still_sheets.IMAGE_COLUMNS))
        background = files.enter_context(BackgroundWriter())
        stems = distinct(
            (Path(name).with_suffix("").as_posix().replace("/", "_") for name in job.images), "-{}"
        )
        loaded = progress(prefetch(_load(job.images)), "Detecting", len(job.images))
        for stem, (still, image) in zip(stems, loaded, strict=True):
            if image is not None:
                found = done[still.name] if still.name in done else detector(image)
                still = replace(still, detections=replace(found, names=found.names or detector.names))
                paths.details["class_names"] = list(detector.names or found.names)
                for recorder in job.recorders:
                    recorder.observe(still, image)
                views = [paths[f"crops/{stem}_{n + 1}.jpg"] for n in range(len(found) * job.crops)]
                annotated = paths[f"annotated/{stem}.jpg"] if job.annotate and len(found) else None
                background.do(_write_images, image, still.detections, annotated, views)
            boxes.write(still_sheets.format_detections(still))
            images.write(format_row(still.row()))  # after its boxes, so that a listed image is complete
            stills.append(still)
        columns = {k: v for recorder in job.recorders for k, v in recorder.finish(stills, paths).items()}
        if columns:
            boxes.close()
            still_sheets.write_detections(paths[DETECTIONS], stills, columns)
    return stills


def _load(images: Mapping[str, Path]) -> Iterator[tuple[Still, Image | None]]:
    for name, path in images.items():
        try:
            image = read_image(path)
        except InputError as error:
            notices.warn(str(error))
            yield Still(name, path, error=str(error)), None
        else:
            yield Still(name, path, (image.shape[1], image.shape[0])), image


def _finished_stills(out: Path) -> dict[str, Detections]:
    with suppress(InputError):  # a run that was killed before it wrote its headers
        stills = still_sheets.read_stills(partial_path(out / IMAGES), partial_path(out / DETECTIONS))
        return {still.name: still.detections for still in stills if not still.error}
    return {}


def _write_images(image: Image, found: Detections, annotated: Path | None, crops: Sequence[Path]) -> None:
    if annotated:
        write_jpeg(annotated, draw_detections(image, found))
    for path, box in zip(crops, found.boxes, strict=False):
        if (view := cut_out(image, box)) is not None:
            write_jpeg(path, view)
