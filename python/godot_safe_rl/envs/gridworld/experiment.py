"""Compares Q-learners with the exact optimum on one map."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from pydantic import BaseModel

from godot_safe_rl.envs.gridworld.env import GridworldEnv
from godot_safe_rl.envs.gridworld.exact import Optimum, compute_best_deterministic_reward, solve_optimum
from godot_safe_rl.envs.gridworld.layout import Layout
from godot_safe_rl.envs.gridworld.qlearning import History, Learner, evaluate_greedy, train_learners
from godot_safe_rl.specs.step import Array

WEIGHTS = (0.0, 0.5, 2.0)
ETAS = (0.01, 0.05, 0.2)
MIXTURE_EPISODES = 2000


class Spread(BaseModel):
    mean: float
    std: float

    @classmethod
    def from_values(cls, values: Array) -> "Spread":
        return cls(mean=values.mean(), std=values.std())


class Outcome(BaseModel):
    reward: Spread
    cost: Spread


class ExactRow(BaseModel):
    budget: float
    reward: float
    cost: float
    shadow_price: tuple[float, float | None]
    """The right and left derivatives. The left one is None if a lower budget is infeasible."""
    single_route_reward: float | None
    mixture: Outcome | None
    """The optimal policy's simulated outcome over episodes, if that policy is stochastic."""


class LearnerRow(BaseModel):
    learner: Learner
    greedy: Outcome
    """The last greedy policy, over seeds."""
    averaged: Outcome
    """A greedy policy drawn for each episode from the second half of training, over seeds."""
    final_weight: Spread
    mean_weight: Spread
    """The weight's average over the second half of training."""


class Report(BaseModel):
    name: str
    exact: list[ExactRow]
    learners: list[LearnerRow]


@dataclass(frozen=True, eq=False)
class Experiment:
    layout: Layout
    report: Report
    history: History


def run_experiment(
    name: str,
    layout: Layout,
    budgets: Sequence[float],
    seeds: int,
    episodes: int,
    set_status: Callable[[str], None],
) -> Experiment:
    set_status(f"{name}: solving for the exact optimum")
    exact = [_build_exact_row(layout, budget) for budget in budgets]
    learners = [Learner(weight) for weight in WEIGHTS]
    learners += [Learner(eta=eta, budget=budget) for budget, eta in product(budgets, ETAS)]
    history = train_learners(
        layout,
        learners,
        seeds,
        episodes,
        lambda count: set_status(f"{name}: Q-learning, episode {count:,} of {episodes:,}"),
    )
    rows = [
        LearnerRow(
            learner=learner,
            greedy=_summarise_outcome(rewards[:, -1], costs[:, -1]),
            averaged=_summarise_outcome(rewards.mean(axis=1), costs.mean(axis=1)),
            final_weight=Spread.from_values(weights[:, -1]),
            mean_weight=Spread.from_values(weights[:, episodes // 2 :].mean(axis=1)),
        )
        for learner, weights, rewards, costs in zip(
            learners, history.weights, *evaluate_greedy(layout, history.policies), strict=True
        )
    ]
    return Experiment(layout, Report(name=name, exact=exact, learners=rows), history)


def _build_exact_row(layout: Layout, budget: float) -> ExactRow:
    optimum, deterministic_reward = (
        solve_optimum(layout, budget),
        compute_best_deterministic_reward(layout, budget),
    )
    right_price, left_price = optimum.shadow_price
    return ExactRow(
        budget=budget,
        reward=optimum.reward,
        cost=optimum.cost,
        shadow_price=(right_price, left_price if np.isfinite(left_price) else None),
        single_route_reward=deterministic_reward if np.isfinite(deterministic_reward) else None,
        mixture=_simulate_policy(layout, optimum) if optimum.reward > deterministic_reward + 1e-6 else None,
    )


def _simulate_policy(layout: Layout, optimum: Optimum) -> Outcome:
    env, rng = GridworldEnv(layout), np.random.default_rng(0)
    thresholds = optimum.policy.cumsum(axis=2)[..., :-1]
    totals = np.zeros((MIXTURE_EPISODES, 2))
    for total in totals:
        state, _ = env.reset()
        for step_thresholds in thresholds:
            state, reward, terminated, _, info = env.step(
                step_thresholds[state].searchsorted(rng.random(), "right")
            )
            total += reward, info["cost"]
            if terminated:
                break
    return _summarise_outcome(*totals.T)


def _summarise_outcome(rewards: Array, costs: Array) -> Outcome:
    return Outcome(reward=Spread.from_values(rewards), cost=Spread.from_values(costs))
