"""`aerozoo tune`: its ranges, what it holds out, and what it gains there."""

import itertools
import json
import shlex
import shutil
import sys
from dataclasses import fields, replace

import numpy as np
import pytest
from omegaconf import OmegaConf
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from tracking_sets import mot_set, sot_set, write_video

import zoo
from zoo.api.follower import follow_config
from zoo.api.replay import Replay
from zoo.api.tracker import track_config
from zoo.config import compose, nodes
from zoo.datasets.mot.motchallenge import format_rows, read_detections
from zoo.scenes.swarm import SwarmScene
from zoo.scenes.walk import walk
from zoo.tracking.multi.swarm import Tuning
from zoo.training.tuning import mot
from zoo.training.tuning.holdout import Holdout
from zoo.training.tuning.search import Budget, tune
from zoo.training.tuning.space import search_space


def tuned(aerozoo, *arguments):
    outcome = aerozoo("tune", *arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@pytest.mark.slow
def test_it_raises_hota_on_held_out_frames_of_real_footage(aerozoo, data):
    too_strict = ("threshold=0.85", "threshold=interval(0.3,0.8)")
    scores = tuned(aerozoo, "mot", data / "mot/pets/val", *too_strict, "--trials", 3)
    assert scores["holdout"] == "the last 30% of each sequence's frames"
    assert scores["held_out"]["tuned"]["hota"] > scores["held_out"]["initial"]["hota"] + 0.05


def test_it_adapts_to_a_weak_detector_and_its_overrides_reproduce_that(aerozoo, tmp_path):
    truth, out = mot_set(tmp_path / "set", 4), tmp_path / "out"
    for path in truth.glob("*/det/det.txt"):
        rows = read_detections(path)
        path.write_text(format_rows(replace(rows, scores=rows.scores * 0.55)))
    scores = tuned(aerozoo, "mot", truth, "--trials", 12, "--out", out)
    assert scores["holdout"] == "1 of 4 sequences (swarm3)"
    before, after = (one["hota"] for one in scores["held_out"].values())
    assert after > before + 0.2
    overrides = shlex.split((out / "overrides.txt").read_text())
    again = json.loads(aerozoo("eval", "mot", truth / "swarm3", *overrides, "--json").out)
    assert again["hota"] == pytest.approx(after, abs=2e-3)  # a result file rounds its boxes
    assert len((out / "trials.csv").read_text().splitlines()) == 14 and (out / "trials.png").is_file()
    # Other labels in the held-out sequence change nothing that is chosen.
    shutil.copy(truth / "swarm0/gt/gt.txt", truth / "swarm3/gt/gt.txt")
    other = tuned(aerozoo, "mot", truth, "--trials", 12)
    assert other["overrides"] == overrides and other["held_out"] != scores["held_out"]
    assert aerozoo("tune", "mot", truth, "--out", out).refused("--overwrite")


def test_held_out_frames_are_a_sequence_of_their_own(tmp_path):
    truth = mot_set(tmp_path, 1, 20, jitter=0, misses=0, false=0)
    shutil.copy(truth / "swarm0/gt/gt.txt", truth / "swarm0/det/det.txt")
    replay = Replay(truth, None, [])
    split = Holdout(0.25).split(truth, lambda _: mot.read_clips(replay))
    (fitted,), (held_out,), whole = split.fitted, split.held_out, SwarmScene(0, 4, 20, 320, 256).labels
    assert np.allclose(fitted.labels.objects.boxes, whole[whole.frames <= 15].boxes, atol=0.01)
    assert np.allclose(held_out.labels.objects.boxes, whole[whole.frames > 15].boxes, atol=0.01)
    assert mot.objective([held_out])(replay.config([]))["mota"] == 1


@pytest.mark.parametrize("method", ["swarm", "bytetrack"])
def test_replayed_camera_motion_and_cuts_score_as_the_footage_does(tmp_path, method):
    truth, scene = mot_set(tmp_path, 1, 16), SwarmScene(0, 4, 16, 320, 256)
    other_shot = [np.ascontiguousarray(image[:256, :320]) for image, _ in walk(length=6)]
    without = mot.objective(mot.read_clips(Replay(truth, None, [])))
    write_video(truth / "swarm0/video.mp4", [*map(scene.image, range(10)), *other_shot])
    replay = Replay(truth, None, [])
    config, clips = replay.config([f"association={method}"]), mot.read_clips(replay)
    assert mot.objective(clips, quick=True)(config) == mot.objective(clips)(config) != without(config)


def test_a_follower_is_tuned_and_scored_as_eval_scores_it(aerozoo, tmp_path):
    truth, start = sot_set(tmp_path, length=8), ("tracker=kcf", "loop=none", "loop.lost_below=2")
    search = ("sot", truth / "walk0", *start, "loop.lost_below=0.1,0.2", "--trials", 2, "--visible-only")
    scores = tuned(aerozoo, *search, "--holdout-set", truth / "walk1")
    again = aerozoo("eval", "sot", truth / "walk1", *scores["overrides"], "--visible-only", "--json")
    assert json.loads(again.out)["auc"] == pytest.approx(scores["held_out"]["tuned"]["auc"], abs=0.01)
    assert scores["held_out"]["initial"]["auc"] == pytest.approx(1 / 8, abs=0.01)  # always lost
    assert tuned(aerozoo, *search)["held_out"]["initial"]["auc"] == pytest.approx(1 / 2, abs=0.03)
    assert (
        "Held out: 1 of 2 sequences (walk1)"
        in aerozoo(
            "tune", "sot", truth, *start, "--trials", 1, "--protocol", "loose", "--split", "sequences"
        ).out
    )
    assert aerozoo("tune", *search, "--protocol", "late").refused("--split sequences")
    assert aerozoo("tune", *search, "--holdout-set", truth).refused("both sets")
    assert aerozoo("tune", *search, "--split", "sequences").refused("one sequence")


def test_each_default_range_is_used_and_holds_its_default():
    keys = set()
    for group, config in (("tracker", follow_config), ("association", track_config)):
        for node in nodes()[group]:
            space = search_space(config, [f"{group}={node}"])
            keys |= space.distributions.keys()
            for key, one in space.distributions.items():
                assert one.low <= space.initial[key] <= one.high, key
    assert keys == {one.partition("=")[0] for listed in compose("tune").values() for one in listed}


def test_ranges_and_the_overrides_that_they_give():
    ranges = ("association.memory=range(1,7,2)", "association.coast=range(0,1,0.25)", "classes=a,'b c',null")
    space = search_space(track_config, [*ranges, "+association.tuning.walk=0.5"], ["association.tuning"])
    assert space.distributions["association.memory"] == IntDistribution(1, 5, step=2)
    assert space.distributions["association.coast"] == FloatDistribution(0, 0.75, step=0.25)
    assert space.distributions["classes"] == CategoricalDistribution(["a", "b c", None])
    assert space.distributions["association.tuning.walk"] == FloatDistribution(0.25, 1, log=True)
    assert len(space.distributions) == len(ranges) + len(fields(Tuning))
    values = {"classes": "b c", "association.memory": 3}
    values |= {"association.tuning.walk": 1e-05, "association.tuning.tails": 2.5}
    assert track_config(space.overrides(values)) == space.configured(values)
    assert "association.coast" not in search_space(track_config, ["association.coast=0"]).distributions


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("association.memroy=interval(1,2)", "did you mean 'memory'"),
        ("association=swarm,bytetrack", "compares nodes"),
        ("association.memory=interval(2,1)", "interval(2,1)"),
        ("association.memory=tag(log,interval(0,1))", "interval(0,1)"),
        ("association.memory=interval(0,inf)", "finite"),
        ("nothing.memory=1,2", "no node nothing"),
        ("--around=classes", "no positive number"),
        ("--holdout=1", "--holdout"),
        ("--metric=auc", "choose from hota"),
        ("--trials=0", "--trials"),
    ],
)
def test_bad_input_is_refused(aerozoo, tmp_path, argument, cause):
    truth = mot_set(tmp_path, 1, 8)
    assert aerozoo("tune", "mot", truth, argument).refused(cause)


