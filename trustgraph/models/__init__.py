"""One algorithm a file, behind the interface in `base`."""
