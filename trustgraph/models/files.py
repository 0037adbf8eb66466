"""Fitted models on disk: a folder with `model.json` and `arrays.npz`. Nothing is pickled."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from trustgraph.data.community import Community
from trustgraph.data.rows import Array, Rows
from trustgraph.data.vocabulary import Vocabulary
from trustgraph.drafts import drafted
from trustgraph.errors import ModelError
from trustgraph.home import private_folder
from trustgraph.models.baseline import Baseline, BaselineSettings
from trustgraph.models.model import Model
from trustgraph.models.registry import algorithm_named
from trustgraph.models.scorer import Scorer
from trustgraph.models.settings import settings_of

FORMAT = 2
SPARSE = ("ratings", "trust", "seen", "categories")
VOCABULARIES = ("user_ids", "item_ids", "category_ids")


def save_model(model: Model, folder: str | PathLike[str]) -> None:
    algorithm, community = model.scorer.algorithm, model.scorer.community
    description = {
        "format": FORMAT,
        "model": model.name,
        "settings": asdict(algorithm.settings),
        "seed": algorithm.seed,
        "scale": model.scorer.scale,
    }
    groups: dict[str, Mapping[str, Array]] = {name: getattr(community, name)._asdict() for name in SPARSE}
    groups["community"] = {"user_keys": community.user_keys}
    groups["state"], groups["fallback"] = algorithm.state, model.scorer.fallback.state
    # The archive's checksums cover the ids too, and its copy of the description ties the two files together.
    groups["json"] = {name: _packed(getattr(model, name).ids) for name in VOCABULARIES}
    groups["copy"] = {"description": _packed(description)}
    arrays: dict[str, Any] = {f"{name}/{key}": array for name, group in groups.items() for key, array in group.items()}
    folder = Path(folder).expanduser()
    try:
        private_folder(folder)
        with drafted(folder / "arrays.npz", folder / "model.json", private=True) as (arrays_file, description_file):
            np.savez(arrays_file, allow_pickle=False, **arrays)
            description_file.write(json.dumps(description, indent=2).encode())
    except OSError as error:
        raise ModelError(f"Can't save the model in {folder}: {error.strerror}.") from error


def load_model(folder: str | PathLike[str]) -> Model:
    """Open a model written by `Model.save`."""
    folder = Path(folder).expanduser()
    try:
        description = json.loads((folder / "model.json").read_bytes())
        if description["format"] > FORMAT:
            raise ModelError(
                f"The model in {folder} has format {description['format']}, and this release reads up to {FORMAT}. "
                "Upgrade trustgraph, or fit again."
            )
        with (folder / "arrays.npz").open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        if json.loads(arrays["copy/description"].tobytes()) != description:
            raise ValueError("its two files don't belong together")
        return _assembled(description, _from_format_1(arrays) if description["format"] == 1 else arrays)
    except FileNotFoundError as error:
        raise ModelError(f"The model file {error.filename} is missing. Fit the model again.") from error
    except (BadZipFile, EOFError, KeyError, NotImplementedError, OSError, TypeError, ValueError) as error:
        raise ModelError(f"The model in {folder} is damaged ({error}). Fit it again.") from error


def _from_format_1(arrays: dict[str, Array]) -> dict[str, Array]:
    """Format 1 gave each item the number of one category, or -1. A name with `|` stays whole, as it was fitted."""
    numbers = arrays["community/categories"]
    items = np.flatnonzero(numbers >= 0)
    return arrays | Rows.of(items, numbers[items], 1.0, len(numbers)).named("categories")


def _assembled(description: dict[str, Any], arrays: dict[str, Array]) -> Model:
    def group(name: str) -> dict[str, Array]:
        return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{name}/")}

    name, seed = description["model"], description["seed"]
    community = Community(**{table: Rows(**group(table)) for table in SPARSE}, user_keys=arrays["community/user_keys"])
    algorithm = algorithm_named(name)(community, settings_of(name, description["settings"]), seed, group("state"))
    fallback = Baseline(community, BaselineSettings(), seed, group("fallback"))
    users, items, categories = (Vocabulary(json.loads(group("json")[ids].tobytes())) for ids in VOCABULARIES)
    return Model(name, users, items, categories, Scorer(algorithm, fallback, tuple(description["scale"])))


def _packed(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)
