from godot_safe_rl.specs.policy_budgets import select_policy_entries, select_policy_options

POLICY_NAMES = ["red", "red/keeper", "blue"]


def test_select_policy_entries_overrides_shared_budget_and_drops_other_policies():
    budgets = {"red/lava": 1, "lava": 5, "blue/fall": 2, "red/keeper/lava": 3, "km/h": 4}
    assert select_policy_entries(budgets, "red", POLICY_NAMES) == {"lava": 1, "km/h": 4}
    assert select_policy_entries(budgets, "blue", POLICY_NAMES) == {"lava": 5, "fall": 2, "km/h": 4}
    assert select_policy_entries(budgets, "red/keeper", POLICY_NAMES) == {"lava": 3, "km/h": 4}


def test_select_policy_options_puts_own_options_last():
    options = ["red/lava=1", "lava=5", "blue/lava=2"]
    assert select_policy_options(options, "red", POLICY_NAMES) == ("lava=5", "lava=1")
