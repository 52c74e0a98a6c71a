"""Viewpoints, curves, optimisers and the check."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from zoo.config import build, compose
from zoo.flight.planning.check import find_violation
from zoo.flight.planning.curves import HORIZON, DubinsCurve, SplineCurve, feasible_paths
from zoo.flight.planning.detour import detour
from zoo.flight.planning.dubins import dubins
from zoo.flight.planning.field import distance_field
from zoo.flight.planning.plan import FlightPlan
from zoo.flight.planning.planner import Planner
from zoo.flight.planning.sampling import ViewpointSampler, fibonacci_sphere, sectors
from zoo.flight.planning.viewpoints import ViewpointProblem, pair_costs, select_viewpoints

rngs = st.integers(0, 10**6).map(np.random.default_rng)
SUBJECT, FAR = np.array([0, 0, 0.5]), np.full((2, 3), 99.0)
STREET = ([[-30, 2, 0], [30, 9, 20]], [[-30, -9, 0], [30, -2, 20]])


def plan_from_hover(start, velocity, limits):
    """A plan from a hover."""
    wanted = np.broadcast_to(velocity, (1, 1, HORIZON, 3)).astype(float)
    return FlightPlan(0, feasible_paths(np.tile(start, (1, 2, 1)).astype(float), wanted, limits)[0, 0])


def test_samples_cover_equal_areas():
    directions = fibonacci_sphere(4000, -1, 1)
    for pole in np.vstack([np.eye(3), -np.eye(3)]):
        assert (directions @ pole > 0.5).mean() == pytest.approx(0.25, abs=0.005)


def test_sectors_join_across_the_seam_and_do_not_bridge_a_wall():
    found = sectors(np.radians([170, 180, -170, -10, 0, 10, 20]), np.radians(15))
    assert np.allclose(np.degrees(found), [[170, 20], [-10, 30]])
    assert np.allclose(sectors(np.arange(-3.1, 3.1, 0.1), 0.3), [[-np.pi, 2 * np.pi]])
    assert sectors(np.zeros(0), 0.3).shape == (0, 2)


def test_samples_in_a_street_are_visible_safe_and_more_than_in_the_open(boxes, limits):
    street, sampler = boxes(*STREET), ViewpointSampler(6)
    field, empty = (distance_field(one.obstacles, limits) for one in (street, boxes()))
    assert sampler.count(SUBJECT, field, limits) > sampler.count(SUBJECT, empty, limits) == 100
    assert np.diff(sampler.weights(np.array([1, 5, np.inf]), limits)).min() > 0
    points = sampler.sample(SUBJECT, 600, street.obstacles, field, limits, np.random.default_rng(0))
    assert street.visible(points, SUBJECT).all() and street.distances(points).min() > 0.5
    assert np.linalg.norm(points - SUBJECT, axis=1).min() >= 3 and points[:, 2].min() >= 2.5
    assert len(sectors(np.arctan2(points[:, 1], points[:, 0]), 0.35)) == 2


@pytest.mark.parametrize("drones", [2, 4])
def test_drones_take_sector_centres_or_spread_out_when_they_outnumber_them(drones):
    azimuths = np.radians(np.r_[-60:61:5, 120:241:5])
    directions = np.column_stack([np.cos(azimuths), np.sin(azimuths), 0 * azimuths])
    # Each drone is nearest to the same edge of one sector.
    unary_costs = np.tile(0.002 * np.arange(len(azimuths)), (drones, 1))
    problem = ViewpointProblem(directions, unary_costs, pair_costs(6 * directions, np.zeros(3), 3, drones))
    found = sectors(np.arctan2(directions[:, 1], directions[:, 0]), 0.3)
    chosen = np.sort(
        np.degrees(azimuths[select_viewpoints(problem, found, directions[:drones], np.random.default_rng(0))])
    )
    assert np.abs(chosen - [0, 180]).max() <= 30.1 if drones == 2 else np.diff(chosen).min() >= 29


@given(rngs)
def test_a_dubins_path_arrives_and_is_as_short_backward(rng):
    start, end = rng.uniform(-4, 4, (2, 40, 3))
    radius = rng.uniform(0.2, 3, 40)
    lengths, curvatures = dubins(start, end, radius)
    place, heading = start[:, 0] + 1j * start[:, 1], start[:, 2]
    for length, curvature in zip(lengths.T, curvatures.T, strict=True):
        turn = length * curvature
        place, heading = (
            place + length * np.sinc(turn / 2 / np.pi) * np.exp(1j * (heading + turn / 2)),
            heading + turn,
        )
    assert np.allclose(place, end[:, 0] + 1j * end[:, 1]) and np.allclose(np.cos(heading - end[:, 2]), 1)
    about = np.array([0, 0, np.pi])
    assert np.allclose(dubins(end + about, start + about, radius)[0].sum(axis=1), lengths.sum(axis=1))


def test_dubins_lengths_that_are_known():
    ends = np.array([[5, 0, 0], [0, 2, np.pi], [0, 0, np.pi], [4, 1, np.pi / 2]])
    lengths = dubins(np.zeros((4, 3)), ends, np.ones(4))[0].sum(axis=1)
    assert np.allclose(lengths, [5, np.pi, 7 * np.pi / 3, 3 + np.pi / 2])


@given(rngs, st.sampled_from([(SplineCurve(), 12), (DubinsCurve(), 5)]))
def test_any_individual_is_a_b_spline_within_the_limits_that_ends_at_rest(limits, rng, kind):
    (curve, size), moving = kind, rng.uniform(-3, 3, (1, 3))
    wanted = curve.velocities(rng.uniform(-6, 6, (1, 1, size)), moving, limits)
    controls = feasible_paths(np.stack([0 * moving, moving / 10], axis=1), wanted, limits)[0, 0]
    spline, steps = (
        BSpline(np.arange(-2, len(controls) + 1), controls, 2),
        np.arange(0, len(controls) - 2, 0.13),
    )
    assert np.allclose(FlightPlan(7, controls).at(7 + steps), spline(steps))
    assert np.linalg.norm(spline(steps, 1), axis=1).max() <= 0.6
    assert np.linalg.norm(spline(steps, 2), axis=1).max() <= 0.04
    assert np.allclose(controls[-1], controls[-2], atol=1e-12)


class Bowl:
    bound, spent = 6.0, 0
    lowest = np.array([[[1.0, -2, 3, 0]], [[-4, 0, 7, 2]]])

    def cost(self, population):
        self.spent += population.shape[1]
        assert np.abs(population).max() <= self.bound
        return np.square(population - self.lowest).sum(axis=-1)

    def repulsion(self, population):
        return 0 * population


@pytest.mark.parametrize(("name", "near"), [("pso", 0.01), ("cpo", 0.01), ("cpo_paper", 2.5)])
def test_each_optimiser_solves_a_batch_within_its_bounds_and_budget(name, near):
    optimiser = build(compose("simulate", [f"planner={name}"]).planner.optimiser, evaluations=4000)
    bowl, rng = Bowl(), np.random.default_rng(0)
    first = rng.uniform(-6, 6, (2, optimiser.population, 4))
    best = optimiser.minimise(bowl, first, rng)
    assert 3900 < bowl.spent <= 4000 and np.abs(best - bowl.lowest[:, 0].clip(-6, 6)).max() < near
    assert (bowl.cost(best[:, None])[:, 0] < bowl.cost(first).min(axis=1)).all()


def test_the_check_names_each_broken_limit(boxes, limits):
    start, wall = np.array([0.0, 0, 5]), boxes([[8, -1, 0], [8.01, 1, 9]]).obstacles

    def check(velocity, others=(), subject=FAR, by=limits, last=start):
        return find_violation(
            plan_from_hover(start, velocity, by), FlightPlan.hover(last), others, subject, wall, limits
        )

    assert check([0, 6, 0]) is None
    assert check([0, 6, 0], last=start + 0.01) == check([np.nan, 0, 0]) == "continuity"
    assert check([0, 7, 0], by=replace(limits, speed=7)) == "speed"
    assert check([0, 5, 0], by=replace(limits, acceleration=5)) == "acceleration"
    assert check([0, 0, 4]) == check([0, 0, -2]) == "altitude"
    assert check([6, 0, 0]) == "clearance"
    assert check([0, 6, 0], subject=np.tile([0, 4, 4], (20, 1))) == "standoff"
    assert check([0, -6, 0], subject=np.tile([0, 1, 4], (20, 1))) is None
    # The same two lines are safe or not by when they cross.
    assert check([0, 6, 0], [plan_from_hover([-7, 7, 5], [6, 0, 0], limits)]) == "separation"
    assert check([0, 6, 0], [plan_from_hover([-1, 11, 5], [6, 0, 0], limits)]) is None


@given(rngs)
def test_a_plan_that_passes_is_safe_between_its_samples(boxes, limits, rng):
    post, start, passed = boxes([[4, 0, 0], [4.1, 0.1, 20]]), np.array([0.0, 0, 7]), 0
    obstacles, other = post.obstacles, plan_from_hover([9, rng.uniform(1, 4), 7], [-6, 0, 0], limits)
    for side in np.linspace(-3, 3, 25) + rng.uniform(0, 0.25):
        plan, steps = plan_from_hover(start, [5, side, 0], limits), np.arange(0, 50, 0.02)
        if find_violation(plan, FlightPlan.hover(start), [other], FAR, obstacles, limits) is None:
            assert post.distances(plan.at(steps)).min() >= 0.5
            assert np.linalg.norm(plan.at(steps) - other.at(steps), axis=1).min() >= 2
            passed += 1
    assert 0 < passed < 25


def test_a_detour_goes_round_a_wall(boxes, limits):
    wall = boxes([[0, -6, 0], [0.1, 6, 20]])
    waypoints = detour(
        np.array([-3.0, 0, 4]), np.array([3.0, 0, 4]), 2.5, distance_field(wall.obstacles, limits), limits
    )
    assert wall.visible(waypoints[1:], waypoints[:-1]).all() and wall.distances(waypoints).min() > 0.5
    assert np.linalg.norm(np.diff(waypoints, axis=0), axis=1).sum() < 20


@pytest.mark.parametrize(
    ("solid", "outcome"),
    [([[8, -60, 0], [9, 60, 30]], "unreachable goal"), ([[-8, -8, 1], [8, 8, 1.2]], "no visible viewpoint")],
)
def test_an_infeasible_cycle_is_reported_and_stays_safe(boxes, limits, solid, outcome):
    config, truth, plan = compose("simulate"), boxes(solid), FlightPlan.hover(np.array([14.0, 0, 4]))
    nodes = map(build, (config.sampler, config.planner.optimiser, config.planner.curve))
    planner, outcomes = Planner(truth.obstacles, limits, *nodes, np.random.default_rng(0)), set()
    for step in range(30):
        cycle = planner.cycle(step, SUBJECT, np.zeros(3), 0, [[plan]], [0])
        plan = cycle.plans.get(0, plan)
        outcomes.add(cycle.outcomes[0])
        assert truth.distances(plan.at(step + np.arange(0, 50, 0.1))).min() >= 0.5
    assert outcome in outcomes and "planned" not in outcomes
