"""The flight's video: a map that follows the subject, with sectors, sight lines and plans."""

from collections.abc import Iterator

import cv2
import numpy as np

from zoo.flight.limits import PERIOD
from zoo.flight.simulation.loop import Simulation, SimulationStep
from zoo.flight.simulation.plots import colour, top_view
from zoo.flight.simulation.tracking import TrackerSensor
from zoo.structures.boxes import Array, Image
from zoo.video.encoding import VideoWriter
from zoo.viz.drawing import AMBER, WHITE, draw_box, draw_caption

_SIDE, _GROUND, _SECTOR = 720, (34, 38, 42), (110, 190, 255)


def write_video_frames(simulation: Simulation, writer: VideoWriter) -> Iterator[SimulationStep]:
    """Yield the simulation's steps, and write a video frame for each."""
    scale = _SIDE / (2.6 * simulation.limits.sight)
    shapes, shades = top_view(simulation.obstacles.triangles, simulation.limits.max_altitude)
    low, high = shapes.min(axis=1), shapes.max(axis=1)
    for snapshot in simulation:
        if snapshot.step < simulation.steps:
            centre, image = simulation.subject[snapshot.step], np.full((_SIDE, _SIDE, 3), _GROUND, np.uint8)
            reach = _SIDE / 2 / scale
            for index in np.flatnonzero(
                ((low < centre[:2] + reach) & (high > centre[:2] - reach)).all(axis=1)
            ):
                grey = 70 + 110 * shades[index]
                cv2.fillConvexPoly(image, _pixels(shapes[index], centre, scale), (grey, grey, grey))
            _draw(image, simulation, snapshot, scale)
            writer.write(np.hstack([image, *_camera_views(simulation, snapshot)]), snapshot.step * PERIOD)
        yield snapshot


def _pixels(points: Array, centre: Array, scale: float) -> np.ndarray:
    """North is up."""
    return ((points[..., :2] - centre[:2]) * (scale, -scale) + _SIDE / 2).round().astype(np.int32)


def _draw(image: Image, simulation: Simulation, snapshot: SimulationStep, scale: float) -> None:
    step, subject = snapshot.step, simulation.subject[snapshot.step]

    def to_pixel(point: Array) -> tuple[int, int]:
        x, y = _pixels(point, subject, scale).tolist()
        return x, y

    if cycle := snapshot.cycle:
        overlay, radius = image.copy(), round(simulation.planner.sampler.distance * scale)
        for start, width in np.degrees(cycle.sectors):
            cv2.ellipse(
                overlay, to_pixel(cycle.centre), (radius, radius), 0, -start - width, -start, _SECTOR, -1
            )
        cv2.addWeighted(image, 0.78, overlay, 0.22, 0, image)
        for drone, viewpoint in zip(cycle.outcomes, cycle.viewpoints, strict=True):
            cv2.drawMarker(image, to_pixel(viewpoint), colour(drone), cv2.MARKER_DIAMOND, 10, 1, cv2.LINE_AA)
    trail = _pixels(simulation.subject[max(0, step - 100) : step + 1], subject, scale)
    cv2.polylines(image, [trail], False, WHITE, 1, cv2.LINE_AA)
    for drone, (plan, observation) in enumerate(zip(snapshot.plans, snapshot.observations, strict=True)):
        path = plan.at(step + np.arange(30.0))
        cv2.polylines(image, [_pixels(path, subject, scale)], False, colour(drone), 1, cv2.LINE_AA)
        x, y = to_pixel(path[0])
        if observation:
            cv2.line(image, (x, y), to_pixel(subject), colour(drone), 2, cv2.LINE_AA)
        cv2.circle(image, (x, y), 7, colour(drone), -1 if observation else 2, cv2.LINE_AA)
        draw_caption(image, f"{drone}: {path[0, 2]:.1f} m", (x + 10, y - 8), WHITE)
    cv2.circle(image, to_pixel(subject), 6, WHITE, -1, cv2.LINE_AA)
    if estimate := snapshot.estimate:
        cv2.drawMarker(image, to_pixel(estimate.point), AMBER, cv2.MARKER_TILTED_CROSS, 12, 2, cv2.LINE_AA)
        draw_caption(
            image, f"{step * PERIOD:.1f} s  {estimate.outcome}  rays: {estimate.views}", (8, 20), WHITE
        )


def _camera_views(simulation: Simulation, snapshot: SimulationStep) -> list[Image]:
    """A column of the first three drones' rendered views, if there are any."""
    width, height = simulation.intrinsics.resolution
    size = (_SIDE // 3 * width // height, _SIDE // 3)
    column = np.full((_SIDE, size[0], 3), _GROUND, np.uint8)
    for drone, (sensor, observation) in enumerate(
        zip(simulation.sensors[:3], snapshot.observations, strict=False)
    ):
        if not isinstance(sensor, TrackerSensor):
            return []
        if snapshot.step < simulation.last_steps[drone]:
            tile = column[drone * size[1] : (drone + 1) * size[1]]
            tile[:] = cv2.resize(sensor.image, size)
            if observation and observation.box is not None:
                draw_box(tile, observation.box * size[1] / height, colour(drone))
            draw_caption(tile, str(drone), (6, 16), colour(drone))
    return [column]
