"""Where the survey has frames, kept up as it grows."""

from collections import Counter

from radiofix_edge.frame import Truth
from radiofix_gateway.survey.store import Selection, SurveyStore

MAX_SPOTS = 4000
_MOST_FRAMES = 200_000  # the newest; reading more would take a Pi minutes
_FINEST = 0.5  # metres
_DEGREE = 111_000.0  # metres, roughly


class Spots:
    """One thread at a time may use it."""

    def __init__(self) -> None:
        self._start_again()

    def _start_again(self) -> None:
        self._frames: Counter[tuple[object, ...]] = Counter()  # by square
        self._places: dict[tuple[object, ...], Truth] = {}  # the first in each
        self._side, self._newest, self._count = _FINEST, 0, 0

    def read(self, store: SurveyStore) -> tuple[int, list[tuple[Truth, int]]]:
        """The number of frames, and places with their frames."""
        newest = store.newest()
        if store.count(Selection(up_to=self._newest)) != self._count:  # some were deleted
            self._start_again()
        for _, truth in store.truths(Selection(after=max(self._newest, newest - _MOST_FRAMES), up_to=newest)):
            self._add(truth, 1)
            while len(self._places) > MAX_SPOTS:
                spots, self._frames, self._places = self._spots(), Counter(), {}
                self._side *= 1.5
                for spot in spots:
                    self._add(*spot)
        self._newest, self._count = newest, store.count(Selection(up_to=newest))
        return self._count, self._spots()

    def _spots(self) -> list[tuple[Truth, int]]:
        return [(place, self._frames[square]) for square, place in self._places.items()]

    def _add(self, truth: Truth, frames: int) -> None:
        metres = truth.x, truth.y, *(each and each * _DEGREE for each in (truth.latitude, truth.longitude))
        # The floor takes no part once the squares are huge, so that any number of floors ends the merging.
        square = *(each and each // self._side for each in metres), self._side < _DEGREE and truth.floor
        self._places.setdefault(square, truth)
        self._frames[square] += frames
