from itertools import islice

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from godot_safe_rl import envs
from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.gymnasium_game import GymnasiumGame


def create_games():
    return GameGroup([GymnasiumGame("SafeSailing-v0", 2, 0, envs.make_env)])


def get_thread_counts():
    return [pool["num_threads"] for pool in threadpool_info()]


def test_collect_steps_passes_each_observation_to_the_policy():
    reference = create_games()
    obs = reference.reset(7)
    for step in islice(collect_steps(create_games(), lambda wind: wind - 1, 7), 25):
        expected = reference.step(obs - 1)
        obs = expected.obs
        np.testing.assert_array_equal(step.obs, expected.obs)
        np.testing.assert_array_equal(step.rewards, expected.rewards)


def test_collect_steps_limits_threads_until_closed():
    with threadpool_limits(2):
        original_counts = get_thread_counts()
        steps = collect_steps(create_games(), np.zeros_like)
        next(steps)
        assert set(get_thread_counts()) == {1}
        steps.close()
        assert get_thread_counts() == original_counts
