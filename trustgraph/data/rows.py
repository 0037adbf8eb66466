"""Sparse rows as a tuple of plain arrays, which kernels take as it is."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csr_array

type Array = NDArray[Any]


class Rows(NamedTuple):
    """Compressed sparse rows. Row r holds `columns[starts[r]:starts[r + 1]]`, in rising order, and their values."""

    starts: Array  # int64
    columns: Array  # int32
    values: Array  # float64

    @classmethod
    def of(cls, rows: ArrayLike, columns: ArrayLike, values: ArrayLike, height: int) -> Rows:
        """Gather cells given in any order. One value may stand for all."""
        rows, columns = np.asarray(rows, np.int64), np.asarray(columns, np.int32)
        order = np.argsort(rows << 32 | columns, kind="stable")
        values = np.broadcast_to(np.asarray(values, np.float64), rows.shape)
        return cls(starts_of(np.bincount(rows, minlength=height)), columns[order], values[order])

    @classmethod
    def empty(cls, height: int) -> Rows:
        return cls(np.zeros(height + 1, np.int64), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def from_named(cls, name: str, arrays: dict[str, Array]) -> Rows:
        return cls(*(arrays[f"{name}/{field}"] for field in cls._fields))

    def named(self, name: str) -> dict[str, Array]:
        """The three arrays, as entries of a model's state."""
        return {f"{name}/{field}": array for field, array in self._asdict().items()}

    def height(self) -> int:
        return len(self.starts) - 1

    def sizes(self) -> Array:
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> Array:
        """The row of each cell."""
        return np.repeat(np.arange(self.height(), dtype=np.int32), self.sizes())

    def row(self, number: int) -> tuple[Array, Array]:
        cells = slice(self.starts[number], self.starts[number + 1])
        return self.columns[cells], self.values[cells]

    def sums(self, values: Array | None = None) -> Array:
        """Each row's sum of its values, or of others given cell by cell."""
        weights = self.values if values is None else values
        return np.bincount(self.owners(), weights, self.height()).astype(np.float64, copy=False)

    def means(self) -> Array:
        """Each row's mean, and 0 for an empty row."""
        means: Array = self.sums() / np.maximum(self.sizes(), 1)
        return means

    def take(self, numbers: Array) -> Rows:
        """The given rows, in the given order."""
        if len(numbers) == 1:  # a single question takes many single rows, and slices cost far less
            columns, values = self.row(numbers[0])
            return Rows(np.array([0, len(columns)]), columns.copy(), values.copy())
        sizes = self.starts[numbers + 1] - self.starts[numbers]
        starts = starts_of(sizes)
        cells = np.arange(starts[-1]) + np.repeat(self.starts[numbers] - starts[:-1], sizes)
        return Rows(starts, self.columns[cells], self.values[cells])

    def where(self, kept: Array) -> Rows:
        """The same rows, with only the cells marked True."""
        return Rows(starts_of(kept)[self.starts], self.columns[kept], self.values[kept])

    def with_values(self, values: Array) -> Rows:
        return Rows(self.starts, self.columns, np.asarray(values, np.float64))

    def with_rows(self, numbers: Array, others: Rows) -> Rows:
        """A copy in which the rows of `others` replace those at `numbers`."""
        sources = np.arange(self.height())
        sources[numbers] = self.height() + np.arange(len(numbers))
        return Rows.stacked([self, others]).take(sources)

    @classmethod
    def stacked(cls, parts: list[Rows]) -> Rows:
        """The rows of all the parts, one part after another."""
        return cls(
            starts_of(np.concatenate([part.sizes() for part in parts])),
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def merged(self, other: Rows) -> Rows:
        """The cells of both, row by row. The two share no cell."""
        cells = [(part.owners(), part.columns, part.values) for part in (self, other)]
        rows, columns, values = map(np.concatenate, zip(*cells, strict=True))
        return Rows.of(rows, columns, values, self.height())

    def transposed(self, width: int) -> Rows:
        return Rows.of(self.columns, self.owners(), self.values, width)

    def at(self, rows: Array, columns: Array, missing: float = np.nan) -> Array:
        """The value at each (row, column)."""
        cells = np.append(self.owners().astype(np.int64) << 32 | self.columns, np.iinfo(np.int64).max)
        wanted = np.asarray(rows, np.int64) << 32 | columns
        places = np.searchsorted(cells, wanted)
        return np.where(cells[places] == wanted, np.append(self.values, missing)[places], missing)

    def holds(self, rows: Array, columns: Array) -> Array:
        """Whether each (row, column) is a cell."""
        return ~np.isnan(self.at(rows, columns))

    def without(self, others: Rows) -> Rows:
        """The same rows, less the cells that `others` has too."""
        return self.where(~others.holds(self.owners(), self.columns)) if len(self.columns) else self

    def best(self, count: int, merits: Array | None = None) -> Rows:
        """Each row's `count` highest values, highest first rather than by column.

        Ties go to the column with the higher merit, or without merits to the lower column.
        """
        owners = self.owners()
        order = np.lexsort((self.columns if merits is None else -merits[self.columns], -self.values, owners))
        ranked = Rows(self.starts, self.columns[order], self.values[order])
        return ranked.where(np.arange(len(order)) - self.starts[owners] < count)

    def matrix(self, width: int) -> csr_array[np.float64]:
        return csr_array((self.values, self.columns, self.starts), shape=(self.height(), width))


def starts_of(sizes: Array) -> Array:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
