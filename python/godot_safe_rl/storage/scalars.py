"""A run's TensorBoard files, written and read without PyTorch."""

import struct
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

# A record is its length, that length's checksum, the event, and the event's checksum.
_HEADER, _FOOTER_SIZE = struct.Struct("<Q4x"), 4


class ScalarWriter:
    """Calls TensorBoard's RecordWriter directly: on a full disk, EventFileWriter prints a traceback."""

    def __init__(self, log_directory: Path, after_step: int) -> None:
        """Readers purge what an earlier trainer logged beyond `after_step`, which no checkpoint contains."""
        log_directory.mkdir(exist_ok=True)
        time_ns = time.time_ns()
        self._path = log_directory / f"events.out.tfevents.{time_ns // 10**9}.{time_ns % 10**9:09}"
        self._records = RecordWriter(self._path.open("xb"))
        self._write_event(Event(file_version="brain.Event:2"))
        self._write_event(Event(step=after_step + 1, session_log=SessionLog(status=SessionLog.START)))

    def write_scalars(self, step: int, scalars: Mapping[str, float]) -> None:
        event = Event(step=step)
        for tag, value in scalars.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._write_event(event)

    def close(self) -> None:
        # Every event is flushed, so an error here repeats one that was already raised.
        with suppress(OSError):
            self._records.close()

    def _write_event(self, event: Event) -> None:
        event.wall_time = time.time()
        try:
            self._records.write(event.SerializeToString())
            self._records.flush()
        except OSError as error:
            raise UsageError(f"Cannot write {self._path}: {error.strerror}.") from error


def read_scalars(log_directory: Path) -> dict[str, Array]:
    """Return each tag's points, as rows of step and value."""
    points: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
    for path in sorted(log_directory.glob("*tfevents*")):
        for event in _parse_events(path.read_bytes() if path.is_file() else b""):
            if event.session_log.status == SessionLog.START:
                for curve in points.values():
                    while curve and curve[-1][0] >= event.step:
                        curve.pop()
            for value in event.summary.value:
                points[value.tag].append((event.step, value.simple_value))
    return {tag: np.array(curve) for tag, curve in points.items() if curve}


def _parse_events(data: bytes) -> Iterator[Event]:
    """Stop at a truncated record. TensorBoard's loader, which verifies checksums, takes 6 times as long."""
    start = _HEADER.size
    while start <= len(data):
        end = start + _HEADER.unpack_from(data, start - _HEADER.size)[0]
        if end + _FOOTER_SIZE > len(data):
            return
        try:
            yield Event.FromString(data[start:end])
        except DecodeError:
            return
        start = end + _FOOTER_SIZE + _HEADER.size
