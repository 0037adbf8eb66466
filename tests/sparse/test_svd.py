import numpy as np
import pytest
from scipy.sparse import csr_array

from trustgraph.sparse.svd import randomised_svd


@pytest.mark.parametrize("rank", [3, 12, 40])
def test_it_finds_the_leading_singular_vectors(rank):
    rng = np.random.default_rng(rank)
    dense = rng.standard_normal((50, 3)) @ rng.standard_normal((3, 20)) + 0.05 * rng.standard_normal((50, 20))
    vectors, singular = randomised_svd(csr_array(dense), rank, rng, iterations=4)
    _, exact, exact_vectors = np.linalg.svd(dense)
    assert vectors.shape == (20, min(rank, 20))
    assert np.allclose(singular[:3], exact[:3])
    assert np.allclose(np.abs(exact_vectors[:3] @ vectors[:, :3]), np.eye(3), atol=1e-6)
