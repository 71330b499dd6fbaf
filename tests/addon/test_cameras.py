"""What a 3D camera shows in an episode's first observation."""

import pytest

from support.envs import make_zero_actions

pytestmark = pytest.mark.screen


@pytest.mark.parametrize("moved", ["box", "camera"])
def test_first_observation_shows_nodes_where_reset_placed_them(launch_case, monkeypatch, moved):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    env = launch_case("teleported_view", agents=2, moved=moved, ticks=8)
    observations = [env.reset(), *(env.step(make_zero_actions(env))[0] for _ in range(8))]
    expected = [bool(obs["is_box_visible"][0, 0]) for obs in observations]
    assert set(expected) == {False, True}
    assert [obs["camera_2d"][0, 2, 2, 0] > 200 for obs in observations] == expected
