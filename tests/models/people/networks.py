"""Trust networks with something to learn, and lists by name."""

import numpy as np

from tests.communities import dataset
from trustgraph.models.people.ranker import PeopleRanker
from trustgraph.models.people.training import learn_people


def circles(users=400, size=20, seed=0):
    """Ratings and trust. People mostly trust their own circle, above all its first members, and share its films."""
    rng, trust, ratings = np.random.default_rng(seed), set(), {}
    for user in range(users):
        first = user - user % size
        for other in [*(first + size * rng.random(6) ** 2).astype(int), rng.integers(users)]:
            if other != user:
                trust |= {(user, other), (other, user)} if rng.random() < 0.3 else {(user, other)}
        for item in first + rng.integers(size, size=5):
            ratings[user, item] = 1 + item % 5
    return (
        [(f"u{user}", f"i{item}", stars) for (user, item), stars in ratings.items()],
        [(f"u{user}", f"u{other}", 1.0) for user, other in sorted(trust)],
    )


class Site:
    def __init__(self, ratings=(), trust=(), state=None):
        data = dataset(ratings, trust)
        self.interactions = data.interactions
        self.names = list(data.user_ids.names(np.arange(self.interactions.n_users - 1)))
        self.state = state or learn_people(self.interactions, 0)
        self.ranker = PeopleRanker(self.interactions, self.state)
        self.everyone = np.ones(self.interactions.n_users, bool)

    def query(self, *users):
        """A name that the site lacks is a newcomer's."""
        indices = [self.names.index(user) if user in self.names else len(self.names) for user in users]
        return self.interactions.histories(np.array(indices, np.int64))

    def listed(self, query, n=10):
        lists = self.ranker.rank(query, self.everyone, n)
        return [[self.names[other] for other in lists.row(row)[0]] for row in range(lists.n_rows())]

    def people(self, user, n=10):
        return self.listed(self.query(user), n)[0]
