import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.specs.images import ImagePooling
from godot_safe_rl.specs.interface import ObservationSpec


def pool_image(pixels, size, resolution):
    pooling = ImagePooling.from_spec(ObservationSpec(name="camera_2d", size=size), resolution)
    return pooling.pool_images(pixels.reshape(1, *size))[0]


@pytest.mark.parametrize("size", [(6, 6, 3), (3, 6, 6), (1, 6, 6, 3)])
def test_pool_images_keeps_interleaved_colours_apart_for_each_declared_order(size):
    pixels = np.zeros((6, 6, 3), np.uint8)
    pixels[:3, 3:, 1] = 255
    expected = np.zeros((2, 2, 3))
    expected[0, 1, 1] = 1
    np.testing.assert_allclose(pool_image(pixels, size, 2), expected.ravel(), atol=1e-6)


@given(st.integers(5, 40), st.integers(5, 40), st.integers(1, 50), st.integers(1, 3))
def test_pool_images_preserves_mean_of_each_frame_and_channel(height, width, resolution, frame_count):
    pixels = np.random.default_rng(0).integers(256, size=(frame_count, height, width, 3), dtype=np.uint8)
    cells = pool_image(pixels, pixels.shape, resolution).reshape(frame_count, -1, 3)
    assert cells.shape[1] == min(height, resolution) * min(width, resolution)
    np.testing.assert_allclose(cells.mean(axis=1), pixels.mean(axis=(1, 2)) / 255, atol=1e-5)
