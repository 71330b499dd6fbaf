import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from godot_safe_rl.engine.pipes import wait_until_readable


@pytest.mark.parametrize("event", ["data", "end of file"])
def test_wait_until_readable_lets_child_inherit_pipe_and_returns_on_event(event):
    read_end, write_end = os.pipe()
    with os.fdopen(read_end), ThreadPoolExecutor(1) as pool, os.fdopen(write_end, "wb", 0) as writer:
        waiter = pool.submit(wait_until_readable, read_end)
        subprocess.run([sys.executable, "-IS", "-c", ""], stdin=read_end, check=True, timeout=30)
        assert not waiter.done()
        if event == "data":
            writer.write(b"stop\n")
        else:
            writer.close()
        waiter.result(timeout=30)
