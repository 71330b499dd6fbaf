from godot_safe_rl.reporting.charts import compute_pareto_front


def test_pareto_front_with_dominated_points_drops_them():
    assert compute_pareto_front([(5, 9), (1, 3), (2, 2), (1, 4), (9, 9), (3, 8)]) == [(1, 4), (3, 8), (5, 9)]


def test_pareto_front_under_lower_bound_prefers_more_cost():
    assert compute_pareto_front([(1, 9), (2, 3), (3, 4)], sign=-1) == [(3, 4), (1, 9)]
