"""Wide tables: a row for each frame, a column for each receiver."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter

from radiofix_edge.errors import InputError
from radiofix_edge.files.tables.cells import STRONGEST_LEVEL, WEAKEST_LEVEL, Cells
from radiofix_edge.files.tables.columns import split_measure
from radiofix_edge.files.tables.plain_blocks import plain_blocks
from radiofix_edge.files.tables.table import Row, Table
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.messages.fields import NOT_HEARD
from radiofix_edge.names import canonical_name, name_key

_CACHED_READINGS = 60_000  # over all columns, about 10 MB
_TYPICAL_LEVEL = -15.0  # dBm; no receiver is mostly stronger than this
_STRONGEST_FILLER = -90.0  # dBm; a stronger level that fills a table is a parked device
_FEWEST_FILLERS = 8  # cells; fewer equal levels can be chance
_NOTHING = Frame(())


class _Column(dict[str, Reading | None]):
    """The reading for each text seen in one column. Levels repeat, so most cells cost one look-up."""

    def __init__(self, index: int, cells: Cells, not_heard: float | None, room: int) -> None:
        self.index = index
        self.receiver = canonical_name(split_measure(cells.columns.headers[index])[0])
        self._cells = cells
        self._not_heard = not_heard
        self._room = room

    def __missing__(self, cell: str) -> Reading | None:
        try:
            level = self._cells.level(cell, self._not_heard)
        except ValueError as error:
            raise self._cells.refusal(self.index, cell, error) from None
        if len(self) >= self._room:
            self.clear()
        reading = self[cell] = None if level is None else Reading(self.receiver, level)
        return reading


class WideTable:
    def __init__(self, table: Table, cells: Cells, sample: list[Row], not_heard: float | None) -> None:
        self._table = table
        self._cells = cells
        self._levels: dict[str, int] = {}  # column of each receiver
        self._snrs: dict[str, int] = {}
        self._snr_of: dict[str, int] = {}  # the same, by the spelling that readings have
        counts = self._sort_columns(sample, not_heard)
        if not self._levels:
            raise InputError(
                "no column holds levels in dBm (negative numbers); a table needs a column for each "
                "receiver, or the columns 'receiver' and 'rssi'"
            )
        self._pick = _picker(list(self._levels.values()))
        self._blank = self._commonest_blank(sample, not_heard)
        self._filler = self._find_filler(counts, sample) if not_heard is None else None
        self._not_heard = self._filler if not_heard is None else not_heard

    @property
    def used_columns(self) -> set[int]:
        return {*self._levels.values(), *self._snrs.values()}

    def describe(self) -> str:
        headers = [self._cells.columns.headers[index] for index in self._levels.values()]
        names = ", ".join(headers) if len(headers) < 4 else f"{headers[0]} ... {headers[-1]}"
        text = f"wide table of {len(headers)} receiver{'s' * (len(headers) > 1)} ({names})"
        if self._snrs:
            text += f", {len(self._snrs)} with SNR"
        if self._filler is not None:
            text += f"; {self._filler:g} fills most cells, so it means not heard (--not-heard -200 overrules)"
        return text

    def frames(self) -> Iterator[Frame]:
        room = _CACHED_READINGS // len(self._levels) + 4
        columns = {
            index: _Column(index, self._cells, self._not_heard, room) for index in self._levels.values()
        }
        self._snr_of = {columns[self._levels[key]].receiver: index for key, index in self._snrs.items()}
        done = 0
        with suppress(InputError):  # row by row, the same fault is found with its line
            for frames in self._plain_frames(columns):
                yield from frames
                done += len(frames)
        for line, row in self._table.rows(done):
            try:
                yield self._frame(row, map(dict.__getitem__, columns.values(), self._pick(row)))
            except InputError as error:
                raise InputError(f"line {line}, {error}") from None

    def _plain_frames(self, columns: dict[int, _Column]) -> Iterator[list[Frame]]:
        dense = [*self._cells.columns.roles.values(), *self._snrs.values()]
        row = [""] * len(self._table.header)
        for block in plain_blocks(self._table, list(columns), self._blank, dense):
            readings = list(map(dict.__getitem__, map(columns.__getitem__, block.columns), block.texts))
            frames, start, texts = [], 0, iter(block.dense)
            for end in block.row_ends:
                for index in dense:
                    row[index] = next(texts)
                frame = self._frame(row, readings[start:end])
                if not frame.readings and frame == _NOTHING:  # perhaps an empty row, which is no frame
                    return
                frames.append(frame)
                start = end
            yield frames

    def _frame(self, row: Row, readings: Iterable[Reading | None]) -> Frame:
        heard = tuple(filter(None, readings))
        if self._snr_of:
            heard = tuple([self._with_snr(reading, row) for reading in heard])
        return self._cells.frame(row, heard)

    def _with_snr(self, reading: Reading, row: Row) -> Reading:
        index = self._snr_of.get(reading.receiver)
        if index is None:
            return reading
        try:
            snr = self._cells.snr(row[index])
        except ValueError as error:
            raise self._cells.refusal(index, row[index], error) from None
        return Reading(reading.receiver, reading.rssi, snr)

    def _sort_columns(self, sample: list[Row], not_heard: float | None) -> Counter[float | None]:
        """Find the level and SNR columns, and count the values in the former."""
        headers = self._cells.columns.headers
        by_column = list(zip(*sample, strict=True)) or [()] * len(headers)
        totals: Counter[float | None] = Counter()
        for index in self._cells.columns.candidates:
            name, is_snr = split_measure(headers[index])
            values, texts = self._count(by_column[index])
            if not is_snr and not _holds_levels(values, texts, not_heard):
                continue
            found = self._snrs if is_snr else self._levels
            if (earlier := found.setdefault(name_key(name), index)) != index:
                raise InputError(
                    f"columns {earlier + 1} and {index + 1} both name '{name}'; rename or remove one"
                )
            if not is_snr:
                totals.update(values)
        self._snrs = {key: index for key, index in self._snrs.items() if key in self._levels}
        return totals

    def _count(self, cells: Iterable[str]) -> tuple[Counter[float | None], int]:
        """How often each number occurs, and how many cells are not numbers."""
        values: Counter[float | None] = Counter()
        texts = 0
        for cell, count in Counter(cells).items():
            try:
                values[self._cells.numbers.read(cell)] += count
            except ValueError:
                texts += count
        return values, texts

    def _find_filler(self, counts: Counter[float | None], sample: list[Row]) -> float | None:
        """The plausible level, if any, that fills most cells and has nothing weaker in the whole table."""
        level, count = counts.most_common(1)[0] if counts else (None, 0)
        if level is None or level in NOT_HEARD or count * 2 <= counts.total():
            return None
        if level == 0:
            return level
        if level > _STRONGEST_FILLER or count < _FEWEST_FILLERS or len(counts) == 1:
            return None
        self._blank = self._commonest_blank(sample, level)
        for texts in self._level_texts():
            values, _ = self._count(texts)
            if any(value is not None and WEAKEST_LEVEL < value < level for value in values):
                self._blank = ""
                return None
        return level

    def _level_texts(self) -> Iterator[set[str]]:
        """The texts in the level columns of the whole table, but for the blank, in batches."""
        done = 0
        for block in plain_blocks(self._table, list(self._levels.values()), self._blank, []):
            yield set(block.texts)
            done += len(block.row_ends)
        rows = self._table.rows(done)
        while texts := set(chain.from_iterable(self._pick(row) for _, row in islice(rows, 100))):
            yield texts

    def _commonest_blank(self, sample: list[Row], not_heard: float | None) -> str:
        """How the first rows most often spell not heard."""
        for text, _ in Counter(chain.from_iterable(map(self._pick, sample[:20]))).most_common(3):
            with suppress(ValueError):
                if self._cells.level(text, not_heard) is None and text.isprintable():
                    return text
        return ""


def _holds_levels(values: Counter[float | None], texts: int, not_heard: float | None) -> bool:
    """Whether a column is mostly levels and not-heard marks. An empty one may be heard further down."""
    marks, typical, strong, others = 0, 0, 0, texts
    for value, count in values.items():
        if value is None or value == 0:
            continue
        if value in NOT_HEARD or value == not_heard:
            marks += count
        elif WEAKEST_LEVEL < value <= _TYPICAL_LEVEL:
            typical += count
        elif _TYPICAL_LEVEL < value < STRONGEST_LEVEL:
            strong += count
        else:
            others += count
    only_zeros = values[0] > 0 and not marks + typical and not_heard != 0
    return marks + typical >= strong + others and not only_zeros


def _picker(indices: list[int]) -> Callable[[Row], Row]:
    if indices == list(range(indices[0], indices[-1] + 1)):
        return itemgetter(slice(indices[0], indices[-1] + 1))
    return itemgetter(*indices)
