"""The closed-loop flight simulation, at 10 Hz."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from omegaconf import DictConfig

from zoo import notices
from zoo.config import build
from zoo.errors import InputError
from zoo.flight.limits import PERIOD, RATE
from zoo.flight.obstacles import Obstacles
from zoo.flight.planning.check import require_safe_starts
from zoo.flight.planning.plan import FlightPlan
from zoo.flight.planning.planner import Planner, PlanningResult
from zoo.flight.planning.sampling import altitude_limit_message
from zoo.flight.simulation.drone import Drone
from zoo.flight.simulation.link import Channel, PlanPacket, Telemetry
from zoo.flight.simulation.rendering import Renderer
from zoo.flight.simulation.route import Route
from zoo.flight.simulation.sensors import NoisyPose, Observation, PixelSensor, Sensor
from zoo.flight.simulation.station import GroundStation, SubjectEstimate
from zoo.flight.simulation.tracking import TrackerSensor
from zoo.structures.boxes import Array
from zoo.validation import check_array, check_integer, check_number

if TYPE_CHECKING:
    from zoo.tracking.single.base import Follower

MAX_DRONES = 32


@dataclass(frozen=True)
class SimulationStep:
    """One step. `estimate` is of the step whose packets arrived now, which is earlier by the link's delay."""

    step: int
    plans: list[FlightPlan]
    angles: Array
    observations: list[Observation | None]
    estimate: SubjectEstimate | None
    cycle: PlanningResult | None
    cpu_seconds: float


class Simulation:
    """Iterate it once to run the flight. `config` is the composed `conf/simulate.yaml`."""

    def __init__(
        self,
        obstacles: Obstacles,
        route: Route,
        drones: int,
        seed: int,
        config: DictConfig,
        follower: "Callable[[], Follower] | None" = None,
    ) -> None:
        drones, seed = check_integer("--drones", drones, 1, MAX_DRONES), check_integer("--seed", seed, 0)
        self.obstacles, self.route, self.seed = obstacles, route, seed
        self.limits, self.intrinsics = build(config.limits), build(config.camera)
        self.camera, self.rendered = config.camera, follower is not None
        self.radio, noise = build(config.link), build(config.noise)
        self.steps = math.ceil((route.times[-1] - route.times[0]) * RATE - 1e-6) + 1
        # The loop continues until the last step's packets have arrived.
        self.subject = route.at(np.arange(self.steps + self.radio.steps) * PERIOD)
        self.last_steps = np.full(drones, np.inf)
        if (dropped := config.dropout.drone) is not None:
            dropped = check_integer("dropout.drone", dropped, 0, drones - 1)
            self.last_steps[dropped] = check_number("dropout.after", config.dropout.after, 0) * RATE

        start = self.subject[0]
        if obstacles.contains(start):
            raise InputError(f"the subject starts inside an obstacle, at {start.round(3).tolist()}")
        planning, sensing, navigating, self._losses = np.random.default_rng(seed).spawn(4)
        sampler, optimiser, curve = map(
            build, (config.sampler, config.planner.optimiser, config.planner.curve)
        )
        self.planner = Planner(obstacles, self.limits, sampler, optimiser, curve, planning)
        if config.starts is None:
            starts = self.planner.starts(start, drones)
        else:
            starts = check_array("starts", config.starts, (drones, 3))
        require_safe_starts(starts, start, obstacles, self.limits)
        self.drones = [Drone(position, start, self.limits) for position in starts]
        sensor = PixelSensor(
            self.subject, obstacles, self.intrinsics, self.limits.sight, noise.pixels, sensing
        )
        self.sensors: list[Sensor] = [sensor] * drones
        if follower:
            renderer = Renderer(self.subject, obstacles, self.intrinsics, self.limits.sight, sensing)
            self.sensors = [TrackerSensor(follower(), renderer, self.intrinsics) for _ in starts]
        self._pose_estimators = [NoisyPose(self.intrinsics, noise, navigating) for _ in starts]
        process_noise = check_array("agility", config.agility, (3,))
        self._station = GroundStation(
            self.planner, self.intrinsics, starts, start, self.radio, process_noise, noise.position
        )

    def __iter__(self) -> Iterator[SimulationStep]:
        for height in (self.subject[:, 2].max(), self.subject[:, 2].min()):
            if limit_message := altitude_limit_message(height, self.limits):
                notices.warn(f"the route reaches z = {height:g}, {limit_message}, where no drone can see it")
        up, down = Channel[Telemetry](self.radio, self._losses), Channel[PlanPacket](self.radio, self._losses)
        for step in range(len(self.subject)):
            working = step < self.last_steps
            for plan_packet in down.receive(step):
                if working[plan_packet.drone]:
                    self.drones[plan_packet.drone].plan_packet = plan_packet
            observations = []
            for index, drone in enumerate(self.drones):
                drone.fly(step)
                observations.append(self.sensors[index].observe(step, drone) if working[index] else None)
                if working[index]:
                    ray = self._pose_estimators[index].ray(drone, observations[-1])
                    up.send(step, Telemetry(index, drone.plan.number, drone.position, drone.angles, ray))

            began, sent = time.process_time(), step - self.radio.steps
            estimate = self._station.receive(sent, up.receive(step)) if sent >= 0 else None
            cycle, packets = self._station.plan(step)
            spent = time.process_time() - began
            for plan_packet in packets:
                down.send(step + 1, plan_packet)
            plans, angles = [drone.plan for drone in self.drones], np.array([d.angles for d in self.drones])
            yield SimulationStep(step, plans, angles, observations, estimate, cycle, spent)
