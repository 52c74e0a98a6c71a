"""A correlation filter's window, the response that it is trained to give, and the peak of a response."""

import numpy as np
from scipy import fft

from zoo.structures.boxes import Array


def taper(cells: int) -> np.ndarray:
    """A square Hann window, which hides the seam of a circular shift."""
    line = np.hanning(cells + 2)[1:-1]
    return np.outer(line, line).astype(np.float32)


def ideal_response(cells: int, spread: float) -> np.ndarray:
    """The real FFT of a Gaussian of `spread` cells at shift zero."""
    line = np.exp(-0.5 * (fft.fftfreq(cells, 1 / cells) / spread) ** 2)
    return np.asarray(fft.rfft2(np.outer(line, line).astype(np.float32)))


def peak(response: np.ndarray) -> tuple[Array, float]:
    """The signed shift of the highest value, along each axis and finer than a cell; and that value."""
    top = np.unravel_index(response.argmax(), response.shape)
    height, shift = float(response[top]), []
    for axis, length in enumerate(response.shape):
        before, after = (
            float(response[(*top[:axis], (top[axis] + step) % length, *top[axis + 1 :])]) for step in (-1, 1)
        )
        bend = 2 * height - before - after
        # The vertex of the parabola through the peak and its neighbours.
        place = top[axis] + ((after - before) / (2 * bend) if bend > 0 else 0)
        shift.append((place + length / 2) % length - length / 2)
    return np.array(shift), height
