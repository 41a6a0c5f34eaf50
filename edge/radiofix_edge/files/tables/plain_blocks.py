"""The fast way through a wide table: skip its not-heard cells without making a string of each.

This serves for as long as the rows are plain: no quotes, no comments, and all as wide as the header.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.files.tables.table import Table

_BLOCK_CHARACTERS = 1 << 17  # the arrays stay in the processor's cache
_BLOCK_ROWS = 1024
_NEWLINE = ord("\n")

Indices = NDArray[np.intp]


class Block(NamedTuple):
    columns: list[int]  # of each sparse cell that is not blank, row after row
    texts: list[str]  # of those cells
    row_ends: list[int]  # where each row's cells end in those two lists
    dense: list[str]  # every cell of the dense columns, row after row


def plain_blocks(table: Table, sparse: list[int], blank: str, dense: list[int]) -> Iterator[Block]:
    """The rows from the first on, a line each, stopping short of the first block that is not plain."""
    if table.lines is None or table.delimiter in f" {blank}":
        return
    width = len(table.header)
    is_sparse = np.zeros(width, bool)
    is_sparse[sparse] = True
    for text in _joined(table.lines()):
        if '"' in text or "#" in text or "\r" in text:
            return
        # Each cell starts after a separator, and padding lets every cell be compared with the blank.
        data = np.frombuffer(f"\n{text}{blank} ".encode(), np.uint8)
        size = len(data) - len(blank.encode()) - 1
        is_separator = (data == ord(table.delimiter)) | (data == _NEWLINE)
        separators = np.flatnonzero(is_separator[:size])
        rows = text.count("\n")
        if len(separators) != rows * width + 1 or (data[separators[::width]] != _NEWLINE).any():
            return
        blank_follows = is_separator[-size:].copy()
        for offset, byte in enumerate(blank.encode(), 1):
            blank_follows &= data[offset : offset + size] == byte
        kept = np.flatnonzero(~blank_follows[separators[:-1]].reshape(rows, width) & is_sparse)
        row_starts = np.arange(rows) * width
        yield Block(
            (kept % width).tolist(),
            _texts(data, separators, kept),
            np.searchsorted(kept, row_starts + width).tolist(),
            _texts(data, separators, (row_starts[:, None] + np.array(dense, np.intp)).ravel()),
        )


def _joined(lines: Iterator[str]) -> Iterator[str]:
    while True:
        batch, size = [], 0
        for line in islice(lines, _BLOCK_ROWS):
            batch.append(line)
            if (size := size + len(line)) > _BLOCK_CHARACTERS:
                break
        if not batch:
            return
        text = "".join(batch)
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        yield text if text.endswith("\n") else text + "\n"


def _texts(data: NDArray[np.uint8], separators: Indices, cells: Indices) -> list[str]:
    starts = separators[cells]
    lengths = separators[cells + 1] - starts
    offsets = lengths.cumsum() - lengths
    gathered: NDArray[np.uint8] = data[np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())]
    gathered[offsets] = _NEWLINE
    return gathered.tobytes().decode().split("\n")[1:]
