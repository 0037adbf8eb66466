"""From what users have said to their shortlists, and to the features by which those are ranked."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph.models.base import State
from trustgraph.models.blend.ranking.candidates import Catalogue, Signal, agreements, first_allowed, shortlists
from trustgraph.models.blend.ranking.tables import surprises
from trustgraph.models.blend.signals.feedback import ImplicitFeedback, multiplied, scaled, thinned, unit_rows
from trustgraph.sparse.csr import CSR
from trustgraph.sparse.products import top_k_product

# Each signal's weight in the rough score. That score alone ranks where there is too little data to learn from.
MIX = {
    "similar": 1.0,
    "regression": 1.3,
    "trustees": 0.8,
    "followers": 0.8,
    "circle": 5.0,
    "alike": 0.7,
    "category": 0.05,
}
POPULARITY = 0.07
FAINT = 0.003  # features are linear in evidence below this, and logarithmic above
SHORTLIST = 64
MOST_ITEMS = 200  # of one person's, that are looked at
MOST_PEOPLE = 64  # of a user's trustees, and of their followers
NEIGHBOURS = 30
OPINION_DOUBT = 0.3  # opinions shorter than this count for less


class Shortlists(NamedTuple):
    items: Array  # [user, place], padded with -1
    sums: Array  # [user, signal, place], each times its weight in MIX
    tastes: Array  # [user, place]
    opinions: Array  # [user, place]
    liking: Array  # [user, place]
    traits: Array  # [user, trait]

    def take(self, rows: Array) -> Shortlists:
        return Shortlists(*(part[rows] for part in self))


class Evidence:
    """The fitted tables beside everyone's likes, ready for the kernels."""

    def __init__(self, likes: CSR, categories: CSR, state: State) -> None:
        self.categories, self.state = unit_rows(categories), state
        self._votes = _as_table(thinned(multiplied(likes, (likes.sizes() + 10) ** -0.5), MOST_ITEMS))
        self._tables = {
            name: _as_table(CSR.from_named(name, state))
            for name in ("similar", "raters", "regression", "circle", "category")
        }
        self._tastes, self._opinions = state["tastes"].astype(np.float32), state["opinions"].astype(np.float32)
        counts = state["counts"] + np.float32(0.1)
        self._popularity = POPULARITY * counts / np.sqrt(np.square(counts).sum())
        self._favourites = np.argsort(-counts * state["liking"], kind="stable").astype(np.int32)
        lengths = np.linalg.norm(self._tastes, axis=1)[state["places"][: len(counts)]]
        figures = self._popularity, lengths, np.log1p(counts), state["rater_activity"], state["rater_degree"]
        self._figures = np.stack(figures, axis=1)

    def catalogue(self, allowed: Array, barred: CSR, length: int) -> Catalogue:
        """With enough fillers for shortlists of this length."""
        fillers = first_allowed(self._favourites, allowed, length + int(barred.sizes().max(initial=0)))
        return Catalogue(allowed, fillers, self._popularity, self.state["liking"])

    def signals(self, said: ImplicitFeedback) -> dict[str, Signal]:
        """The signals in the order of MIX. Weights fall with the root of the number of clues."""
        influence, degrees, tables = self.state["influence"], self.state["degrees"], self._tables

        def people(rows: CSR, discount: float) -> CSR:
            weights = rows.values * influence[rows.indices]
            crowd = np.sqrt(np.maximum(rows.sums(weights), 1))[rows.row_indices()]
            return rows.with_values(weights * (degrees[rows.indices] + 5) ** -discount / crowd)

        items = unit_rows(said.likes)
        kinds = multiplied(self.categories.take(items.indices), items.values)
        alike = top_k_product(items, tables["raters"], np.full(items.n_rows(), NEIGHBOURS), len(influence))
        alike = alike.with_values(alike.values**2).where(alike.indices != said.users[alike.row_indices()])
        found = {
            "similar": (items, tables["similar"]),
            "regression": (items, tables["regression"]),
            "trustees": (people(said.trustees, 0.5), self._votes),
            "followers": (people(said.followers, 0.5), self._votes),
            "circle": (people(said.contacts(), 0.0), tables["circle"]),
            "alike": (alike, self._votes),
            "category": (kinds._replace(indptr=kinds.indptr[items.indptr]), tables["category"]),
        }
        return {
            name: Signal(clues.with_values(MIX[name] * clues.values), table) for name, (clues, table) in found.items()
        }

    def shortlists(self, said: ImplicitFeedback, barred: CSR, catalogue: Catalogue, length: int) -> Shortlists:
        state, heard = self.state, within_bounds(said)
        signals = self.signals(heard)
        items, sums = shortlists(tuple(signals.values()), barred, catalogue, length)

        def placed(clues: CSR) -> CSR:
            places = state["places"][clues.indices]
            return CSR(clues.indptr, places, clues.values * state["place_weights"][places])

        likes, contacts, wanted = heard.likes, signals["circle"].clues, state["places"][items]
        company = likes.merged(contacts._replace(indices=contacts.indices + self.categories.n_rows()))
        leniency, surprise = surprises(likes, state["liking"])
        traits = (
            np.log1p(said.likes.sizes()),
            np.log1p(said.trustees.sums(state["influence"][said.trustees.indices])),
            np.log1p(said.followers.sums(state["influence"][said.followers.indices])),
            likes.with_values(np.log1p(state["counts"][likes.indices])).means(),
            leniency,
        )
        return Shortlists(
            items,
            sums,
            agreements(placed(scaled(company, np.ones(company.n_rows()))), self._tastes, wanted, 1e-6),
            agreements(placed(likes.with_values(surprise)), self._opinions, wanted, OPINION_DOUBT),
            state["liking"][items],
            np.stack(traits, axis=1).astype(np.float32),
        )

    def features(self, lists: Shortlists) -> tuple[Array, Array]:
        """The logarithms of the rough scores as [user, place], and features as [user, feature, place]."""
        popularity, lengths, *figures = self._figures.take(lists.items, axis=0).transpose(2, 0, 1)
        rough = np.log(lists.liking * (popularity + np.maximum(lists.sums.sum(axis=1), 0)))
        columns = (
            1,
            rough,
            *_squashed(lists.sums / FAINT).transpose(1, 0, 2),
            _squashed(3 * lists.tastes),
            lists.tastes / (lengths + 1e-6),
            np.log(lengths + 0.1),
            _squashed(lists.opinions),
            4 * lists.liking,
            *figures,
            *lists.traits.T[:, :, None],
        )
        features = np.empty((len(rough), len(columns), rough.shape[1]), np.float32)
        for number, column in enumerate(columns):
            features[:, number] = column
        return np.where(lists.items >= 0, rough, -np.inf), features


def within_bounds(said: ImplicitFeedback) -> ImplicitFeedback:
    """As much of what was said as the signals look at."""
    return ImplicitFeedback(
        said.users,
        thinned(said.likes, MOST_ITEMS),
        thinned(said.trustees, MOST_PEOPLE),
        thinned(said.followers, MOST_PEOPLE),
    )


def _as_table(rows: CSR) -> CSR:
    """Copies, so that all tables have one type in a kernel, even where the state is read-only."""
    return CSR(rows.indptr.copy(), rows.indices.copy(), rows.values.astype(np.float32))


def _squashed(values: Array) -> Array:
    squashed: Array = np.copysign(np.log1p(np.abs(values)), values)
    return squashed
