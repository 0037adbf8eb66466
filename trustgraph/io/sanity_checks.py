"""Files that parse, but were not what the user meant."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.scales import Origin, check_range
from trustgraph.data.table import Kind, counted, quoted
from trustgraph.data.values import LARGEST_USUAL, numeric
from trustgraph.errors import InputError

ENOUGH_EDGES = 20  # fewer say too little to refuse a file


def check_not_ids(origin: Origin, kind: Kind, scale_flag: str, as_seen: str = "") -> None:
    fix = f"For an id or a time, give each column's role with {kind.flag}. Or state the scale with {scale_flag}."
    if as_seen and origin.numbers is not None and ((origin.numbers % 1 == 0) & (origin.numbers >= 0)).all():
        fix = f"Counts, such as plays, aren't ratings: give the file as --seen, with {as_seen}. {fix}"
    check_range(origin, str(kind.number), (-LARGEST_USUAL, LARGEST_USUAL), "every usual scale", fix)
    if origin.numbers is not None and (origin.numbers.abs() <= 10).mean() >= 0.99:  # 45 for 4.5, or 99 for "none"
        fix = f"Mend the rows, or state the scale with {scale_flag}."
        check_range(origin, str(kind.number), (-10, 10), "the range of nearly all the others", fix)


def check_column_order(origin: Origin, kind: Kind) -> None:
    """With no header, refuse a file in which an id column looks more like the number than the third does."""
    if origin.numbers is None or (origin.numbers % 1 != 0).any():
        return
    for place, role in enumerate(kind.ids, 1):
        levels = numeric(origin.frame[role].drop_duplicates().head(1_000))
        few = len(levels) <= 10 and origin.numbers.nunique() > 20
        if (levels.abs() <= 10).all() and (few or (levels % 1 != 0).any()):
            raise InputError(
                f"{origin.name} has no header, and its column {place} looks more like the {kind.number} than column 3 "
                f"does. Give the roles in the file's order, such as {kind.flag} {','.join(kind.roles[:3])}."
            )


def check_not_swapped(data: Dataset) -> None:
    """Refuse headerless ratings that look like trust: what they rate is people."""
    ratings, trust = data.ratings, data.trust
    people = pd.concat([ratings["user"], trust["truster"]]).drop_duplicates()
    crossed = len(trust) and not _among(trust["trustee"], people).any() and _among(ratings["item"], people).mean() > 0.5
    if crossed or _is_mutual(ratings["user"], ratings["item"]):
        raise InputError(
            f"{data.origin('ratings').name} was given as ratings, but looks like trust: its users rate each other. "
            "Are the files swapped? If not, say --ratings-columns user,item,rating."
        )


def _is_mutual(first: pd.Series[Any], second: pd.Series[Any]) -> bool:
    """Whether a → b comes with b → a far more often than it does once the second column is shuffled."""
    numbers, ids = pd.factorize(pd.concat([first, second]))
    sources, targets = np.split(numbers, 2)

    def returned(targets: Any) -> int:
        backward = pd.Series(targets * len(ids) + sources)[sources != targets]
        return int(backward.head(20_000).isin(sources * len(ids) + targets).sum())

    found, by_chance = returned(targets), returned(np.random.default_rng(0).permutation(targets))
    return found > 3 * by_chance + max(ENOUGH_EDGES, min(len(sources), 20_000) / 20)


def unmatched_trust(data: Dataset, other_users: Iterable[str] = ()) -> str | None:
    """A sentence, if there are users besides those of the trust edges and the two have no id in common."""
    origin, trust = data.origin("trust"), data.trust
    if trust.empty or origin.exported or origin.may_be_unmatched:
        return None
    ends = pd.concat([trust["truster"], trust["trustee"]])
    users = pd.concat([data.ratings["user"], data.seen["user"], data.dismissed["user"]])
    sample = ends.iloc[:: len(ends) // 1_000 + 1]  # which nearly always settles it
    if users.isin(sample).any() or _among(ends, users).any():
        return None
    users = pd.concat([users, pd.Series(list(other_users), dtype="str")])
    if users.empty or _among(ends, users).any():
        return None
    return (
        f"No id in {origin.name} belongs to anyone who has rated: it has ids like {quoted(ends.iloc[0])}, "
        f"and the ratings have ids like {quoted(users.iloc[0])}."
    )


def check_ids_match(data: Dataset, other_users: Iterable[str] = ()) -> None:
    """Refuse trust that shares no id with the data's raters or the other users, which are read only if needed."""
    newcomers = data.ratings.empty and len(data.trust) < ENOUGH_EDGES
    if not newcomers and (mismatch := unmatched_trust(data, other_users)):
        raise InputError(f"{mismatch} Use the same ids in both, or say --allow-unmatched.")


def unmatched_items(data: Dataset, described: pd.Series[Any], name: str) -> list[str]:
    """A note, if no item of the items file was rated or seen, or if some ids differ only in their leading zeros."""
    used = pd.concat([data.ratings["item"], data.seen["item"]]).drop_duplicates()
    bare, unused = used[~_among(used, described)], described[~_among(described, used)]
    zeros = _among(unused.str.lstrip("0"), bare.str.lstrip("0")).sum()
    note = f"No rated or seen item matches {len(unused):,} of the {counted(len(described), 'id')} in {name}"
    cause = f": {zeros:,} would but for leading zeros, which spreadsheets drop" if zeros else ""
    return [f"{note}{cause}."] if zeros or (len(used) and 0 < len(unused) == len(described)) else []


def _among(ids: pd.Series[Any], others: pd.Series[Any]) -> Any:
    """For each distinct id, whether it is one of the others."""
    return pd.Index(others.unique()).get_indexer(pd.Index(ids.unique())) >= 0
