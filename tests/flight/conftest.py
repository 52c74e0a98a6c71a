import numpy as np
import pytest

from zoo.config import build, compose
from zoo.flight.obstacles import Obstacles
from zoo.scenes.places import Place


class Boxes:
    """Upright boxes, with distances and sight lines in closed form: the oracle for triangles."""

    def __init__(self, *boxes):
        self.boxes = np.array(boxes, float).reshape(-1, 2, 3)

    @property
    def obstacles(self):
        return Obstacles(Place(self.boxes, None).mesh.triangles)

    def distances(self, points):
        outside = np.maximum(self.boxes[:, 0] - points[..., None, :], points[..., None, :] - self.boxes[:, 1])
        return np.linalg.norm(outside.clip(0), axis=-1).min(axis=-1, initial=np.inf)

    def visible(self, starts, ends):
        fractions = (self.boxes - starts[..., None, None, :]) / ((ends - starts)[..., None, None, :] + 1e-300)
        enter, leave = fractions.min(axis=-2).max(axis=-1), fractions.max(axis=-2).min(axis=-1)
        return ~(np.maximum(enter, 0) < np.minimum(leave, 1)).any(axis=-1)

    def audit(self, folder, route):
        """Hold a 10 Hz `drones.csv` to the default limits. Returns `(times, drones)`: who sees."""
        rows = np.loadtxt(folder / "drones.csv", delimiter=",", skiprows=1).reshape(len(route), -1, 7)
        places, (yaw, pitch) = rows[..., 2:5], rows[..., 5:].transpose(2, 0, 1)
        offsets = route[:, None, 1:] - places
        assert np.allclose(rows[:, 0, 0], route[:, 0], rtol=0, atol=1e-6)
        assert self.distances(places).min() >= 0.5
        assert places[..., 2].min() >= 2 and places[..., 2].max() <= 12
        assert np.linalg.norm(np.diff(places, axis=0), axis=-1).max() <= 0.6
        assert np.linalg.norm(np.diff(places, 2, axis=0), axis=-1).max() <= 0.04
        assert np.abs(np.diff([yaw, pitch], axis=1)).max() <= np.radians(12)
        assert np.linalg.norm(offsets, axis=-1).min() >= 2
        assert (
            np.linalg.norm(places[:, None] - places[:, :, None], axis=-1) + 9 * np.eye(len(rows[0]))
        ).min() >= 2
        ahead = np.stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)], axis=-1)
        right = np.stack([np.sin(yaw), -np.cos(yaw), 0 * yaw], axis=-1)
        depth, across, up = ((offsets * axis).sum(axis=-1) for axis in (ahead, right, np.cross(right, ahead)))
        half = depth * np.tan(np.radians(35))
        framed = (np.abs(across) <= half) & (np.abs(up) <= half * 720 / 1280)
        return framed & (np.linalg.norm(offsets, axis=-1) <= 15) & self.visible(places, places + offsets)


@pytest.fixture(scope="session")
def boxes():
    return Boxes


@pytest.fixture(scope="session")
def limits():
    return build(compose("simulate").limits)
