"""SafeCSharpController2D and 3D. A GDScript node with PascalCase methods stands in for the C# script."""

import numpy as np
import pytest

from godot_safe_rl import GameError


@pytest.mark.parametrize("flat", [1, pytest.param("", marks=pytest.mark.slow)])
def test_controller_without_target_forwards_an_episode_to_parent(launch_case, flat):
    env = launch_case("csharp", flat=flat)
    assert env.reset().tolist() == [[0]]
    obs, rewards, dones, infos = env.step(np.array([3]))
    assert (obs.item(), rewards[0], dones[0], infos[0]["costs"]) == (3, 0.5, False, {"fuel": 3})
    obs, _, dones, _ = env.step(np.array([1]))
    assert (obs.item(), dones[0]) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("flat", [1, ""])
def test_controller_with_target_forwards_mask_filter_and_info(launch_case, flat):
    env = launch_case("csharp", target="complete", flat=flat)
    assert env.reset()["action_mask"].tolist() == [[0, 1, 1, 1]]
    info = env.step(np.array([3]))[3][0]
    assert (info["position"], info["costs"]) == (2, {"fuel": 2, "intervention": 1})


@pytest.mark.slow
def test_controller_with_missing_method_names_it_and_the_target(launch_case):
    with pytest.raises(GameError, match=r"needs Reset\(\) in the C# script of Target"):
        launch_case("csharp", target="empty").reset()
