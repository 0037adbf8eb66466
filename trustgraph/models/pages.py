"""Which part of a user's order a list shows."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from trustgraph._util import limits
from trustgraph.data.interactions import Interactions
from trustgraph.errors import InputError
from trustgraph.sparse.csr import CSR
lazy from trustgraph.models.diversity import BLOCK, diversified


@dataclass(frozen=True)
class Page:
    n: int
    offset: int = 0
    diversity: float = 0.0

    def __post_init__(self) -> None:
        limits.check_count("n", self.n, limits.LIST_LENGTH)
        limits.check_count("offset", self.offset, limits.LIST_LENGTH, least=0)
        if isinstance(self.diversity, bool) or not isinstance(self.diversity, Real) or not 0 <= self.diversity <= 1:
            raise InputError(f"diversity must be a number from 0 to 1, not {self.diversity!r}.")

    @property
    def end(self) -> int:
        return int(self.offset) + int(self.n)

    @property
    def depth(self) -> int:
        """How much of the order by score decides the page."""
        return -(-self.end // BLOCK) * BLOCK if self.diversity else self.end

    def of(self, lists: CSR, interactions: Interactions) -> CSR:
        """This page, from lists of its `depth`."""
        if self.diversity:
            lists = diversified(lists, interactions, float(self.diversity), self.end)
        places = np.arange(len(lists.indices)) - lists.indptr[lists.row_indices()]
        return lists.where((places >= self.offset) & (places < self.end))
