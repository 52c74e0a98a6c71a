"""Boxes, masks and captions on images."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from zoo.structures.boxes import Image
from zoo.structures.masks import Mask

Colour = tuple[int, int, int]
GREEN: Colour = (40, 220, 90)
AMBER: Colour = (255, 180, 0)
WHITE: Colour = (255, 255, 255)


def line_width(image: Image) -> int:
    """A stroke that looks the same at any resolution."""
    return max(1, round(max(image.shape[:2]) / 640))


def draw_box(image: Image, box: ArrayLike, colour: Colour, caption: str = "") -> None:
    """Draw an `x, y, w, h` box in place, with a caption above it."""
    x, y, w, h = np.clip(np.asarray(box, dtype=float), -1e6, 1e6)
    stroke = line_width(image)
    cv2.rectangle(image, (round(x), round(y)), (round(x + w), round(y + h)), colour, stroke)
    if caption:
        draw_caption(image, caption, (round(x), round(y) - 3 * stroke), colour)


def draw_mask(image: Image, mask: Mask, colour: Colour) -> None:
    """Tint the mask's pixels in place."""
    pixels = mask.full(image.shape[1], image.shape[0])
    image[pixels] = 0.6 * image[pixels] + 0.4 * np.array(colour)


def draw_caption(image: Image, caption: str, corner: tuple[int, int], colour: Colour) -> None:
    """Write `caption` in place, from its bottom-left `corner`, moved into the image if need be."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.3 + 0.15 * line_width(image)
    (width, height), _ = cv2.getTextSize(caption, font, scale, 1)
    left, bottom = max(0, min(corner[0], image.shape[1] - width)), max(height, corner[1])
    cv2.putText(image, caption, (left + 1, bottom + 1), font, scale, (0, 0, 0), 1, cv2.LINE_AA)
    cv2.putText(image, caption, (left, bottom), font, scale, colour, 1, cv2.LINE_AA)


def tag_size(image: Image, text: str) -> tuple[int, int]:
    """The width and height of `draw_tag`."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, _tag_scale(image), 1)
    return width + 2, height + 2


def draw_tag(image: Image, text: str, corner: tuple[int, int], colour: Colour, centred: bool = False) -> None:
    """Write `text` on a patch of `colour` in place, from its top-left `corner`, moved into the image."""
    width, height = tag_size(image, text)
    x = max(0, min(corner[0] - centred * width // 2, image.shape[1] - width))
    y = max(0, min(corner[1] - centred * height // 2, image.shape[0] - height))
    cv2.rectangle(image, (x, y), (x + width - 1, y + height - 1), colour, -1)
    ink = (0, 0, 0) if colour[1] > 100 else WHITE
    cv2.putText(
        image, text, (x + 1, y + height - 3), cv2.FONT_HERSHEY_SIMPLEX, _tag_scale(image), ink, 1, cv2.LINE_AA
    )


def _tag_scale(image: Image) -> float:
    return 0.25 + 0.11 * line_width(image)
