"""Putting a Dataset on the scales that a graph recorded earlier."""

from dataclasses import replace

from trustgraph.data.dataset import Dataset
from trustgraph.data.scales import Origin, Range, Scales, check_range, rating_scale_of, spanning
from trustgraph.errors import InputError


def scale_notes(data: Dataset) -> list[str]:
    notes = []
    if len(data.ratings) and data.scales.rating:
        notes.append("The rating scale is {:g} to {:g}.".format(*data.scales.rating))
    trust = data.origin("trust")
    if len(data.trust) and trust.numbers is not None and not trust.exported and data.scales.trust not in (None, 1):
        notes.append(f"The trust scale is {data.scales.trust:g}: trust values were divided by it.")
    return notes


def on_scales(data: Dataset, rating: Range | None = None, trust: float | None = None) -> Dataset:
    """The data for a graph that recorded these scales earlier. The result's `scales` are those to record now."""
    rating = _rating_scale(data, spanning(rating))
    origin, divisor = _rescaled_trust(data, trust)
    origins = {**data.origins, "trust": origin}
    scaled = replace(data, trust=origin.frame, scales=Scales(rating, divisor), origins=origins)
    outdated = scale_notes(data)
    return replace(scaled, notes=[note for note in data.notes if note not in outdated] + scale_notes(scaled))


def _rating_scale(data: Dataset, recorded: Range | None) -> Range | None:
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


def _rescaled_trust(data: Dataset, recorded: float | None) -> tuple[Origin, float | None]:
    origin = data.origin("trust")
    if origin.stated or recorded is None:
        return origin, data.scales.trust
    if origin.exported or origin.numbers is None:
        return origin, recorded
    fix = "State this file's value of full trust with --trust-scale, or start afresh with --replace."
    check_range(origin, "trust value", (-recorded, recorded), "the graph's scale", fix)
    return origin._replace(frame=data.trust.assign(value=origin.numbers.to_numpy() / recorded)), recorded
