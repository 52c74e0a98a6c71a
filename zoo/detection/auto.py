"""`detector=auto`: the shipped detector that suits the footage."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from zoo import notices
from zoo.detection import scenery
from zoo.detection.base import Detector
from zoo.detection.choice import CONFIDENT, MODELS, Choice, Confident, choose_model, choose_size, sizes_for
from zoo.detection.yolox import YoloxDetector
from zoo.errors import InputError
from zoo.hub.checkpoints import read_info, shipped
from zoo.runtime import Network, load_network
from zoo.structures.boxes import Image
from zoo.structures.detections import Detections
from zoo.structures.frame import FrameLike, image_of


def auto_detector(weights: str | Path = "auto", **options: Any) -> Detector:
    """An `AutoDetector` for `auto`, or to choose the size for `aerial`. Other weights run as they are."""
    if weights == "auto":
        return AutoDetector(MODELS, **options)
    return AutoDetector(["aerial"], **options) if weights == "aerial" else YoloxDetector(weights, **options)


class AutoDetector:
    """Runs one of `models`, with `YoloxDetector`'s `options`. A given `size` or `tile` is kept.

    After `adapt`, it keeps that `choice` until `reset`. Otherwise it chooses a model for each image, at the
    largest size, and `names` grows by the classes of each model that it uses.
    """

    def __init__(
        self, models: Sequence[str], classes: Sequence[str] | str | None = None, **options: Any
    ) -> None:
        self._labels = {name: tuple(read_info(shipped()[name]).model["names"]) for name in models}
        self._options, self._classes, self._loaded = options, classes, dict[str, Network]()
        if options.get("names") is not None and len(models) > 1:
            raise InputError("detector.names needs detector.weights, since each model has its own classes")
        if classes is not None and options.get("names") is None:
            self.require(np.atleast_1d(classes).tolist(), "detector.classes")
        self.reset()
        self._model(next(iter(self._labels)))  # so that a bad setting fails now

    @property
    def names(self) -> tuple[str, ...]:
        """The classes of the models used so far, and before that of the first."""
        return self._names or self._model(next(iter(self._labels))).names

    def require(self, classes: Sequence[object], key: str = "classes") -> None:
        """Choose only among the models that have all `classes`. A number is one of the first model's."""
        if not all(isinstance(one, str) for one in classes) or self._options.get("names") is not None:
            self._labels = dict([*self._labels.items()][:1])
        elif able := {name: labels for name, labels in self._labels.items() if set(classes) <= set(labels)}:
            self._labels = able
        else:
            known = "; ".join(f"{name} has {', '.join(labels)}" for name, labels in self._labels.items())
            unknown = [one for one in classes if not any(one in labels for labels in self._labels.values())]
            cause = f"unknown class {unknown[0]!r}" if unknown else f"no one model has all of {list(classes)}"
            raise InputError(f"{key}: {cause}; {known}")

    def reset(self) -> None:
        """Forget the choice, for other footage."""
        self.choice: Choice | None = None
        self._names: tuple[str, ...] = ()
        self._announced: set[str] = set()

    def adapt(self, images: Sequence[Image]) -> None:
        """Choose for the footage that `images` are from, unless they are all blank."""
        if images := [image for image in images if not scenery.is_blank(scenery.thumbnail(image))]:
            found = self._confident(images)
            model, reason = self._choose_model(images, found)
            size = choose_size(model, images, found) if self._is_size_free else self._options.get("size")
            self.choice, self._names = Choice(model, size, reason), self._model(model).names
            notices.inform(str(self.choice))

    def __call__(self, image: FrameLike) -> Detections:
        image = image_of(image)
        if self.choice:
            return self._model(self.choice.weights, self.choice.size)(image)
        if scenery.is_blank(scenery.thumbnail(image)):
            return Detections(names=self.names)
        model, reason = self._choose_model([image], self._confident([image]))
        size = sizes_for(model, [image])[-1] if self._is_size_free else self._options.get("size")
        if model not in self._announced:
            self._announced.add(model)
            notices.inform(str(Choice(model, None, reason)))
        found = self._model(model, size)(image)
        self._names = tuple(dict.fromkeys(self._names + found.names))
        numbers = np.array([self._names.index(name) for name in found.names])
        return replace(found, classes=numbers[found.classes], names=self._names)

    @property
    def _is_size_free(self) -> bool:
        return self._options.get("size") is None and self._options.get("tile", "auto") == "auto"

    def _choose_model(self, images: Sequence[Image], found: Confident) -> tuple[str, str]:
        model, reason = choose_model(images, self._labels, found)
        if model not in self._labels:
            raise InputError(
                "only thermal has these classes, and the images are in colour; choose from aerial's, "
                "person and vehicle, or pass detector.weights=thermal"
            )
        return model, reason

    def _confident(self, images: Sequence[Image]) -> Confident:
        """Whatever the user's threshold and classes, so that they do not change the choice."""

        @cache
        def found(model: str, size: int | None) -> list[Detections]:
            probe = YoloxDetector(
                self._network(model), size=size, threshold=CONFIDENT, overview=model == "aerial"
            )
            return [probe(image) for image in images]

        return found

    def _model(self, name: str, size: int | None = None) -> YoloxDetector:
        options: dict[str, Any] = {
            "overview": name == "aerial",
            **self._options,
            **({"size": size} if size else {}),
        }
        return YoloxDetector(self._network(name), classes=self._classes, **options)

    def _network(self, name: str) -> Network:
        if name not in self._loaded:
            self._loaded[name] = load_network(name, "detect", self._options.get("device", "auto"))
        return self._loaded[name]
