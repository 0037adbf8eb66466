"""Fitted models on disk: a folder with `model.json` and `arrays.npz`. Nothing is pickled."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.atomic import atomic_write
from trustgraph._util.npz import DAMAGE, map_npz, write_npz
from trustgraph._util.paths import private_folder
from trustgraph.data.interactions import Interactions
from trustgraph.data.vocabulary import PackedVocabulary
from trustgraph.errors import ModelError
from trustgraph.models.base import prefixed, unprefixed
from trustgraph.models.baseline import Baseline, BaselineSettings
from trustgraph.models.model import Model
from trustgraph.models.registry import algorithm_named
from trustgraph.models.scorer import PeopleWeights, Scorer
from trustgraph.models.settings import settings_of
from trustgraph.sparse.csr import CSR

FORMAT = 2
FILES = ("arrays.npz", "model.json")  # in the order of writing, so a folder that has the last has both
TABLES = ("ratings", "trust", "seen", "categories", "dismissed", "dates", "trust_dates")
VOCABULARIES = ("json/user_ids", "json/item_ids", "json/category_ids")


def save_model(model: Model, folder: str | PathLike[str]) -> None:
    algorithm, interactions = model.scorer.algorithm, model.scorer.interactions
    description = {"format": FORMAT, "model": model.name, "settings": asdict(algorithm.settings)}
    description |= {"seed": algorithm.seed, "scale": model.scorer.scale}
    arrays: dict[str, Any] = {"community/user_keys": interactions.user_keys, "users/verdicts": interactions.verdicts}
    arrays |= {"items/released": interactions.released, "items/hidden": interactions.hidden}
    tables = interactions.ratings, interactions.trust, interactions.seen, interactions.categories
    later = interactions.dismissed, interactions.dates, interactions.trust_dates
    for name, table in zip(TABLES, tables + later, strict=True):
        arrays |= table.named(name)
    arrays |= prefixed("state", algorithm.state) | prefixed("fallback", model.scorer.fallback.state)
    arrays |= prefixed("people", model.scorer.people_weights.state()) | prefixed("tables", algorithm.built_tables())
    # The archive's checksums cover the ids too, and its copy of the description ties the two files together.
    for name, ids in zip(VOCABULARIES, (model.user_ids, model.item_ids, model.category_ids), strict=True):
        arrays[name], arrays[f"{name}/starts"] = ids.packed()
    arrays["copy/description"] = _packed(description)
    folder = Path(folder).expanduser()
    try:
        private_folder(folder)
        with atomic_write(*(folder / name for name in FILES), private=True) as (arrays_file, description_file):
            write_npz(arrays_file, arrays)
            description_file.write(json.dumps(description, indent=2).encode())
    except OSError as error:
        raise ModelError(f"Can't save the model in {folder}: {error.strerror}.") from error


def load_model(folder: str | PathLike[str]) -> Model:
    """Open the model that `Model.save` wrote in `folder`. Its arrays are mapped, so processes share one copy."""
    folder = Path(folder).expanduser()
    return read_model(folder, str(folder))


def read_model(folder: Path, origin: str, note: Path | None = None) -> Model:
    """`origin` is where errors say that the files are from, and `note` is as for `map_npz`."""
    try:
        description = json.loads((folder / "model.json").read_bytes())
        if description["format"] > FORMAT:
            raise ModelError(
                f"The model in {origin} has format {description['format']}, and this release reads up to {FORMAT}. "
                "Upgrade trustgraph, or fit again."
            )
        arrays = map_npz(folder / "arrays.npz", note)
        if json.loads(arrays["copy/description"].tobytes()) != description:
            raise ValueError("its two files don't belong together")
        arrays = _from_format_1(arrays) if description["format"] == 1 else arrays
        name, seed = description["model"], description["seed"]
        ratings, trust, seen, categories, dismissed, dates, trust_dates = (CSR.from_named(t, arrays) for t in TABLES)
        keys, released, hidden = arrays["community/user_keys"], arrays["items/released"], arrays["items/hidden"]
        verdicts = arrays.get("users/verdicts", np.zeros(len(keys), np.int8))
        interactions = Interactions(
            ratings, trust, seen, categories, keys, dismissed, dates, trust_dates, released, hidden, verdicts
        )
        kind = algorithm_named(name)
        settings = settings_of(name, {**kind.earlier_settings, **description["settings"]})
        algorithm = kind(interactions, settings, seed, unprefixed("state", arrays))
        algorithm.tables = unprefixed("tables", arrays) or None
        fallback = Baseline(interactions, BaselineSettings(), seed, unprefixed("fallback", arrays))
        users, items, names = (PackedVocabulary(arrays[key], arrays.get(f"{key}/starts")) for key in VOCABULARIES)
        people = unprefixed("people", arrays)  # format 1 had none
        weights = PeopleWeights(None, people) if people else PeopleWeights(algorithm)
        return Model(name, users, items, names, Scorer(algorithm, fallback, tuple(description["scale"]), weights))
    except FileNotFoundError as error:
        raise ModelError(f"The model file {error.filename} is missing. Fit the model again.") from error
    except DAMAGE as error:
        raise ModelError(f"The model in {origin} is damaged ({error}). Fit it again.") from error


def _from_format_1(arrays: dict[str, Array]) -> dict[str, Array]:
    """Format 1 gave each item the number of one category, or -1. A name with `|` stays whole, as it was fitted.

    It had no dates, dismissals or hidden items.
    """
    numbers = arrays["community/categories"]
    items = np.flatnonzero(numbers >= 0)
    for table in ("dismissed", "dates", "trust_dates"):
        arrays |= CSR.empty(len(arrays["community/user_keys"])).named(table)
    arrays |= {"items/released": np.full(len(numbers), np.nan), "items/hidden": np.zeros(len(numbers), bool)}
    return arrays | CSR.of(items, numbers[items], 1.0, len(numbers)).named("categories")


def _packed(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)
