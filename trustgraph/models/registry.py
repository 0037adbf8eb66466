"""The models by name. Each is imported when it is first used."""

from __future__ import annotations

from importlib import import_module

from trustgraph.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from trustgraph.models.base import Algorithm

DEFAULT = "blend"
FALLBACK = "baseline"
MODELS = {
    "blend": "blend.algorithm.Blend",
    "baseline": "baseline.Baseline",
    "crbm": "crbm.Crbm",
    "crbm-prtw": "crbm_prtw.CrbmPrtw",
    "trustwalker": "trustwalker.TrustWalker",
    "tidaltrust": "tidaltrust.TidalTrust",
    "moletrust": "moletrust.MoleTrust",
    "trust-cf": "trust_cf.TrustCf",
    "trust-clusters": "trust_cf.TrustClusters",
    "pearson": "user_cf.Pearson",
    "pearson-clusters": "user_cf.PearsonClusters",
    "user-cf": "user_cf.UserCf",
    "item-cf": "item_cf.ItemCf",
}


def algorithm_named(name: str) -> type[Algorithm[Any]]:
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")
    module, _, attribute = MODELS[name].rpartition(".")
    algorithm: type[Algorithm[Any]] = getattr(import_module(f"trustgraph.models.{module}"), attribute)
    return algorithm
