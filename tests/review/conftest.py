from contextlib import ExitStack

import pytest
from geo_sets import write_flight
from review_clips import QUICK, broken_result, write_clip, write_result

from zoo.review.project import Project
from zoo.review.run import reviewing
from zoo.scenes.overflight import Overflight


@pytest.fixture(scope="session")
def squares(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("footage") / "squares.mp4")


@pytest.fixture
def result(tmp_path, squares):
    return broken_result(tmp_path / "result", squares)


@pytest.fixture
def project(result):
    with Project.open(result) as opened:
        yield opened


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def serve(stack):
    """Serves a review in this process. Returns its URL and its session."""
    return lambda path, overrides=QUICK, **settings: stack.enter_context(
        reviewing(path, overrides, **settings)
    )


@pytest.fixture
def flight(tmp_path):
    """A rendered pass over a car, with subtitles, and its result folder with the car's true boxes."""
    flown = Overflight(origin=(-22.9, -43.2), seconds=3, rate=5, speed=8, heading=-120, course=200)
    write_flight(tmp_path / "DJI_0001.MP4", flown)
    boxes = {number: flown.box(time) for number, time in enumerate(flown.times, start=1)}
    return flown, write_result(
        tmp_path / "flown", tmp_path / "DJI_0001.MP4", {1: boxes}, flown.times, ("car",)
    )
