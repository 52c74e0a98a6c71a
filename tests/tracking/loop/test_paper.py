"""The paper's loop against its equations."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from zoo.config import build, compose
from zoo.structures.boxes import iou
from zoo.structures.detections import Detections
from zoo.tracking.loop.bank import Bank
from zoo.tracking.loop.embedding import ColourEmbedder
from zoo.tracking.loop.motion import ConstantVelocity
from zoo.tracking.single.base import Estimate

NODES = compose("follow", ["loop=paper"]).loop
seeds = st.integers(0, 2**32 - 1)


def detections(boxes, scores):
    return Detections(np.array(boxes, float), np.array(scores), np.zeros(len(scores), np.int64))


def kalman_update(state, covariance, centre, noise):
    observe = np.eye(2, len(state))
    gain = covariance @ observe.T @ np.linalg.inv(observe @ covariance @ observe.T + noise * np.eye(2))
    return state + gain @ (centre - observe @ state), (np.eye(len(state)) - gain @ observe) @ covariance


def test_the_filters_are_equation_19():
    boxes = [(0, 0, 10, 10), (0, 0, 10, 10), (0, 0, 10, 50), (0, 0, 10, 51), (0, 0, 51, 10)]
    assert build(NODES.filters)(detections(boxes, [0.5, 0.51, 0.6, 0.7, 0.8])).scores.tolist() == [0.51, 0.6]


def test_the_interval_is_equation_2():
    assert [build(NODES.interval)(overlap) for overlap in (0, 0.59, 0.6, 0.61, 0.95)] == [10, 10, 30, 35, 50]


def test_the_score_on_a_case_worked_by_hand():
    found, confirmed = detections([(10, 0, 20, 20)], [0.9]), np.array([0, 0, 20, 20])
    score = build(NODES.score)(found, np.array([0.5]), confirmed, 15, np.array([20 - 12, 10 + 16]))
    assert score == pytest.approx(0.4 / (1 + math.exp(-2)) + 0.3 * 0.5 + 0.2 / 3 / math.e + 0.1 / 2)


@given(seeds)
def test_the_papers_filter_is_equations_8_to_10(seed):
    rng, motion = np.random.default_rng(seed), build(NODES.motion)
    seen = {0: rng.normal(0, 9, 2)}
    state, covariance, step = np.append(seen[0], np.zeros(6)), np.eye(8), np.eye(8) + np.eye(8, k=2)
    motion.start(seen[0])
    for frame in range(1, 25):
        state, covariance = step @ state, step @ covariance @ step.T + 0.01 * np.eye(8)
        np.testing.assert_allclose(motion.predict(0.1), state[:2], atol=1e-6)
        if rng.random() < 0.8:
            seen[frame] = rng.normal(3 * frame, 1, 2)
            motion.correct(seen[frame])
            state, covariance = kalman_update(state, covariance, seen[frame], 1)
            if (oldest := min(n for n in seen if n > frame - 7)) < frame:
                state[2:4] = (seen[frame] - seen[oldest]) / (frame - oldest)


@given(seeds)
def test_constant_velocity_agrees_with_van_loans_discretisation(seed):
    rng, motion = np.random.default_rng(seed), ConstantVelocity(50)
    state, covariance, rates = np.zeros(4), np.diag([1.0, 1, 50, 50]), np.eye(4, k=2)
    motion.start(np.zeros(2))
    for elapsed in rng.uniform(0.01, 0.5, 12):
        block = expm(elapsed * np.block([[-rates, np.diag([0, 0, 50, 50])], [0 * rates, rates.T]]))
        step = block[4:, 4:].T
        state, covariance = step @ state, step @ covariance @ step.T + step @ block[:4, 4:]
        np.testing.assert_allclose(motion.predict(elapsed), state[:2], atol=1e-6)
        centre = rng.normal(0, 20, 2)
        state, covariance = kalman_update(state, covariance, centre, 1)
        np.testing.assert_allclose(motion.correct(centre), state[:2], atol=1e-6)


@given(st.lists(st.floats(0, 1), max_size=60))
def test_the_bank_keeps_its_first_embedding_and_admits_only_good_ones(scores):
    bank = Bank(capacity=5, quality=0.6, ageing=0.98)
    bank.start(np.array([-1.0]))
    for score in scores:
        bank.offer(np.array([score]), score)
    assert bank.embeddings[0] == -1 and (bank.embeddings[1:] > 0.6).all()
    assert len(bank.embeddings) == min(5, 1 + sum(score > 0.6 for score in scores))


def test_old_scores_age_so_that_a_full_bank_does_not_freeze():
    bank = Bank(capacity=3, quality=0.6, ageing=0.98)
    bank.start(np.array([0.0]))
    for score in [1, 1, 0.7]:
        bank.offer(np.array([score]), score)
    assert bank.embeddings.ravel().tolist() == [0, 1, 1]
    for _ in range(30):
        bank.offer(np.array([0.7]), 0.7)
    assert bank.embeddings.ravel().tolist() == [0, 0.7, 0.7]


class Stuck:
    def start(self, image, box):
        self.box = box

    def update(self, image):
        return Estimate(self.box, 1.0)


def test_the_loop_restarts_a_wrong_tracker_and_then_waits_longer(field, people):
    follower = build(NODES, _partial_=True)(tracker=Stuck(), detector=people, embedder=ColourEmbedder())
    follower.start(field.frame((100, 150, field.RED)), field.box(100, 150))
    results, calls = [], []
    for number in range(1, 81):
        figures = [(140, 150, field.RED), (400, 150, field.BLUE)] if number < 70 else []
        results.append(follower.update(field.frame(*figures)))
        calls += [number] * (len(people.shapes) - len(calls))
    assert calls == [10, 20, 70, 80] and people.shapes[0] == (360, 640)
    assert [iou(results[n].box, field.box(140, 150)) for n in (8, 9)] == [0, 1]
    assert [results[n].state for n in (68, 69)] == ["tracking", "occluded"]
