"""A prediction taken apart. Every part is a term of the model's own sum."""

from collections import defaultdict
from itertools import chain

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution
from trustgraph.models.blend.rating.correction import Correction
from trustgraph.models.blend.rating.features import CLUE_SHRINKAGE, Features, PairFeatures
from trustgraph.models.blend.rating.neighbour_ratings import (
    AGREEING,
    ALIKE,
    MUCH_ALIKE,
    SAME_CATEGORY,
    SECOND_HAND,
    TRUSTEES,
)
from trustgraph.sparse.csr import CSR


def reasons(features: Features, network: Correction, query: UserHistories, item: int) -> list[Contribution]:
    """Parts that add up to the prediction for the first user in `asked`."""
    own, rows, items = features.standardised(query), np.zeros(1, np.int64), np.array([item], np.int32)
    _, case = next(features.cases(own, rows, items))
    verdicts = network.output(case.inputs())
    shares: list[dict[int, float]] = [defaultdict(float) for _ in CLUE_SHRINKAGE]
    rates, expected = (verdicts.gates / (case.totals.masses + CLUE_SHRINKAGE))[0], case.expected_values()[0]
    for channel, _, sources, weights, values in chain(*features.evidence.clues(own, rows, items)):
        amounts = rates[channel] * weights * (values - expected[channel])
        for source, amount in zip(sources[weights != 0].tolist(), amounts[weights != 0].tolist(), strict=True):
            shares[ALIKE if channel in (MUCH_ALIKE, AGREEING) else channel][source] += amount

    def owed_to(changed: PairFeatures) -> float:
        """How much of the network's own term would go, were the case changed so."""
        return float(verdicts.offsets[0] - network.output(changed.inputs()).offsets[0])

    def trusted(path: tuple[int, ...], amount: float) -> Contribution:
        return Contribution("trusted", amount, path, rating=_rating(features.interactions.ratings, path[-1], item))

    strangers = features.users.vectors[-1, 0], features.items.vectors[-1, 0]
    alone = case.company._replace(trustees=0 * case.company.trustees, trustee_tastes=0 * case.company.trustee_tastes)
    go_betweens = _go_betweens(*features.evidence.second_hops(own.trust.take(rows)), list(shares[SECOND_HAND]))
    uncategorised = case._replace(category_biases=np.zeros(1))
    parts = [
        Contribution("item_bias", case.item.biases[0] - strangers[1]),
        Contribution("user_bias", case.user.biases[0] - strangers[0]),
        Contribution("taste", case.tastes()[0]),
        *(trusted((person,), amount) for person, amount in shares[TRUSTEES].items()),
        *(trusted((go_betweens[person], person), amount) for person, amount in shares[SECOND_HAND].items()),
        Contribution("trusted_habits", owed_to(case._replace(company=alone))),
        *(
            Contribution("similar_item", amount, item=other, rating=_rating(query.ratings, 0, other))
            for other, amount in shares[ALIKE].items()
        ),
        Contribution("category", sum(shares[SAME_CATEGORY].values()) + owed_to(uncategorised)),
    ]
    average = sum(map(float, strangers))
    total = (case.estimates() + verdicts.corrections(case.pulls()))[0]
    parts.append(Contribution("model", total - average - sum(part.amount for part in parts)))
    mean, deviation = features.state["standard"]
    scaled = (part._replace(amount=float(deviation * part.amount)) for part in parts if part.amount)
    return [Contribution("average", float(mean + deviation * average)), *scaled]


def _go_betweens(first: CSR, second: CSR, people: list[int]) -> dict[int, int]:
    """For each of the people, the trustee on the heaviest path to them."""
    cells: Array = np.flatnonzero(np.isin(second.indices, people))
    cells = cells[np.argsort(second.values[cells], kind="stable")]
    return dict(zip(second.indices[cells].tolist(), first.indices[second.row_indices()[cells]].tolist(), strict=True))


def _rating(ratings: CSR, row: int, item: int) -> float:
    items, values = ratings.row(row)
    return float(values[np.searchsorted(items, item)])
