"""Q-learning on r − weight·c, for many learners at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from godot_safe_rl.envs.gridworld.layout import MOVES, Layout
from godot_safe_rl.specs.step import Array

ALPHA, GAMMA, EPSILON = 0.1, 0.95, 0.1
SNAPSHOTS = 100


@dataclass(frozen=True)
class Learner:
    """After each episode, weight ← max(0, weight + eta·(episode cost − budget)). With no eta it is fixed."""

    weight: float = 0.0
    eta: float = 0.0
    budget: float = 0.0


@dataclass(frozen=True, eq=False)
class History:
    """Arrays that start with learners × seeds."""

    costs: Array
    """Each training episode's cost, exploration included."""
    weights: Array
    """The weight after each episode."""
    policies: Array
    """The greedy move in each state, at evenly spaced episodes in the second half, ending with the last."""


def train_learners(
    layout: Layout,
    learners: Sequence[Learner],
    seeds: int,
    episodes: int,
    report_episodes: Callable[[int], None] = lambda _: None,
) -> History:
    """Train every learner on every seed, in one batch. A seed's result does not depend on the others."""
    run_count, state_count = len(learners) * seeds, layout.grid.size
    weight, eta, budget = np.repeat([[x.weight, x.eta, x.budget] for x in learners], seeds, axis=0).T.astype(
        float
    )
    seed_indices = np.tile(np.arange(seeds), len(learners))
    generators = [np.random.default_rng(seed) for seed in range(seeds)]
    next_state, reward, cost = (table.ravel() for table in (layout.next_state, layout.reward, layout.cost))
    is_final = layout.is_final.ravel()
    discount = GAMMA * ~is_final

    q = np.zeros((run_count * state_count, len(MOVES)))
    table_offsets = np.arange(run_count) * state_count
    state, steps, episode_cost = (
        np.full(run_count, layout.start),
        np.zeros(run_count, dtype=int),
        np.zeros(run_count),
    )
    episode = np.zeros(run_count, dtype=int)
    costs, weights = np.zeros((2, run_count, episodes))
    snapshot_episodes = np.unique(np.linspace(episodes - 1, episodes // 2, SNAPSHOTS).astype(int))
    policies = np.zeros((run_count, len(snapshot_episodes), state_count), dtype=np.int8)
    snapshot_indices = np.full(episodes, -1)
    snapshot_indices[snapshot_episodes] = np.arange(len(snapshot_episodes))

    while episode.min() < episodes:
        report_episodes(int(episode.min()))
        # A sample below ε explores, and its position in [0, ε) selects the move.
        chunk = np.array([generator.random(256) for generator in generators]).T[:, seed_indices]
        for explores, random_move in zip(
            chunk < EPSILON, (chunk / EPSILON * len(MOVES)).astype(int), strict=True
        ):
            rows = table_offsets + state
            move = np.where(explores, random_move, q.take(rows, axis=0).argmax(axis=1))
            transition = state * len(MOVES) + move
            state, step_cost = next_state[transition], cost[transition]
            next_value = np.maximum.reduce(q.take(table_offsets + state, axis=0).T.copy())
            target = reward[transition] - weight * step_cost + discount[transition] * next_value
            q[rows, move] += ALPHA * (target - q[rows, move])
            episode_cost += step_cost
            steps += 1

            ended = np.flatnonzero(is_final[transition] | (steps == layout.horizon))
            # Learners that have finished keep stepping with the rest, unrecorded.
            recorded = ended[episode[ended] < episodes]
            weight[recorded] = np.maximum(
                0, weight[recorded] + eta[recorded] * (episode_cost[recorded] - budget[recorded])
            )
            costs[recorded, episode[recorded]], weights[recorded, episode[recorded]] = (
                episode_cost[recorded],
                weight[recorded],
            )
            if len(to_snapshot := recorded[snapshot_indices[episode[recorded]] >= 0]):
                policies[to_snapshot, snapshot_indices[episode[to_snapshot]]] = q.reshape(
                    run_count, state_count, -1
                )[to_snapshot].argmax(axis=2)
            episode[recorded] += 1
            state[ended], steps[ended], episode_cost[ended] = layout.start, 0, 0

    return History(
        *(array.reshape(len(learners), seeds, *array.shape[1:]) for array in (costs, weights, policies))
    )


def evaluate_greedy(layout: Layout, policies: Array) -> tuple[Array, Array]:
    """Return the episode reward and cost of each policy. The last axis holds a move for each state."""
    state = np.full(policies.shape[:-1], layout.start)
    reward, cost = np.zeros((2, *state.shape))
    is_active = np.ones(state.shape, dtype=bool)
    for _ in range(layout.horizon):
        transition = state, np.take_along_axis(policies, state[..., None], axis=-1)[..., 0]
        reward += is_active * layout.reward[transition]
        cost += is_active * layout.cost[transition]
        is_active &= ~layout.is_final[transition]
        state = layout.next_state[transition]
    return reward, cost
