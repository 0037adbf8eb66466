"""A CSR matrix as a tuple of plain arrays, which kernels take as it is."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse import csr_array

from trustgraph._util.arrays import Array, Floats, Indices, Mask

STORED_KEYS = ("starts", "columns", "values")


class CSR(NamedTuple):
    """Compressed sparse rows. Row r holds `indices[indptr[r]:indptr[r + 1]]`, in rising order, and their values."""

    indptr: Indices  # int64
    indices: Indices  # int32
    values: Floats

    @classmethod
    def of(cls, rows: ArrayLike, columns: ArrayLike, values: ArrayLike, n_rows: int) -> CSR:
        """Gather cells given in any order. One value may stand for all."""
        rows, columns = np.asarray(rows, np.int64), np.asarray(columns, np.int32)
        order = np.argsort(rows << 32 | columns, kind="stable")
        values = np.broadcast_to(np.asarray(values, np.float64), rows.shape)
        return cls(indptr_of(np.bincount(rows, minlength=n_rows)), columns[order], values[order])

    @classmethod
    def empty(cls, n_rows: int) -> CSR:
        return cls(np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def identity(cls, n_rows: int) -> CSR:
        return cls(np.arange(n_rows + 1), np.arange(n_rows, dtype=np.int32), np.ones(n_rows))

    @classmethod
    def from_named(cls, name: str, arrays: dict[str, Array]) -> CSR:
        return cls(*(arrays[f"{name}/{key}"] for key in STORED_KEYS))

    def named(self, name: str) -> dict[str, Array]:
        """The three arrays, as entries of a model's state."""
        return {f"{name}/{key}": array for key, array in zip(STORED_KEYS, self, strict=True)}

    def n_rows(self) -> int:
        return len(self.indptr) - 1

    def sizes(self) -> Indices:
        return self.indptr[1:] - self.indptr[:-1]

    def row_indices(self) -> Indices:
        """The row of each cell."""
        return np.arange(self.n_rows(), dtype=np.int32).repeat(self.sizes())

    def row(self, index: int) -> tuple[Indices, Floats]:
        cells = slice(self.indptr[index], self.indptr[index + 1])
        return self.indices[cells], self.values[cells]

    def sums(self, values: Floats | None = None) -> Floats:
        """Each row's sum of its values, or of others given cell by cell."""
        weights = self.values if values is None else values
        return np.bincount(self.row_indices(), weights, self.n_rows()).astype(np.float64, copy=False)

    def means(self) -> Floats:
        """Each row's mean, and 0 for an empty row."""
        return np.asarray(self.sums() / np.maximum(self.sizes(), 1))

    def take(self, rows: Indices) -> CSR:
        """The given rows, in the given order."""
        if len(rows) == 1:  # a single query takes many single rows, and slices cost far less
            indices, values = self.row(rows[0])
            return CSR(np.array([0, len(indices)]), indices.copy(), values.copy())
        sizes = self.indptr[rows + 1] - self.indptr[rows]
        indptr = indptr_of(sizes)
        cells = np.arange(indptr[-1]) + np.repeat(self.indptr[rows] - indptr[:-1], sizes)
        return CSR(indptr, self.indices[cells], self.values[cells])

    def where(self, kept: Mask) -> CSR:
        """The same rows, with only the cells marked True."""
        return CSR(indptr_of(kept)[self.indptr], self.indices[kept], self.values[kept])

    def subsampled(self, most: int) -> CSR:
        """At most `most` evenly spread cells of each row, which bounds the work that one user can cause."""
        kept = self.evenly_spread(most)
        return self if kept.all() else self.where(kept)

    def evenly_spread(self, most: int) -> Mask:
        """Marks the cells that `subsampled` keeps."""
        sizes = self.sizes()
        if sizes.max(initial=0) <= most:
            return np.ones(len(self.indices), bool)
        rows = self.row_indices()
        return np.asarray((np.arange(len(rows)) - self.indptr[rows]) * most % sizes[rows] < most)

    def with_values(self, values: Floats) -> CSR:
        return CSR(self.indptr, self.indices, np.asarray(values, np.float64))

    def astype(self, dtype: type) -> CSR:
        return self._replace(values=self.values.astype(dtype, copy=False))

    def filled(self, row_values: Floats) -> CSR:
        """The same cells, each holding the value given for its row."""
        return self.with_values(np.repeat(row_values, self.sizes()))

    def scaled(self, factors: Floats) -> CSR:
        """Each row times its factor."""
        return self.with_values(self.values * np.repeat(factors, self.sizes()))

    def padded(self, n_rows: int) -> CSR:
        """With empty rows added, up to that many."""
        return self._replace(indptr=np.pad(self.indptr, (0, max(n_rows - self.n_rows(), 0)), "edge"))

    def with_rows(self, rows: Indices, others: CSR) -> CSR:
        """A copy in which the rows of `others` replace these."""
        sources = np.arange(self.n_rows())
        sources[rows] = self.n_rows() + np.arange(len(rows))
        return CSR.stacked([self, others]).take(sources)

    @classmethod
    def stacked(cls, parts: list[CSR]) -> CSR:
        """The rows of all the parts, one part after another."""
        sizes, indices, values = zip(*((part.sizes(), part.indices, part.values) for part in parts), strict=True)
        return cls(indptr_of(np.concatenate(sizes)), np.concatenate(indices), np.concatenate(values))

    def merged(self, other: CSR) -> CSR:
        """The cells of both, row by row. The two share no cell."""
        cells = [(part.row_indices(), part.indices, part.values) for part in (self, other)]
        rows, columns, values = map(np.concatenate, zip(*cells, strict=True))
        return CSR.of(rows, columns, values, self.n_rows())

    def transposed(self, n_columns: int) -> CSR:
        return CSR.of(self.indices, self.row_indices(), self.values, n_columns)

    def at(self, rows: Indices, columns: Indices, missing: float = np.nan) -> Floats:
        """The value at each (row, column)."""
        cells = np.append(self.row_indices().astype(np.int64) << 32 | self.indices, np.iinfo(np.int64).max)
        wanted = np.asarray(rows, np.int64) << 32 | columns
        places = np.searchsorted(cells, wanted)
        return np.where(cells[places] == wanted, np.append(self.values, missing)[places], missing)

    def holds(self, rows: Indices, columns: Indices) -> Mask:
        """Whether each (row, column) is a cell."""
        return ~np.isnan(self.at(rows, columns))

    def without(self, others: CSR) -> CSR:
        """The same rows, less the cells that `others` has too."""
        return self.where(~others.holds(self.row_indices(), self.indices)) if len(self.indices) else self

    def best(self, count: int, merits: Floats | None = None) -> CSR:
        """Each row's `count` highest values, highest first. Ties go to the higher merit, or else the lower column."""
        rows = self.row_indices()
        order = np.lexsort((self.indices if merits is None else -merits[self.indices], -self.values, rows))
        ranked = CSR(self.indptr, self.indices[order], self.values[order])
        return ranked.where(np.arange(len(order)) - self.indptr[rows] < count)

    def to_scipy(self, n_columns: int) -> csr_array[np.float64]:
        """It shares the values and the indices, which SciPy would widen to match a 64-bit `indptr`."""
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(self.n_rows(), n_columns))


def indptr_of(sizes: Indices) -> Indices:
    indptr = np.zeros(len(sizes) + 1, np.int64)  # `cumulative_sum` takes four times as long over a short array
    np.add.accumulate(sizes, dtype=np.int64, out=indptr[1:])
    return indptr
