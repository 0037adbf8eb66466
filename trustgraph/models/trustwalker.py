"""TrustWalker (Jamali and Ester 2009)."""

from trustgraph.data.rows import Rows
from trustgraph.models.walker import Walker, WalkSettings


class TrustWalker(Walker[WalkSettings]):
    """Moves in proportion to stated trust, fails after six moves, and takes the plain mean of its walks."""

    defaults = WalkSettings()
    forced_stop = False
    weighted = False

    def move_weights(self, trust: Rows) -> Rows:
        return trust
