"""Similarities, weights, walks, inference and clusters, as functions over arrays."""
