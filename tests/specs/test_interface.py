import pytest

from godot_safe_rl.specs.interface import Interface


def build_interface(action_repeat):
    return Interface(
        observations=[{"name": "obs", "size": [2, 3]}],
        actions=[
            {"name": "steer", "size": 1, "action_type": "continuous"},
            {"name": "gear", "size": 3, "action_type": "discrete"},
        ],
        action_repeat=action_repeat,
    )


def test_interface_with_mixed_actions_converts_scores_to_indices():
    interface = build_interface(4)
    assert (interface.input_size, interface.output_size) == (6, 4)
    assert interface.build_action_space().high.tolist() == [1, 10, 10, 10]
    assert interface.to_action_rows([[0.5, 0, 2, 1], [-1, 3, 2, 1]], 2).tolist() == [[0.5, 1], [-1, 0]]


@pytest.mark.parametrize(("action_repeat", "expected"), [(4, True), (None, True), (8, False)])
def test_matches_compares_action_repeat_only_when_known(action_repeat, expected):
    assert build_interface(4).matches(build_interface(action_repeat)) is expected


def test_to_action_rows_clips_continuous_values_but_not_scores():
    mixed = build_interface(4)
    assert mixed.to_action_rows([[5, 2, 3, 1]], 1).tolist() == [[1, 1]]
    continuous = mixed.model_copy(update={"actions": mixed.actions[:1]})
    assert continuous.to_action_rows([[5], [-5]], 2).tolist() == [[1], [-1]]
