"""A small generated book club. Its members and books are made up; its structure is what real communities have."""

from itertools import product

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset

FIRST_NAMES = "ann bo cy dee eli fay gus hal ida jo kit lou max nia oz pia quin rae sam tia uma vic wes xia yan zoe"
GENRES = {
    "science fiction": "orbit signal engine nebula",
    "mystery": "alibi witness cipher verdict",
    "fantasy": "dragon crown spell tower",
    "travel": "river harbour desert island",
    "history": "empire treaty siege dynasty",
}
ADJECTIVES = "last silent broken golden hidden distant"
CIRCLE_SIZE = 26
HOME_PULL = 12.0  # how much likelier members are to read, and to trust, within their circle


def demo_community(seed: int = 0) -> Dataset:
    """Five circles. Each favours one genre, shares its own opinion of every book, and mostly trusts its own members."""
    rng = np.random.default_rng(seed)
    books = [(*words, genre) for genre, nouns in GENRES.items() for words in product(ADJECTIVES.split(), nouns.split())]
    items = pd.DataFrame(
        [(f"{adjective}-{noun}", f"The {adjective} {noun}".title(), genre) for adjective, noun, genre in books],
        columns=["item", "title", "category"],
    )
    genres = pd.factorize(items["category"])[0]
    users = [name + suffix for suffix in ("", "2", "3", "4", "5") for name in FIRST_NAMES.split()]
    circles = np.arange(len(users)) // CIRCLE_SIZE

    quality, fame = rng.normal(0, 0.4, len(items)), rng.lognormal(0, 0.6, len(items))
    opinions = rng.normal(0, 0.7, (len(GENRES), len(items)))
    renown = rng.lognormal(0, 0.8, len(users))
    ratings, trust = [], []
    for user, circle in enumerate(circles):
        pull = fame * np.where(genres == circle, HOME_PULL / 2, 1.0)
        read = rng.choice(len(items), rng.integers(2, 24), replace=False, p=pull / pull.sum())
        liking = 3.1 + rng.normal(0, 0.3) + quality[read] + opinions[circle, read] + 0.6 * (genres[read] == circle)
        stars = np.clip(np.round(liking + rng.normal(0, 0.4, len(read))), 1, 5)
        ratings += [(users[user], item, rating) for item, rating in zip(items["item"][read], stars, strict=True)]

        pull = renown * np.where(circles == circle, HOME_PULL * 4, 1.0) * (np.arange(len(users)) != user)
        friends = rng.choice(len(users), rng.integers(3, 9), replace=False, p=pull / pull.sum())
        trust += [(users[user], users[friend], 1.0 if circles[friend] == circle else 0.5) for friend in friends]
    return Dataset(
        ratings=pd.DataFrame(ratings, columns=["user", "item", "rating"]),
        trust=pd.DataFrame(trust, columns=["truster", "trustee", "value"]),
        items=items,
    )
