"""Frames in batches, which are located several times faster than one by one."""

from collections.abc import Callable, Iterable, Iterator

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame

_BATCH = 256  # frames


def batches(frames: Iterable[Frame], must_wait: Callable[[], bool] = lambda: False) -> Iterator[list[Frame]]:
    """A batch ends early when the next frame is not there yet, and at a fault in the file."""
    batch: list[Frame] = []
    try:
        for frame in frames:
            batch.append(frame)
            if len(batch) == _BATCH or must_wait():
                yield batch
                batch = []
    except InputError:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
