"""The cost nodes in a changing world. Each scenario is a method of a script in tests/game/arenas."""

import json
import subprocess

import pytest

from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.errors import GameError
from support.arenas import launch_scenarios, list_ticks, play_episodes, record_events

ZONE_TICKS = {
    "cross_by_slide": [3],
    "cross_by_position": [3],
    "cross_on_first_tick": [2],
    "cross_as_rigid_body": [3],
    "cross_then_respawn": [3],
    "teleport_over_zone": [],
    "zone_crosses_body": [5],
    "zone_teleports_over_body": [],
    "zone_crosses_body_from_rest": [10],
    "spin_blade": [3, 9, 15, 21],
    "spin_blade_on_pivot": [3, 9, 15, 21],
    "spin_blade_from_rest": [10, 15, 21],
    "spin_blade_out_of_reach": [],
    "snap_blade_over_body": [],
    "swap_shape": list_ticks(9),
    "resize_shape": list_ticks(9),
    "move_shape": list_ticks(9),
    "scale_body": list_ticks(9),
    "add_second_shape": list_ticks(9),
    "enable_shape": list_ticks(9),
    "clear_zone_layer": list_ticks(1),
    "set_layer_in_zone_script": list_ticks(1),
    "add_zone_later": list_ticks(9),
    "overlap_many_zones": list_ticks(1),
    "nest_under_shapeless_area": list_ticks(1),
    "walk_over_cells": list_ticks(8, 16),
    "walk_into_solid_cell": list_ticks(8),
    "paint_cell_later": list_ticks(9),
}
DISTANT_ZONE_TICKS = {
    "move_zone_shape": list_ticks(9),
    "call_shape_owner_setter": list_ticks(9, 11),
    "resize_zone_shape": list_ticks(9),
    "swap_zone_shape": list_ticks(9),
    "exchange_zone_shapes": list_ticks(9),
    "scale_zone": list_ticks(9),
    "enable_zone_shape": list_ticks(9),
    "add_zone_shape": list_ticks(9),
    "enlarge_body_far_from_zone": list_ticks(9),
    "swap_shape_far_from_zone": list_ticks(9),
    "cross_small_zone_from_afar": [9],
    "walk_from_zone_to_zone": list_ticks(6, 10),
}
MESH_ZONE_TICKS = {
    "stand_in_trimesh": list_ticks(1),
    "swap_zone_shape_to_trimesh": list_ticks(9),
    "stand_under_open_trimesh": [],
    "walk_out_of_csg_cavity": list_ticks(3),
    "stand_in_csg_visual": [],
}
CONTACT_TICKS = {
    "bounce_with_velocity": [4],
    "bounce_without_velocity": [4],
    "turn_before_wall": [],
    "graze_wall": [2],
    "walk_into_cell": list_ticks(8),
    "roll_into_cell_of_other_layer": [],
    "swap_shape": list_ticks(9),
}
ONE_WAY_CONTACT_TICKS = {
    "jump_onto_one_way_platform": list_ticks(19),
    "jump_onto_one_way_tile": list_ticks(21),
}


def record_scenarios(launch_case, arena, scenarios, physics):
    return dict(zip(scenarios, record_events(launch_case, arena, list(scenarios), **physics), strict=True))


def test_hazard_zone_in_changing_world_charges_expected_ticks(launch_case, physics):
    expected = ZONE_TICKS | ({} if physics["flat"] else MESH_ZONE_TICKS)
    events = record_scenarios(launch_case, "zones", expected, physics)
    assert {name: events[name].get("hazard", []) for name in expected} == expected
    assert events["overlap_many_zones"]["other"] == list_ticks(1)


def test_hazard_zone_far_from_body_charges_on_tick_of_change(launch_case, physics):
    events = record_scenarios(launch_case, "zones", DISTANT_ZONE_TICKS, physics)
    assert {name: events[name].get("hazard", []) for name in DISTANT_ZONE_TICKS} == DISTANT_ZONE_TICKS
    assert events["walk_from_zone_to_zone"]["other"] == list_ticks(9, 13)


def test_hazard_zone_with_cell_painted_in_large_map_charges_on_same_tick(launch_case, physics):
    events = record_events(launch_case, "zones", ["paint_cell_in_large_map"], **physics)
    assert events == [{"hazard": list_ticks(9)}]


