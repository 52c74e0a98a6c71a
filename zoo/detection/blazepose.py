"""Google's BlazePose landmark model on LiteRT. It sees one person at a time, in a crop around their box."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from zoo import notices
from zoo.detection.poses import KEYPOINTS, Poses, TopDownPoseModel
from zoo.errors import InputError, first_line
from zoo.extras import importing
from zoo.hub.downloads import download_member
from zoo.hub.registry import BLAZEPOSE
from zoo.ops.crops import crop
from zoo.structures.boxes import Array, Image, centres
from zoo.structures.checks import check_image
from zoo.validation import check_integer, check_number

SIZE, LANDMARKS = 256, (39, 5)
"""The input's side, and the output's shape: x, y and z in pixels, then visibility and presence logits."""
HEATMAP, WINDOW = 64, 5
"""The side of each landmark's heatmap, and of the window around the landmark in which its peak is read."""
TO_COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
TORSO = [5, 6, 11, 12]
"""COCO's shoulders and hips."""
CONTEXT = 1.75
"""The crop's side in box heights. A detector's box often leaves out a raised arm."""


class BlazePose(TopDownPoseModel):
    """Keypoints of the `max_people` tallest people of `min_height` pixels or more.

    `weights` is the registered name or a `.tflite` file. `threshold` is the minimum score of a pose.
    """

    def __init__(
        self,
        weights: str | Path = BLAZEPOSE.name,
        threshold: float = 0.5,
        min_height: float = 48,
        max_people: int = 8,
    ) -> None:
        self.threshold = check_number("pose.model.threshold", threshold, 0, 1)
        self.min_height = check_number("pose.model.min_height", min_height, 1)
        self.max_people = check_integer("pose.model.max_people", max_people, 1)
        self._interpreter = _load(weights)
        details = self._interpreter.get_input_details() + self._interpreter.get_output_details()
        tensors = {tuple(one["shape"]): one["index"] for one in details}
        try:
            self._input = tensors[1, SIZE, SIZE, 3]
            self._landmarks, self._score = tensors[1, np.prod(LANDMARKS)], tensors[1, 1]
            self._heatmaps = tensors[1, HEATMAP, HEATMAP, LANDMARKS[0]]
        except KeyError:
            raise InputError(f"{weights}: is not one of MediaPipe's pose landmark models") from None
        self._interpreter.allocate_tensors()
        notices.device("pose", "cpu (LiteRT)")

    def in_boxes(self, image: Image, boxes: Array) -> Poses:
        image, boxes = check_image(image), boxes[boxes[:, 3] >= self.min_height]
        boxes = boxes[np.argsort(-boxes[:, 3], kind="stable")[: self.max_people]]
        keypoints, found = np.zeros((len(boxes), KEYPOINTS, 3)), np.zeros(len(boxes), bool)
        for index, box in enumerate(boxes):
            keypoints[index], score = self._predict(image, box)
            # The crop is wide enough to hold a neighbour, whom the model may describe instead.
            offset = keypoints[index, TORSO, :2].mean(axis=0) - centres(box)
            found[index] = score >= self.threshold and (np.abs(offset) <= box[2:] / 2).all()
        return Poses(boxes[found], keypoints[found])

    def _predict(self, image: Image, box: Array) -> tuple[Array, float]:
        centre, span = centres(box), CONTEXT * box[3]
        self._interpreter.set_tensor(self._input, crop(image, centre, span, SIZE)[None] / np.float32(255))
        self._interpreter.invoke()
        landmarks = self._interpreter.get_tensor(self._landmarks).reshape(LANDMARKS)[TO_COCO]
        heatmaps, places = self._interpreter.get_tensor(self._heatmaps)[0], landmarks[:, :2] / SIZE
        # Visibility alone is high even for an arm that the model makes up from a shadow or a traffic cone.
        confidence = expit(landmarks[:, 3]) * expit(_peaks(heatmaps[..., TO_COCO], places))
        points = centre + (places - 0.5) * span
        return np.c_[points, confidence], self._interpreter.get_tensor(self._score).item()


def _load(weights: str | Path) -> Any:
    with importing("ai_edge_litert", "pose=blazepose", "pip install 'aerozoo[gesture]'"):
        from ai_edge_litert import interpreter
    published = download_member(BLAZEPOSE) if weights == BLAZEPOSE.name else None
    try:
        return interpreter.Interpreter(
            model_content=published or Path(str(weights)).expanduser().read_bytes()
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{weights}: cannot be read as a TFLite model ({first_line(error)})") from None


def _peaks(heatmaps: Array, places: Array) -> list[float]:
    """The maximum of each of `(side, side, n)` heatmaps around its place, given as x and y from 0 to 1."""
    corners = np.clip((places * HEATMAP).round().astype(int) - WINDOW // 2, 0, HEATMAP - WINDOW)
    return [heatmaps[y : y + WINDOW, x : x + WINDOW, index].max() for index, (x, y) in enumerate(corners)]
