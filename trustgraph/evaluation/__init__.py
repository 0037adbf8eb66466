"""Splits, measures, significance and the report."""
