"""A recommender for communities whose members rate things and say whom they trust."""

lazy from trustgraph.data.dataset import Dataset
lazy from trustgraph.errors import TrustgraphError
lazy from trustgraph.evaluation.evaluate import evaluate
lazy from trustgraph.models.model import Model, fit
lazy from trustgraph.models.serialization import load_model
lazy from trustgraph.network import cluster, infer_trust
lazy from trustgraph.service.graph import Graph, connect

__all__ = ["Dataset", "Graph", "Model", "TrustgraphError"]
__all__ += ["cluster", "connect", "evaluate", "fit", "infer_trust", "load_model"]
