"""A rendered flight over flat ground with one car on it, and the DJI subtitles that the drone would write."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from pyproj import Geod
from scipy.spatial.transform import Rotation

from zoo.scenes.painting import ground
from zoo.structures.boxes import Array, Image
from zoo.structures.frame import Frame

_TEXEL = 0.3  # metres
_CAR = np.array([[-2.3, -1.0], [2.3, -1.0], [2.3, 1.0], [-2.3, 1.0]])
_PANELS = ((1.0, (225, 35, 30)), (0.6, (25, 30, 45)), (0.35, (245, 240, 235)))
_SKY = (170, 200, 235)


@dataclass(frozen=True)
class Overflight:
    """Angles are in degrees, and directions are clockwise from north. The drone starts above `origin`."""

    origin: tuple[float, float] = (47.3, 8.5)
    seconds: float = 8.0
    rate: float = 10.0
    size: tuple[int, int] = (640, 360)
    height: float = 50.0
    heading: float = 30.0
    pitch: float = -50.0
    course: float = 30.0
    speed: float = 6.0
    climb: float = 0.0
    turn: float = 0.0
    """Degrees a second of the course."""
    pan: float = 0.0
    tilt: float = 0.0
    """Degrees a second of the heading and the pitch."""
    zoom: float = 0.0
    """The growth of the focal length in a second."""
    focal_35mm: float = 24.0
    car_velocity: tuple[float, float] = (2.0, 3.0)
    """East and north. Halfway through the flight the car is at the image's centre."""
    gps_rate: float = 5.0
    gps_noise: float = 0.3
    """The standard deviation of each fix along each axis, beside a drift of 0.1 m in a second."""
    seed: int = 0

    @property
    def times(self) -> Array:
        """Each frame's."""
        return np.arange(round(self.seconds * self.rate)) / self.rate

    def position(self, time: float) -> Array:
        """The drone's metres east, north and up."""
        half = np.radians(self.turn) * time / 2
        course, chord = np.radians(self.course) + half, self.speed * time * np.sinc(half / np.pi)
        return np.array([chord * np.sin(course), chord * np.cos(course), self.height + self.climb * time])

    def angles(self, time: float) -> tuple[float, float]:
        """The camera's heading and pitch."""
        return (self.heading + self.pan * time + 180) % 360 - 180, self.pitch + self.tilt * time

    def car(self, time: float) -> Array:
        """The car's metres east and north."""
        middle = self.seconds / 2
        centre = np.linalg.solve(self.homography(middle), [self.size[0] / 2, self.size[1] / 2, 1])
        return centre[:2] / centre[2] + np.multiply(self.car_velocity, time - middle)

    def degrees(self, point: Array) -> tuple[float, float]:
        """The latitude and longitude of metres east and north."""
        azimuth, distance = np.degrees(np.arctan2(point[0], point[1])), np.hypot(point[0], point[1])
        longitude, latitude, _ = Geod(ellps="WGS84").fwd(self.origin[1], self.origin[0], azimuth, distance)
        return latitude, longitude

    def homography(self, time: float) -> Array:
        """From metres east and north on the ground to pixels."""
        heading, pitch = self.angles(time)
        rotation = Rotation.from_euler("ZX", [-heading, pitch - 90], degrees=True).as_matrix().T
        focal = self.size[0] * self.focal_35mm / 36 * (1 + self.zoom * time)
        matrix = np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]])
        return matrix @ np.column_stack([rotation[:, :2], -rotation @ self.position(time)])

    def box(self, time: float) -> Array:
        """The car's `x, y, w, h`, which may lie outside the image."""
        corners = self._outline(time, 1.0)
        return np.concatenate([corners.min(axis=0), np.ptp(corners, axis=0)])

    def image(self, time: float) -> Image:
        """What the camera sees."""
        homography = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]]) @ self.homography(time)
        warp = homography @ np.array([[_TEXEL, 0, -150], [0, -_TEXEL, 150], [0, 0, 1]])
        image = cv2.warpPerspective(_texture(self.seed % 4), warp, self.size, borderMode=cv2.BORDER_WRAP)
        # The inverse homography's last row gives 1 / depth, which depends on the image's row alone.
        nearness = np.linalg.inv(homography)[2, 1:] @ [np.arange(self.size[1]), np.ones(self.size[1])]
        image[nearness < 1 / (15 * self.height)] = _SKY
        for scale, colour in _PANELS:
            corners = np.rint(16 * (self._outline(time, scale) - 0.5)).clip(-1e6, 1e6).astype(np.int32)
            cv2.fillConvexPoly(image, corners, colour, cv2.LINE_AA, 4)
        return np.asarray(image, np.uint8)

    def __iter__(self) -> Iterator[Frame]:
        return (Frame(index, time, self.image(time)) for index, time in enumerate(self.times.tolist()))

    def write_subtitles(
        self,
        path: Path,
        angle_errors: tuple[float, float] | None = None,
        focal_35mm: float | None = None,
        decimals: int = 6,
    ) -> None:
        """A cue for each frame. It has gimbal angles only with `angle_errors`, which are added to them."""
        rng, count = np.random.default_rng(self.seed), int(self.seconds * self.gps_rate) + 1
        drift = np.cumsum(rng.normal(0, 0.1 / np.sqrt(self.gps_rate), (count, 3)), axis=0)
        noise = (drift + rng.normal(0, self.gps_noise, (count, 3))) * (1, 1, 0.2)
        fixes = [self.position(index / self.gps_rate) + noise[index] for index in range(count)]
        places = [self.degrees(fix) for fix in fixes]
        with path.open("w", encoding="utf-8") as file:
            for number, time in enumerate(self.times.tolist(), start=1):
                fix = int(time * self.gps_rate + 1e-6)
                (latitude, longitude), height = places[fix], fixes[fix][2]
                focal = (focal_35mm or self.focal_35mm) * (1 + self.zoom * time)
                file.write(
                    f"{number}\n{_clock(time)} --> {_clock(time + 1 / self.rate)}\n"
                    f'<font size="28">FrameCnt: {number}, DiffTime: {1000 / self.rate:.0f}ms\n'
                    f"2025-06-01 {_clock(time + 36_000).replace(',', '.')}\n"
                    f"[iso: 100] [shutter: 1/500.0] [fnum: 2.8] [ev: 0] [focal_len: {focal:.2f}] "
                    f"[latitude: {latitude:.{decimals}f}] [longitude: {longitude:.{decimals}f}] "
                    f"[rel_alt: {height:.3f} abs_alt: {height + 400:.3f}] "
                )
                if angle_errors:
                    heading, pitch = np.add(self.angles(time), angle_errors)
                    file.write(
                        f"[gb_yaw: {(heading + 180) % 360 - 180:.1f} gb_pitch: {pitch:.1f} gb_roll: 0.0] "
                    )
                file.write("</font>\n\n")

    def _outline(self, time: float, scale: float) -> Array:
        along = np.exp(1j * np.angle(complex(*self.car_velocity)))
        corners = (_CAR * (scale, 0.5 + scale / 2)) @ [along, 1j * along] + complex(*self.car(time))
        pixels = np.column_stack([corners.real, corners.imag, np.ones(4)]) @ self.homography(time).T
        return pixels[:, :2] / np.maximum(pixels[:, 2:], 1e-3)


@cache
def _texture(seed: int) -> Image:
    return ground(np.random.default_rng(seed), 1024, 1024)


def _clock(seconds: float) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d},{thousandths:03d}"
