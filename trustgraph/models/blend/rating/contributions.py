"""Explaining a predicted rating. Every contribution is a term of the model's own sum."""

from collections import defaultdict

import numpy as np

from trustgraph.data.interactions import UserHistories
from trustgraph.models.base import Contribution
from trustgraph.models.blend.rating import neighbour_ratings as channels
from trustgraph.models.blend.rating.correction import Correction
from trustgraph.models.blend.rating.features import CHANNEL_SHRINKAGE, Features, PairFeatures
from trustgraph.sparse.csr import CSR


def reasons(features: Features, network: Correction, query: UserHistories, item: int) -> list[Contribution]:
    """Contributions that add up to the prediction for the query's first user."""
    own, rows, items = features.standardised(query), np.zeros(1, np.int64), np.array([item], np.int32)
    _, pair = next(features.pair_features(own, rows, items))
    output = network.output(pair.inputs())
    shares: list[dict[int, float]] = [defaultdict(float) for _ in CHANNEL_SHRINKAGE]
    rates, expected = (output.gates / (pair.totals.masses + CHANNEL_SHRINKAGE))[0], pair.expected_values()[0]
    for channel, _, sources, weights, values in features.neighbours.ratings(own, rows, items):
        share = shares[channels.COSINE if channel in (channels.COSINE_SQUARED, channels.COVARIANCE) else channel]
        amounts = rates[channel] * weights * (values - expected[channel])
        for source, amount in zip(sources[weights != 0].tolist(), amounts[weights != 0].tolist(), strict=True):
            share[source] += amount

    def ablated(changed: PairFeatures) -> float:
        """How much the MLP's offset falls when the features are changed so."""
        return float(output.offsets[0] - network.output(changed.inputs()).offsets[0])

    def trusted(path: tuple[int, ...], amount: float) -> Contribution:
        return Contribution("trusted", amount, path, rating=_rating(features.interactions.ratings, path[-1], item))

    unknown = features.users.vectors[-1, 0], features.items.vectors[-1, 0]
    alone = pair.social._replace(trustees=0 * pair.social.trustees, trustee_factors=0 * pair.social.trustee_factors)
    # For each user two hops away, the trustee on the heaviest path to them.
    first, second = features.neighbours.second_hops(own.trust.take(rows))
    cells = np.flatnonzero(np.isin(second.indices, list(shares[channels.TWO_HOP])))
    cells = cells[np.argsort(second.values[cells], kind="stable")]
    via = dict(zip(second.indices[cells].tolist(), first.indices[second.row_indices()[cells]].tolist(), strict=True))
    uncategorised = pair._replace(category_biases=np.zeros(1))
    terms = [
        Contribution("item_bias", pair.item.biases[0] - unknown[1]),
        Contribution("user_bias", pair.user.biases[0] - unknown[0]),
        Contribution("taste", pair.dots()[0]),
        *(trusted((user,), amount) for user, amount in shares[channels.TRUSTEES].items()),
        *(trusted((via[user], user), amount) for user, amount in shares[channels.TWO_HOP].items()),
        Contribution("trusted_habits", ablated(pair._replace(social=alone))),
        *(
            Contribution("similar_item", amount, item=other, rating=_rating(query.ratings, 0, other))
            for other, amount in shares[channels.COSINE].items()
        ),
        Contribution("category", sum(shares[channels.SAME_CATEGORY].values()) + ablated(uncategorised)),
    ]
    average = sum(map(float, unknown))
    total = (pair.estimates() + output.corrections(pair.residuals()))[0]
    terms.append(Contribution("model", total - average - sum(term.amount for term in terms)))
    mean, deviation = features.state["standard"]
    scaled = (term._replace(amount=float(deviation * term.amount)) for term in terms if term.amount)
    return [Contribution("average", float(mean + deviation * average)), *scaled]


def _rating(ratings: CSR, row: int, item: int) -> float:
    items, values = ratings.row(row)
    return float(values[np.searchsorted(items, item)])
