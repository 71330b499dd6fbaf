import _thread
import signal
from functools import partial

import pytest

from godot_safe_rl.training.teams.scheduler import Scheduler


def test_run_tasks_with_unequal_lengths_alternates_in_order():
    scheduler, log = Scheduler(), []

    def append_name(name, count):
        for _ in range(count):
            log.append(name)
            scheduler.switch_task()

    scheduler.run_tasks([partial(append_name, *item) for item in [("a", 3), ("b", 1), ("c", 4)]])
    assert "".join(log) == "abcacacc"


@pytest.fixture
def default_sigint_handler():
    """A shell's background job ignores SIGINT, and `interrupt_main` then does nothing."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.usefixtures("default_sigint_handler")
@pytest.mark.parametrize(
    ("fail", "expected_error"),
    [(lambda: 1 / 0, ZeroDivisionError), (_thread.interrupt_main, KeyboardInterrupt)],
)
def test_run_tasks_on_error_or_signal_unwinds_every_task_and_raises_it(fail, expected_error):
    scheduler, unwound = Scheduler(), []

    def run_forever(action):
        try:
            action()
            while True:
                scheduler.switch_task()
                scheduler.raise_if_cancelled()
        finally:
            unwound.append(action)

    with pytest.raises(expected_error):
        scheduler.run_tasks([partial(run_forever, int), partial(run_forever, fail)])
    assert set(unwound) == {int, fail}
    scheduler.raise_if_cancelled()
