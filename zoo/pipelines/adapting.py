"""Letting `detector=auto` see a recording before it is tracked."""

from zoo.detection.auto import AutoDetector
from zoo.detection.base import Detector
from zoo.detection.choice import Choice
from zoo.video.files import Source
from zoo.video.sampling import sample_images
from zoo.video.selection import WHOLE, Selection

SAMPLES = 4


def adapt_detector(detector: Detector, footage: object, selection: Selection = WHOLE) -> None:
    """It chooses from frames all over a `Source`. Any other detector, or a live stream, is left as it is."""
    if isinstance(detector, AutoDetector) and isinstance(footage, Source):
        detector.reset()
        images = sample_images(footage, SAMPLES, selection)
        detector.adapt(images or [next(iter(footage.selected(selection))).image])


def choice_of(detector: Detector) -> Choice | None:
    """What it chose for a recording, if it is one that chooses."""
    return detector.choice if isinstance(detector, AutoDetector) else None


def chosen_detector(detector: Detector) -> dict[str, object]:
    """What `run.json` records of a choice."""
    choice = choice_of(detector)
    return {"chosen_detector": {"weights": choice.weights, "size": choice.size}} if choice else {}
