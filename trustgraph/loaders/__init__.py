"""Descriptions of the public data sets, shipped as data of the package."""
