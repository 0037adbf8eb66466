"""Sizes past which a request is a mistake. All lie well above real use."""

from numbers import Integral

from trustgraph.errors import InputError

ID_CHARACTERS = 1_000  # Neo4j indexes strings of up to about 8 KB
COLUMNS = 2_000
UNPACKED_BYTES = 8_000_000_000
RATING_LEVELS = 20  # the CRBM bins a scale that has more
SAMPLES = 1_048_576
LIST_LENGTH = 100_000
IMPUTED_PER_USER = 1_000
SEED = 2**32 - 1


def check_count(name: str, value: object, most: int, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
