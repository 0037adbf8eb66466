"""The scales of ratings and trust, as a file shows them."""

from typing import Any, NamedTuple

import pandas as pd

from trustgraph.data.table import Faults

type Range = tuple[float, float]
FEW_RATINGS = 100
USUAL_SCALES = ((1.0, 5.0), (0.0, 1.0), (0.0, 5.0), (1.0, 10.0), (0.0, 10.0), (0.0, 100.0))


class Scales(NamedTuple):
    rating: Range | None = None  # the lowest and the highest rating allowed
    trust: float | None = None  # what a file's trust values are divided by


class Origin(NamedTuple):
    """Where the ratings or the trust of a Dataset came from."""

    frame: pd.DataFrame  # the Dataset's table. A Dataset that was given another has no use for this Origin
    name: str
    unit: str
    numbers: pd.Series[Any] | None  # as the file has them, indexed by line; None if it has no such column
    stated: bool = False  # whether the user stated the scale
    exported: bool = False
    may_be_unmatched: bool = False


def rating_scale_of(ratings: pd.Series[Any]) -> Range | None:
    """The range of the ratings. A few are no evidence of it, so they get the smallest usual scale that holds them."""
    if ratings.empty:
        return None
    low, high = float(ratings.min()), float(ratings.max())
    usual = USUAL_SCALES if len(ratings) < FEW_RATINGS or 0 <= low < high <= 1 else ()
    return next((scale for scale in usual if scale[0] <= low and high <= scale[1]), (low, high))


def spanning(*scales: Range | None) -> Range | None:
    ends = [end for scale in scales if scale for end in scale]
    return (float(min(ends)), float(max(ends))) if ends else None


def check_range(origin: Origin, what: str, scale: Range, whose: str, fix: str) -> None:
    if origin.numbers is not None:
        faults = Faults(origin.name, origin.unit)
        outside = origin.numbers[~origin.numbers.between(*scale)]
        faults.add(outside, lambda number: f"the {what} {number:.15g} is outside {whose}, {scale[0]:g} to {scale[1]:g}")
        faults.refuse(fix)
