"""The scales of ratings and trust: as a file shows them, and as a graph recorded them earlier."""

from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from trustgraph.data.table import Faults
from trustgraph.errors import InputError
lazy from trustgraph.data.dataset import Dataset

Range = tuple[float, float]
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


def scale_notes(data: Dataset) -> list[str]:
    notes = []
    if len(data.ratings) and data.scales.rating:
        notes.append("The rating scale is {:g} to {:g}.".format(*data.scales.rating))
    trust = data.origin("trust")
    if len(data.trust) and trust.numbers is not None and not trust.exported and data.scales.trust not in (None, 1):
        notes.append(f"The trust scale is {data.scales.trust:g}: trust values were divided by it.")
    return notes


def on_scales(data: Dataset, recorded: Scales) -> Dataset:
    rating = _fitted_rating_scale(data, spanning(recorded.rating))
    trust, divisor = _fitted_trust(data, recorded.trust)
    fitted = replace(data, trust=trust.frame, scales=Scales(rating, divisor), origins={**data.origins, "trust": trust})
    outdated = scale_notes(data)
    return replace(fitted, notes=[note for note in data.notes if note not in outdated] + scale_notes(fitted))


def _fitted_rating_scale(data: Dataset, recorded: Range | None) -> Range | None:
    origin, ratings = data.origin("ratings"), data.ratings["rating"]
    if recorded is None or origin.stated:
        own = data.scales.rating or rating_scale_of(ratings)
        return spanning(recorded, own, (ratings.min(), ratings.max()) if len(ratings) else None)
    if origin.numbers is None and len(ratings) and recorded[1] != 1:
        raise InputError(
            f"{origin.name} has no ratings in it, and the graph's run from {recorded[0]:g} to {recorded[1]:g}. "
            "Load it with --seen, so that its rows don't count as ratings of 1."
        )
    fix = "If that is right, widen the scale with --rating-scale LOW HIGH, or start afresh with --replace."
    check_range(origin, "rating", recorded, "the graph's scale", fix)
    return recorded


def _fitted_trust(data: Dataset, recorded: float | None) -> tuple[Origin, float | None]:
    origin = data.origin("trust")
    if origin.stated or recorded is None:
        return origin, data.scales.trust
    if origin.exported or origin.numbers is None:
        return origin, recorded
    fix = "State this file's value of full trust with --trust-scale, or start afresh with --replace."
    check_range(origin, "trust value", (-recorded, recorded), "the graph's scale", fix)
    return origin._replace(frame=data.trust.assign(value=origin.numbers.to_numpy() / recorded)), recorded
