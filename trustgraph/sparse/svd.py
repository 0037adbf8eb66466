"""Randomised truncated SVD (Halko, Martinsson and Tropp 2011)."""

from typing import Any

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array

from trustgraph._util.arrays import Floats


def randomised_svd(
    matrix: csr_array[Any], rank: int, rng: np.random.Generator, iterations: int, oversamples: int = 0
) -> tuple[Floats, Floats]:
    """The leading right singular vectors, as columns, and their singular values, in the matrix's own precision."""
    size = matrix.shape[1]
    basis = rng.standard_normal((size, min(rank + oversamples, size)), matrix.dtype)
    for _ in range(iterations - 1):
        basis = matrix.T @ (matrix @ basis)
        gram = (basis.T @ basis).astype(np.float64)  # Cholesky keeps the columns apart in a fraction of QR's time
        gram += np.eye(len(gram)) * 1e-6 * gram.trace().clip(1e-20)
        basis = basis @ np.linalg.inv(np.linalg.cholesky(gram, upper=True)).astype(matrix.dtype)
    basis = qr(matrix.T @ (matrix @ basis), mode="economic")[0]
    image = matrix @ basis
    squares, rotation = np.linalg.eigh(image.T @ image)
    return basis @ rotation[:, ::-1][:, :rank], np.sqrt(np.maximum(squares[::-1][:rank], 0))
