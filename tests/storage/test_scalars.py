import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.storage import scalars
from support.runs import read_scalars


def test_writer_resumed_run_purges_later_steps(tmp_path):
    for after, steps in [(0, [1, 2, 3, 4]), (2, [3, 4, 5])]:
        writer = scalars.ScalarWriter(tmp_path, after)
        for step in steps:
            writer.write_scalars(step, {"név": 10 * after + step})
        writer.close()
    assert (
        read_scalars(tmp_path)["név"].tolist()
        == scalars.read_scalars(tmp_path)["név"][:, 1].tolist()
        == [1, 2, 23, 24, 25]
    )


@given(st.integers(0, 300), st.binary(max_size=30))
def test_read_scalars_corrupt_file_returns_valid_prefix(tmp_path_factory, length, garbage):
    directory = tmp_path_factory.mktemp("curves")
    writer = scalars.ScalarWriter(directory, 0)
    for step in range(5):
        writer.write_scalars(step + 1, {"x": step})
    writer.close()
    (path,) = directory.iterdir()
    whole = path.read_bytes()
    path.write_bytes(whole[:length] + garbage)
    points = scalars.read_scalars(directory).get("x", np.zeros((0, 2)))[:-1]
    assert points[:, 1].tolist() == list(range(len(points)))
