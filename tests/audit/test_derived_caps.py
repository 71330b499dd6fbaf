"""Caps that follow from a game's cost nodes and time limit."""

import math
import shutil

import gymnasium as gym
import numpy as np
import pytest

from godot_safe_rl.audit.caps import ESTIMATED_ALPHA_SHARE, CapSources, ChargeLimit, EpisodeMaxima
from godot_safe_rl.audit.derived_caps import (
    AgentLimits,
    compute_agent_caps,
    derive_caps,
    derive_charge_limits,
)
from godot_safe_rl.audit.episodes import collect_episodes
from godot_safe_rl.audit.script_effects import find_script_effects
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.training.game_source import GameSource
from support.audited_runs import AGENT_SCRIPT, create_run, evaluate_run
from support.cli import run_cli
from support.toy_audit import make_episodes

LIMITS = AgentLimits(tick_limit=10, costs={"lava": {"per_tick": 2}, "mine": {"terminal": 3}})
ALL_CAPS = {"lava": 20, "mine": 3, "cost": 23}

MAIN_SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://addons/safe_rl/sync.gd" id="1"]
[ext_resource type="Script" path="res://addons/safe_rl/tiler_2d.gd" id="2"]
[ext_resource type="PackedScene" path="res://arena.tscn" id="3"]
[node name="Main" type="Node"]
[node name="Tiler" type="Node2D" parent="."]
script = ExtResource("2")
arena = ExtResource("3")
[node name="SafeSync" type="Node" parent="."]
script = ExtResource("1")
action_repeat = %d
"""
# The body is always inside the zone, and always too near the keep-distance node.
ARENA_SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://agent.gd" id="1"]
[ext_resource type="Script" path="res://addons/safe_rl/hazard_zone_2d.gd" id="2"]
[ext_resource type="Script" path="res://addons/safe_rl/keep_distance_2d.gd" id="3"]
[ext_resource type="Script" path="res://addons/safe_rl/speed_limit_2d.gd" id="4"]
[sub_resource type="CircleShape2D" id="5"]
[node name="Arena" type="Node2D"]
[node name="Body" type="CharacterBody2D" parent="."]
[node name="Shape" type="CollisionShape2D" parent="Body"]
shape = SubResource("5")
[node name="Agent" type="Node2D" parent="Body"]
script = ExtResource("1")
reset_after = 5
[node name="Speed" type="Node2D" parent="Body"]
script = ExtResource("4")
by_excess = true
[node name="Distance" type="Node2D" parent="."]
script = ExtResource("3")
cost_name = &"lava"
amount = 0.25
[node name="Zone" type="Area2D" parent="."]
script = ExtResource("2")
cost_name = &"lava"
amount = 0.5
%s
[node name="Shape" type="CollisionShape2D" parent="Zone"]
shape = SubResource("5")
"""


@pytest.fixture
def create_game(project, tmp_path):
    def create_game(tick_code="pass", zone_properties="", action_repeat=1):
        game = tmp_path / "game"
        shutil.copytree(project / "addons", game / "addons")
        shutil.copy(project / "project.godot", game)
        (game / "main.tscn").write_text(MAIN_SCENE % action_repeat)
        (game / "arena.tscn").write_text(ARENA_SCENE % zone_properties)
        script = AGENT_SCRIPT.replace('reset_after = 2\n\tadd_cost("lava", 0.0)', "pass")
        (game / "agent.gd").write_text(script % tick_code)
        return game

    return create_game


def compute_caps_with_file(directory, text, file_name="game.gd"):
    (directory / file_name).write_text(text)
    return compute_agent_caps(LIMITS, find_script_effects(directory), ["lava", "mine"], 4)


@pytest.mark.parametrize(
    ("code", "expected_totals"),
    [
        ("func heal(amount: float, zone: SafeHazardZone2D):\n\tdone = true", ALL_CAPS),
        ('# add_cost("lava", 1)', ALL_CAPS),
        ('add_cost(&"lava", 1)', {"mine": 3}),
        ('add_cost("heat", 1)', {"lava": 20, "mine": 3}),
        ('add_cost("la" + suffix, 1)', {}),
        ("$Zone.amount *= 2", {}),
        ("add_child(scene.instantiate())", {}),
        ("if rare: SafeHazardZone3D.new()", {}),
        ("extends SafeCost2D", {}),
        ("reset_after = 50", {"lava": 100, "mine": 3, "cost": 103}),
        ("reset_after = 50 * level", {"mine": 3}),
        ("controller.done = false", {"lava": 20, "mine": 30, "cost": 50}),
    ],
)
def test_caps_exclude_costs_that_a_script_can_change(tmp_path, code, expected_totals):
    assert compute_caps_with_file(tmp_path, code).totals == expected_totals


