"""Plumbing that every layer may use: progress, atomic writes, paths, compilation, threads and Dask."""
