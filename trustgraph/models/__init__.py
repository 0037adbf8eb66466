"""The algorithms, behind the interface in `base`."""
