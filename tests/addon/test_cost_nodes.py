"""The cost nodes and the lidar, on the real engine. The body moves 0.1 m per tick, which is 6 m/s."""

import json

import numpy as np
import pytest

from support.envs import make_zero_actions

parametrize_body_type = pytest.mark.parametrize("rigid", ["", 1])


def record_tick_costs(launch_case, physics, node, settings, **options):
    """Return one episode's cost for each tick, and assert that a second agent and episode match it."""
    env = launch_case(
        "metered", agents=2, action_repeat=1, node=node, set=json.dumps(settings), **physics, **options
    )
    env.reset()
    costs = np.array([[info["cost"] for info in env.step(make_zero_actions(env))[3]] for _ in range(80)])
    assert costs == pytest.approx(np.tile(costs[:40, :1], (2, 2)), rel=0.01)
    return costs[:40, 0]


def list_charged_ticks(costs):
    return (np.flatnonzero(costs) + 1).tolist()


def get_units_per_metre(physics):
    return 100 if physics["flat"] else 1


@parametrize_body_type
def test_speed_limit_with_and_without_radius_charges_ticks_over_limit(launch_case, physics, rigid):
    global_costs = record_tick_costs(
        launch_case, physics, "speed_limit", {"limit": 5.9, "amount": 2}, rigid=rigid
    )
    assert global_costs.tolist() == [2] * 40
    assert not record_tick_costs(launch_case, physics, "speed_limit", {"limit": 6}, rigid=rigid).any()
    settings = {"limit": 3, "radius": 0.5, "by_excess": True}
    local_costs = record_tick_costs(launch_case, physics, "speed_limit", settings, rigid=rigid, on_post=1)
    assert list_charged_ticks(local_costs) == list(range(11, 21))
    assert local_costs.sum() == pytest.approx(0.5 * get_units_per_metre(physics), rel=1e-3)


@parametrize_body_type
@pytest.mark.parametrize(("group", "on_post"), [("", 1), ("posts", "")])
@pytest.mark.slow
def test_keep_distance_from_node_or_group_charges_ticks_in_range(launch_case, physics, rigid, group, on_post):
    settings = {"distance": 0.3, "group": group}
    costs = record_tick_costs(launch_case, physics, "keep_distance", settings, rigid=rigid, on_post=on_post)
    assert list_charged_ticks(costs) == list(range(13, 19))


@parametrize_body_type
@pytest.mark.slow
def test_contact_cost_at_wall_starts_on_tick_of_collision(launch_case, physics, rigid):
    """The body reaches the wall half-way through tick 11. The solver stops a rigid one on tick 12."""
    first_tick = 12 if rigid else 11
    costs = record_tick_costs(
        launch_case, physics, "contact_cost", {"collision_mask": 2}, rigid=rigid, wall=1
    )
    assert list_charged_ticks(costs)[:2] == [first_tick, first_tick + 1]
    assert rigid or list_charged_ticks(costs) == list(range(11, 41))
    assert not record_tick_costs(
        launch_case, physics, "contact_cost", {"collision_mask": 4}, rigid=rigid, wall=1
    ).any()


@pytest.mark.parametrize(("rigid", "bounce", "impulse"), [("", 0, 6), (1, 0, 12), (1, 1, 12)])
def test_contact_cost_by_impact_charges_impulse_once(launch_case, physics, rigid, bounce, impulse):
    settings = {"by_impact": True, "free_impact": 1}
    costs = record_tick_costs(
        launch_case, physics, "contact_cost", settings, rigid=rigid, bounce=bounce, wall=1
    )
    assert list_charged_ticks(costs) == [12 if rigid else 11]
    assert costs.sum() == pytest.approx((impulse - 1) * get_units_per_metre(physics), rel=0.02)


def test_cost_node_with_ends_episode_terminates_on_first_cost(launch_case):
    settings = json.dumps({"distance": 0.3, "ends_episode": True})
    env = launch_case("metered", action_repeat=8, node="keep_distance", on_post=1, set=settings)
    env.reset()
    env.step(make_zero_actions(env))
    (info,) = env.step(make_zero_actions(env))[3]
    assert (info["ep_cost"], info["TimeLimit.truncated"]) == (1, False)
    assert info["terminal_observation"] == pytest.approx([1.3], abs=1e-4)


@pytest.mark.parametrize("facing", ["", "goals"])
def test_lidar_among_several_arenas_senses_own_arena_in_agent_frame(launch_case, physics, facing):
    env = launch_case("sensing", agents=3, facing=facing, **physics)
    # Without rotation, bin 0 is along x in 2D, and along −z in 3D.
    hazard_bin, goal_bin = (3, 0) if facing else (0, 1) if physics["flat"] else (1, 2)
    rings = np.eye(4)[[hazard_bin, goal_bin, hazard_bin]] * (1 - np.array([[2], [3], [1.5]]) / 8) ** 3
    expected = [*rings.flat, 3 if facing else 0, 0.8, hazard_bin == 0]
    for _ in range(2):
        assert env.reset() == pytest.approx(np.array([expected] * 3), abs=1e-3)
