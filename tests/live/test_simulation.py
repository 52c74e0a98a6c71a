"""The simulated scene, and whole flights in it over the paper's link."""

import numpy as np
import pytest

from zoo.errors import InputError
from zoo.live.continuity import Continuity
from zoo.live.idle_detector import IdleDetector
from zoo.live.run import build_session, settings
from zoo.live.session import LiveSession
from zoo.live.simulation import INTRINSICS, RATE, SimulatedDrone
from zoo.live.trial import ManualClock, fly
from zoo.scenes.encounters import Encounters
from zoo.scenes.park import Park
from zoo.structures.boxes import clip, has_area, to_corners
from zoo.structures.detections import Detections


@pytest.fixture
def session(stub, controller):
    return LiveSession(stub, controller(), IdleDetector(stub), 0.75, ManualClock())


@pytest.mark.parametrize("seed", range(2))
def test_there_is_always_somebody_to_pick(session, seed, monkeypatch):
    monkeypatch.setattr("zoo.live.simulation.RATE", 2)
    drone = SimulatedDrone(session, seed, blank=True)
    for _ in range(600):
        session.clock.now += 0.25
        drone.advance()
        corners = to_corners([*drone.boxes.values()][-1])
        assert ((corners[:, :2] > 0) & (corners[:, 2:] < INTRINSICS.resolution)).all(axis=1).any()
    session.start((400, 200, 30, 80))
    drone.reset()
    assert session.is_idle and drone.park.subject.place == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_script_has_an_approach_and_a_twin_who_crosses_the_line_of_sight(seed):
    park, sides, closing = Park(seed), [], []
    script, subject = Encounters(park, seed), park.subject
    for time in np.arange(0, 30, 0.1):
        script.direct(time, subject.place - 10)
        park.advance(0.1)
        sides.append((script.twin.place - subject.place).imag)
        closing.append(-subject.speed * np.cos(subject.heading))
    assert script.twin.figure is subject.figure and sides[0] * sides[-1] < -9
    assert np.sum(np.array(closing) > 0.95) > 20


def test_a_flight_from_5_m_is_refused(session):
    with pytest.raises(InputError, match="too near"):
        fly(session, 0, 3, distance=5, true_boxes=True)


@pytest.mark.parametrize("distance", [7, 10, 15])
def test_on_true_boxes_it_holds_a_walker_who_turns_toward_it(session, distance):
    trial = fly(session, distance, 30, distance, encounters=True, true_boxes=True)
    assert trial.held >= 0.9 and trial.nearest > session.controller.min_distance


@pytest.mark.slow
@pytest.mark.parametrize(("distance", "seed", "held"), [(7, 0, 0.6), (15, 2, 0.7)])
def test_with_the_real_tracker_it_keeps_its_distance_and_does_not_fly_after_the_twin(
    distance, seed, held, monkeypatch
):
    """Only a detector shows the session a twin. Here the simulation's boxes stand in for one.

    A flight is chaotic, so this allows for one loss and a moment's error. `test_continuity.py` is strict.
    """
    session, drones = build_session(settings(["detector=none"]), ManualClock()), []

    def launch(*arguments, **keywords):
        drones.append(SimulatedDrone(*arguments, **keywords))
        return drones[0]

    def detect(frame):
        boxes = clip(drones[0].boxes[frame.time], (0, 0, *INTRINSICS.resolution))
        boxes = boxes[has_area(boxes)]
        return Detections(boxes, np.ones(len(boxes)), np.zeros(len(boxes), np.int64))

    monkeypatch.setattr("zoo.live.trial.SimulatedDrone", launch)
    monkeypatch.setattr(
        "zoo.live.session.Continuity", lambda frame, box, _, *gaps: Continuity(frame, box, detect, *gaps)
    )
    trial = fly(session, seed, 30, distance, encounters=True)
    assert trial.nearest > session.controller.min_distance and trial.after_other.sum() < RATE / 2
    assert trial.held >= held


@pytest.mark.slow
def test_the_real_tracker_steers_the_simulated_drone_over_the_papers_link():
    trial = fly(build_session(settings(["detector=none"]), ManualClock()), seed=0)
    assert trial.round_trips.mean() == pytest.approx(0.764, abs=0.04)
    assert trial.round_trips.std() == pytest.approx(0.107, abs=0.03)
    assert trial.held >= 0.85  # a flight is chaotic, and one lost subject costs up to a tenth of it
    first, second = (np.nanmean(np.abs(half)) for half in np.split(trial.offsets[:, 0], 2))
    assert second < 2 * first
