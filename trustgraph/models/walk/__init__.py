"""Random walks over trust."""