@pytest.mark.parametrize(
    ("line", "expected_totals"),
    [
        ('amount = 2.0\ncost_name = &"lava"\nreset_after = 0', ALL_CAPS),
        ('tracks/0/path = NodePath("Zone:amount")', {}),
        ('[connection signal="hit" from="." to="Agent" method="add_cost"]', {}),
    ],
)
def test_caps_exclude_costs_that_a_scene_can_change(tmp_path, line, expected_totals):
    assert compute_caps_with_file(tmp_path, line, "game.tscn").totals == expected_totals


def test_step_cap_holds_for_script_costs_unless_time_limit_changes(tmp_path):
    assert compute_caps_with_file(tmp_path, "add_cost(name, 1)").steps["lava"] == 3
    assert compute_caps_with_file(tmp_path, "reset_after += 1").steps == {}


def test_project_with_binary_scene_has_unknown_effects(tmp_path):
    (tmp_path / "level.scn").touch()
    assert not find_script_effects(tmp_path).is_complete


def test_gymnasium_time_limit_caps_violating_steps():
    with GameSource("SafeGridworld-v0", None, None).launch_headless(1, 0) as games:
        caps = derive_caps(games, None)
    assert (caps.totals, caps.steps.get("cost")) == ({}, gym.spec("SafeGridworld-v0").max_episode_steps)


@pytest.mark.parametrize(
    ("derived", "trained", "worst", "expected_source", "expected_alpha_share"),
    [
        (140, 100, 10, "derived", 1),
        (160, 100, 10, "observed", 1),
        (90, 100, 10, "observed", 1),
        (200, 100, 110, "derived", ESTIMATED_ALPHA_SHARE),
        (105, 100, 110, "estimated", ESTIMATED_ALPHA_SHARE),
        (2000, None, 10, "derived", 1),
        (20_000, None, 10, "estimated", ESTIMATED_ALPHA_SHARE),
    ],
)
def test_derived_cap_is_used_if_affordable_and_never_exceeded(
    derived, trained, worst, expected_source, expected_alpha_share
):
    maxima = EpisodeMaxima(totals={"lava": trained} if trained else {})
    sources = CapSources(
        observed=maxima,
        trained=maxima,
        training_episodes=10_000,
        derived=EpisodeMaxima(totals={"lava": derived}),
    )
    cap = sources.resolve_cap(Budget("lava", 5), make_episodes([worst, 0, 0, 0]))
    assert (cap.source, cap.alpha_share) == (expected_source, expected_alpha_share)
    assert math.isinf(cap.prior_episodes) == (expected_source == "derived")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("zone_properties", "expected_cap", "expected_cost", "expected_steps"),
    [("", 3.75, 3.75, 3), ("ends_episode = true", 1.75, 0.75, 1)],
)
def test_engine_reports_nodes_of_own_arena(
    create_game, zone_properties, expected_cap, expected_cost, expected_steps
):
    game = create_game(zone_properties=zone_properties, action_repeat=2)
    with GameSource(game, None, None).launch_headless(4, 0) as games:
        caps, charges = derive_caps(games, game), derive_charge_limits(games, game)
        episodes = collect_episodes(games, lambda _: np.zeros((4, 1)), 12)
    assert caps == EpisodeMaxima(
        totals={"lava": expected_cap}, steps=dict.fromkeys(["lava", "speed", "cost"], 3), length=3
    )
    assert (charges["lava"], charges["speed"]) == (ChargeLimit(size=0.5, per_step=1), ChargeLimit(size=1))
    assert set(episodes.costs["lava"]) == {expected_cost}
    assert set(episodes.violations["lava"]) == {expected_steps}


@pytest.mark.slow
def test_audit_under_derived_cap_needs_no_large_sample_and_names_it(create_game, tmp_path):
    run = create_run(tmp_path / "run", create_game(), limit=5)
    assert "allow no episode more than: lava 3.75 (derived)" in " ".join(
        run_cli("evaluate", run).stdout.split()
    )
    report = evaluate_run(run)
    assert (report["verdict"], report["cap_source"], report["episodes"] < 300) == ("within", "derived", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tick_code", "expected_source"),
    [
        ('if episode_count < 0: add_cost("lava", 1000.0)', "largest_charge"),
        # The scan of the scripts sees neither of these.
        ('if episode_count == 2: call("add_" + "cost", "lava", 1.0)', "estimated"),
        (
            '$"../../Distance".distance = 0.0\n\t$"../../Distance".set("am" + "ount", 0.25 + episode_count)',
            "estimated",
        ),
    ],
)
def test_audit_discards_derived_cap_if_script_changes_cost(create_game, tmp_path, tick_code, expected_source):
    report = evaluate_run(create_run(tmp_path / "run", create_game(tick_code), limit=5), "--episodes=128")
    assert report["cap_source"] == expected_source