def test_a_missing_optuna_is_named(aerozoo, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert aerozoo("tune", "sot", "set").refused("pip install 'aerozoo[tune]'")


def search(score, budget):
    space = search_space(lambda _: OmegaConf.create({"x": 0.9}), ["x=interval(0,1)"])
    return tune(space, "score", *[lambda config: {"score": score(config.x)}] * 2, budget)


def test_the_search_finds_a_maximum_and_skips_refused_values(caplog):
    def score(x):
        if x < 0.1:
            raise zoo.InputError("x is too low")
        return -abs(x - 0.3)

    assert search(score, Budget(40)).best["x"] == pytest.approx(0.3, abs=0.02)
    assert "x is too low" in caplog.text
    with pytest.raises(zoo.InputError, match="every trial was refused"):
        search(lambda x: score(x == 0.9), Budget(2))


def test_the_initial_settings_stay_unless_a_trial_beats_them(caplog):
    result = search(lambda x: 1, Budget(3))
    assert not result.best and result.gain == 0 and "no effect" in caplog.text


def test_a_timeout_or_an_interrupt_keeps_the_finished_trials():
    assert len(search(abs, Budget(50, 2.5, clock=itertools.count().__next__)).trials) == 1 + 3
    calls = itertools.count()

    def score(x):
        if next(calls) == 6:
            raise KeyboardInterrupt
        return -x

    result = search(score, Budget(50))
    assert len(result.trials) == 1 + 4 and result.gain > 0
