"""The charges that a project's text reveals."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from godot_safe_rl.audit.charges import ANY_COST, generate_script_charges
from godot_safe_rl.audit.script_effects import find_script_effects

METEOR_SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://addons/safe_rl/hazard_zone_2d.gd" id="1_a"]
[ext_resource type="Script" path="res://coin.gd" id="2_b"]
[node name="Meteor" type="Area2D"]
script = ExtResource("1_a")
amount = 500.0
[node name="Fire" type="Area2D" parent="."]
script = ExtResource("1_a")
cost_name = &"fire"
amount = 2.5
[node name="Coin" type="Node2D" parent="."]
script = ExtResource("2_b")
amount = 9000.0
"""
TOKENS = [
    "add_cost(",
    "const A = ",
    "A",
    '"c"',
    "1e308",
    "9" * 400,
    " if x else ",
    "float(",
    *"(),*+&\n\\'\0",
]


@pytest.mark.parametrize(
    ("source", "expected_name", "expected_charge"),
    [
        ('if hit: add_cost(&"lava", 10_000.0) # (rare)', "lava", (10_000, True)),
        ('const A: float = 20.0\nconst B := A * 2\nadd_cost(\n\t"lava",\n\tB + 1,\n)', "lava", (41, True)),
        ('const NAME := &"lava"\nagent.add_cost(NAME, float(x > 2))', "lava", (1, True)),
        ('add_cost("lava", 0.5 + 100 * float(randf() < 0.01))', "lava", (100.5, True)),
        ('add_cost("lava", 50.0 if is_dead else damage)', "lava", (50, False)),
        ('add_cost("lava", 1000.0 * delta)', "lava", (0, False)),
        ('add_cost("lava", speed / 1000.0)', "lava", (0, False)),
        ('const A = A\nadd_cost("lava", A)', "lava", (0, False)),
        ('add_cost("lava", $Body.speed)', "lava", (0, False)),
        ("add_cost(names[0], 3)", ANY_COST, (3, True)),
        ('hit.connect(add_cost.bind("lava", 3))', ANY_COST, (0, False)),
    ],
)
def test_script_charge_has_largest_known_amount(source, expected_name, expected_charge):
    assert list(generate_script_charges(source)) == [(expected_name, expected_charge)]


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=20))
def test_script_charges_of_arbitrary_text_are_finite(tokens):
    text = "".join(tokens)
    charges = list(generate_script_charges(f'{text}\nadd_cost("c", {text})'))
    assert charges
    assert all(0 <= charge.size < math.inf for _, charge in charges)


def test_scene_charges_count_only_if_a_script_can_add_nodes(tmp_path):
    (addon := tmp_path / "addons" / "safe_rl").mkdir(parents=True)
    (addon / "hazard_zone_2d.gd").write_text('@export var cost_name := &"hazard"')
    (tmp_path / "meteor.tscn").write_text(METEOR_SCENE)
    assert find_script_effects(tmp_path).charges == ()
    (tmp_path / "spawner.gd").write_text("add_child(METEOR.instantiate())")
    assert find_script_effects(tmp_path).charges == (("hazard", (500, True)), ("fire", (2.5, True)))
