import json
from dataclasses import replace

import numpy as np
import pytest

import zoo
from zoo.config import build, compose
from zoo.detection.base import NoDetector
from zoo.errors import InputError
from zoo.pipelines.follow import FollowJob, write_results
from zoo.structures.detections import Detections
from zoo.tracking.loop.detector_choice import better_detector


class Scaled:
    def __init__(self, detector, factor, shift=0):
        self.detector, self.factor, self.shift, self.names = detector, factor, shift, detector.names

    def __call__(self, image):
        found = self.detector(image)
        return replace(found, scores=found.scores * self.factor).moved((1, 1), (self.shift, 0))


@pytest.mark.parametrize(
    ("own", "others", "expected"),
    [(0.7, (1, 1), None), (0.3, (0.6, 1), "b"), (0, (0.6, 0.5), "a"), (0, (0.3, 0.2), None)],
)
def test_only_a_clearly_better_detector_takes_over(field, people, own, others, expected):
    image = field.frame((100, 150, field.RED)).image
    others = {name: Scaled(people, factor) for name, factor in zip("ab", others, strict=True)}
    others["beside"] = Scaled(people, 1.1, shift=40)
    assert better_detector(Scaled(people, own), others, image, field.box(100, 150)) == expected


def test_the_thermal_detector_is_for_grey_images_alone(field):
    def whole(image):
        return Detections(np.array([[0.0, 0, *image.shape[1::-1]]]), np.ones(1), np.zeros(1, int))

    whole.names, image = ("person",), field.frame().image[:64, :64]
    for pixels, expected in ((image, None), (image[..., [1, 1, 1]].copy(), "thermal")):
        assert (
            better_detector(NoDetector(), {"thermal": whole}, pixels, np.array([0, 0, 64, 64.0])) == expected
        )


def test_each_subject_gets_its_own_choice(field, people, caplog):
    config = compose("follow", ["tracker=kcf"])
    loop = build(config.loop, _partial_=True)(
        tracker=build(config.tracker), other_detectors={"heads": people}
    )
    loop.start(field.frame((100, 150, field.RED)), field.box(100, 150))
    assert "Using detector.weights=heads" in caplog.text and loop.subject.detector.reliability > 0.9
    loop.start(field.frame((100, 150, field.RED)), field.box(400, 50))
    assert isinstance(loop.subject.search.detector, NoDetector)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ((), {"drone", "aerial", "thermal"}),
        (("detector=none",), set()),
        (("detector.weights=drone",), set()),
        (("detector.classes=person",), set()),
        (("other_detectors=null",), set()),
        (("detector=none", "other_detectors=thermal"), {"thermal"}),
    ],
)
def test_a_users_own_choice_stands(overrides, expected):
    assert set(zoo.follower("tracker=kcf", "embedder=colours", *overrides).other_detectors) == expected


def test_an_unknown_detector_is_refused():
    with pytest.raises(InputError, match="unknown other_detectors=cats"):
        zoo.follower("tracker=kcf", "embedder=colours", "other_detectors=[cats]")


def test_a_real_drone_is_followed_with_the_drone_detector(data, caplog, tmp_path):
    clip = data / "halmstad/val/V_DRONE_085.mp4"
    box = np.loadtxt(clip.with_suffix(".csv"), delimiter=",", skiprows=1, usecols=range(2, 6))[0]
    follower, job = zoo.follower("tracker=kcf", "embedder=colours"), FollowJob(zoo.frames(clip), box, end=2)
    write_results(follower, job, tmp_path / "run", video=False)
    assert "Using detector.weights=drone" in caplog.text
    assert json.loads((tmp_path / "run/run.json").read_text())["chosen_detector"]["weights"] == "drone"