def test_contact_cost_charges_ticks_with_collision_reported_by_godot(launch_case, physics):
    expected = CONTACT_TICKS | (ONE_WAY_CONTACT_TICKS if physics["flat"] else {})
    events = record_scenarios(launch_case, "contacts", expected, physics)
    assert {name: events[name].get("contact", []) for name in expected} == expected
    del expected["swap_shape"]
    assert {name: events[name].get("collision", []) for name in expected} == expected


def test_tiler_with_level_longer_than_spacing_keeps_arenas_apart(launch_case, physics):
    events = record_events(launch_case, "layouts", ["run_long_level"] * 9, **physics)
    assert events == [{"hazard": [20, 21, 22]}] * 9


def test_agent_outside_its_level_meets_nothing_of_other_arenas(launch_case, physics):
    assert record_events(launch_case, "layouts", ["run_out_of_level"] * 9, **physics) == [{}] * 9


def test_lidar_and_keep_distance_ignore_other_arenas(launch_case, physics):
    scenarios = ["face_missing_goal"] * 2 + ["cast_ray_at_neighbour"] * 7
    env = launch_scenarios(launch_case, "layouts", scenarios, **physics)
    assert env.reset()[:, 0] == pytest.approx([1] + [0] * 8)
    assert [infos[0]["ep_cost"] for infos in play_episodes(env, 1)] == [24] + [0] * 8


def test_keep_distance_with_changing_group_follows_members(launch_case):
    scenarios = ["move_group_to_near_node", "spawn_group_later"] * 2
    assert record_events(launch_case, "layouts", scenarios) == [{"distance": list_ticks(9)}] * 4


@pytest.mark.parametrize("flat", [1, ""])
def test_cost_node_changed_during_episode_applies_on_same_tick(launch_case, flat):
    expected = {
        "remove_node_in_handler": list_ticks(1, 9),
        "lower_speed_limit": list_ticks(9),
        "widen_speed_radius": list_ticks(9),
        "raise_distance": list_ticks(9),
        "assign_group": list_ticks(9),
        "reparent_controller_into_zone": list_ticks(9),
    }
    events = record_scenarios(launch_case, "settings", expected, {"flat": flat})
    assert {name: events[name].get("cost") for name in expected} == expected


def test_time_limit_set_during_episode_ends_it(launch_case):
    (infos,) = play_episodes(launch_scenarios(launch_case, "settings", ["shorten_time_limit"]))
    assert [info["events"]["tick"] for info in infos] == [list_ticks(1, 13)] * 2


def test_shared_shape_set_to_one_size_is_accepted(launch_case):
    assert record_events(launch_case, "layouts", ["assign_shared_shape_one_size"] * 2) == [{}] * 2


@pytest.mark.parametrize("flat", [1, pytest.param("", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("misspell_distance_group", 'has Group "People", but no node was in that group'),
        ("misspell_facing_group", 'has Facing Group "gaols", but no node was in that group'),
        ("place_controller_beside_body", "is not under a body .* such as .*CharacterBody"),
        ("call_layer_setter", "left physics layer 32 by a method call"),
        ("call_layer_setter_on_last_tick", "left physics layer 32 by a method call"),
        ("call_layer_setter_then_assign", "left physics layer 32 by a method call"),
        ("omit_zone_shape", "had no shape during a whole episode"),
        ("resize_shared_shape", "changed the (Circle|Sphere)Shape.* Local to Scene"),
        ("grow_level_later", "the arenas overlap. Set Spacing"),
    ],
)
@pytest.mark.slow
def test_incorrect_setup_stops_game_within_first_episode(launch_case, scenario, message, flat):
    with pytest.raises(GameError, match=message):
        play_episodes(launch_scenarios(launch_case, "layouts", [scenario] * 2, flat=flat), 1)


@pytest.mark.parametrize("scenario", ["play_without_sync", "play_plugin_controller_without_sync"])
def test_charged_signal_without_sync_node_is_emitted(project, scenario):
    options = ["--headless", "--fixed-fps", "60", "--case=tiled", "--arena=layouts", "--without_sync=1"]
    command = [*prepare_command(project, None).arguments, *options, f"--scenarios={scenario}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True)
    assert json.loads(result.stdout.splitlines()[-1]) == {"hazard": list_ticks(7, 12), "speed": [12]}
