"""Reads and copies run directories."""

import shutil
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.processes import wait_until

FIXTURES = Path(__file__).parents[1] / "fixtures"


def copy_stored_run(name, directory):
    """Copy a released version's run into `directory`, because an audit writes to the run."""
    return shutil.copytree(FIXTURES / name, directory / name)


def wait_for_progress(run, byte_count=1000):
    """Wait until one of the run's TensorBoard files is larger than `byte_count`."""
    wait_until(lambda: any(path.stat().st_size > byte_count for path in run.glob("tensorboard/*")), 180)


def read_scalars(directory):
    """The values of each tag in the TensorBoard files of `directory`."""
    events = EventAccumulator(str(directory), size_guidance={"scalars": 0}).Reload()
    return {tag: np.array([event.value for event in events.Scalars(tag)]) for tag in events.Tags()["scalars"]}
