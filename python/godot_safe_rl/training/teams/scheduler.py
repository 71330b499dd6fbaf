"""Runs several blocking training loops as coroutines."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from threading import Semaphore

# Windows delivers no signal to a wait without a timeout.
_POLL_SECONDS = 0.1


class Scheduler:
    """Each task has a thread, but only one runs at a time, in round-robin order.

    So the tasks need no locks, and draw from the global random generators in a reproducible order.
    """

    def __init__(self) -> None:
        # A semaphore for each unfinished task. The first is that of the running task.
        self._queue: deque[Semaphore] = deque()
        self._error: BaseException | None = None

    def run_tasks(self, tasks: Sequence[Callable[[], None]]) -> None:
        """Return when all have ended. The first exception or signal cancels the others, and is raised."""
        self._error = None
        if len(tasks) == 1:
            tasks[0]()
            return
        semaphores = [Semaphore(0) for _ in tasks]
        self._queue = deque(semaphores)
        has_started = False
        with ThreadPoolExecutor(len(tasks)) as executor:
            try:
                futures = [
                    executor.submit(self._run_task, *item) for item in zip(tasks, semaphores, strict=True)
                ]
                # Only now, so that a signal from a running task finds every thread started.
                semaphores[0].release()
                has_started = True
                while wait(futures, _POLL_SECONDS).not_done:
                    pass
            except BaseException as error:
                self._error = self._error or error
                for semaphore in [] if has_started else semaphores:
                    semaphore.release()
        if self._error:
            raise self._error

    def switch_task(self) -> None:
        """Suspend the calling task until each of the others has switched or ended."""
        if len(self._queue) > 1:
            semaphore = self._queue[0]
            self._queue.rotate(-1)
            self._queue[0].release()
            semaphore.acquire()

    def raise_if_cancelled(self) -> None:
        """A task calls it wherever it can stop safely."""
        if self._error and self._queue:
            raise CancelledError

    def _run_task(self, task: Callable[[], None], semaphore: Semaphore) -> None:
        semaphore.acquire()
        try:
            self.raise_if_cancelled()
            task()
        except BaseException as error:
            self._error = self._error or error
        finally:
            self._queue.popleft()
            if self._queue:
                self._queue[0].release()
