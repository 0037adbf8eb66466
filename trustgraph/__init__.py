"""A recommender for communities whose members rate things and say whom they trust."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow `trustgraph --help`
if TYPE_CHECKING:
    from trustgraph.data.dataset import Dataset as Dataset
    from trustgraph.errors import TrustgraphError as TrustgraphError
    from trustgraph.evaluation.evaluate import evaluate as evaluate
    from trustgraph.graph import Graph as Graph
    from trustgraph.graph import connect as connect
    from trustgraph.models.files import load_model as load_model
    from trustgraph.models.model import Model as Model
    from trustgraph.models.model import fit as fit
    from trustgraph.network import cluster as cluster
    from trustgraph.network import infer_trust as infer_trust

_HOMES = {
    "Dataset": "data.dataset",
    "Graph": "graph",
    "Model": "models.model",
    "TrustgraphError": "errors",
    "cluster": "network",
    "connect": "graph",
    "evaluate": "evaluation.evaluate",
    "fit": "models.model",
    "infer_trust": "network",
    "load_model": "models.files",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    """Import each name on first use, so that a command pays only for the libraries it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'trustgraph' has no attribute {name!r}")
    return getattr(import_module(f"trustgraph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
