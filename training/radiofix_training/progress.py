"""Shows how far a long job has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

Progress = Callable[[float], None]  # is told each share of the whole job that has just been done

_LOG_INTERVAL = 20.0  # seconds between updates where standard error is no terminal


def share_of(progress: Progress, share: float) -> Progress:
    return lambda done: progress(done * share)


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Progress]:
    layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}"
    interval = 0.1 if sys.stderr.isatty() else _LOG_INTERVAL
    with tqdm(
        desc=title, total=1.0, bar_format=layout, mininterval=interval, miniters=0, disable=not shown
    ) as bar:

        def advance(done: float) -> None:
            bar.update(min(done, 1 - bar.n))

        yield advance
