"""TrustWalker (Jamali and Ester 2009)."""

from trustgraph.models.walk.walker import Walker, WalkSettings
from trustgraph.sparse.csr import CSR


class TrustWalker(Walker[WalkSettings]):
    """Moves in proportion to stated trust, fails after six moves, and takes the plain mean of its walks."""

    defaults = WalkSettings()
    forced_stop = False
    weighted = False

    def move_weights(self, trust: CSR) -> CSR:
        return trust
