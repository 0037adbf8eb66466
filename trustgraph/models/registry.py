"""The models by name. Each is imported when it is first used."""

from pkgutil import resolve_name
lazy from typing import Any

from trustgraph.errors import InputError
lazy from trustgraph.models.base import Algorithm

DEFAULT = "blend"
FALLBACK = "baseline"
MODELS = frozendict({
    "blend": "blend.algorithm.Blend",
    "baseline": "baseline.Baseline",
    "popular": "popularity.Popular",
    "trending": "popularity.Trending",
    "crbm": "crbm.Crbm",
    "crbm-prtw": "walk.crbm_prtw.CrbmPrtw",
    "trustwalker": "walk.walker.TrustWalker",
    "tidaltrust": "knn.propagated.TidalTrust",
    "moletrust": "knn.propagated.MoleTrust",
    "trust-cf": "knn.trust_cf.TrustCf",
    "trust-clusters": "knn.clustered.TrustClusters",
    "pearson": "knn.correlation.Pearson",
    "pearson-clusters": "knn.clustered.PearsonClusters",
    "user-cf": "knn.correlation.UserCf",
    "item-cf": "knn.correlation.ItemCf",
})  # fmt: skip


def algorithm_named(name: str) -> type[Algorithm[Any]]:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")
    algorithm: type[Algorithm[Any]] = resolve_name(f"trustgraph.models.{MODELS[name]}")
    return algorithm
