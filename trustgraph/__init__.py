"""A recommender for communities whose members rate things and say whom they trust."""

lazy from trustgraph.data.dataset import Dataset as Dataset
lazy from trustgraph.errors import TrustgraphError as TrustgraphError
lazy from trustgraph.evaluation.evaluate import evaluate as evaluate
lazy from trustgraph.models.model import Model as Model
lazy from trustgraph.models.model import fit as fit
lazy from trustgraph.models.serialization import load_model as load_model
lazy from trustgraph.network import cluster as cluster
lazy from trustgraph.network import infer_trust as infer_trust
lazy from trustgraph.service.graph import Graph as Graph
lazy from trustgraph.service.graph import connect as connect
