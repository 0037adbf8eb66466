"""Nearest-neighbour models, by correlation or by trust."""
