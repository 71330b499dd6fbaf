"""One off-policy learner for several sets of budgets, with networks that are conditioned on λ."""
