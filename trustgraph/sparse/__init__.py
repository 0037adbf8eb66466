"""Sparse matrices: CSR, top-k products, joins and SVD."""
