"""What a model hands to the store, to be written beside the users' own data."""

from typing import NamedTuple

from trustgraph._util.arrays import Floats
from trustgraph.sparse.csr import CSR


class Annotations(NamedTuple):
    imputed: CSR
    similarities: Floats  # for each edge of `Interactions.trust`
    weights: Floats
    imputed_trust: CSR
    imputed_weights: Floats
