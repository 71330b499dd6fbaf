import torch
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.algorithms.common.outliers import clip_outliers


@given(st.integers(0, 99), st.integers(1, 40), st.sampled_from([9999, -9999, 1e30]))
def test_clip_outliers_clips_sentinels_to_range_of_other_values(seed, count, sentinel):
    torch.manual_seed(seed)
    rows = torch.rand(2000, 2)
    rows[torch.randperm(2000)[:count], 0] = sentinel
    inliers = rows[:, 0][rows[:, 0].abs() < 2]
    expected = torch.stack([rows[:, 0].clamp(inliers.min(), inliers.max()), rows[:, 1]], dim=1)
    assert torch.equal(clip_outliers(rows), expected)


def test_clip_outliers_leaves_rare_flags_and_heavy_tails_unchanged():
    torch.manual_seed(0)
    values = torch.rand(2000)
    rows = torch.stack([values > 0.999, values**48, (values - 0.95).relu(), torch.randn(2000).exp()], dim=1)
    assert torch.equal(clip_outliers(rows), rows)
    assert torch.equal(clip_outliers(rows[:1]), rows[:1])
