"""What `evaluate` returns."""

import json
from hashlib import sha256
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
lazy from trustgraph.evaluation.report import write_report

DETAILS = ("views", "by_date", "comparisons", "trust_effect", "fake_accounts")
DIGESTED = ("ratings", "trust", "seen", "categories", "dismissed", "dates", "trust_dates", "released", "hidden")


class Evaluation(pd.DataFrame):
    """A DataFrame with a row for each model and swept setting. The other tables are its attributes.

    Each of those has a `label` column, which names a row of this one. A table that wasn't asked for is empty.
    """

    _metadata: ClassVar[list[str]] = [*DETAILS, "predictions", "record", "notes", "data"]

    views: pd.DataFrame  # label, view, pairs, and the rating measures
    by_date: pd.DataFrame  # of a rolling split: label, date, pairs, rmse, mae, lists, and the list measures
    comparisons: pd.DataFrame  # label, against, measure, on, count, difference, low, high, p, differing
    trust_effect: pd.DataFrame  # the same, against shuffled trust and no trust
    fake_accounts: pd.DataFrame  # label, attack, direction, ring, fooled, shift, in_top_10_before, in_top_10
    predictions: pd.DataFrame  # user, item, rating, a rolling split's date, and a column for each label
    record: dict[str, Any]  # what is needed to repeat it
    notes: list[str]
    data: Dataset

    @property
    def predicts_trust(self) -> bool:
        """Whether trust statements were hidden, and not ratings. `predictions` then has truster, trustee and value."""
        return "truster" in self.predictions

    def flat_record(self) -> dict[str, Any]:
        """The record for a table's cells, with its dates as `--dates` takes them."""
        return {name: ",".join(value) if isinstance(value, list) else value for name, value in self.record.items()}

    def as_objects(self) -> list[dict[str, Any]]:
        """For JSON: each row with the record, and with its own rows of the other tables."""
        tables = {name: getattr(self, name) for name in DETAILS}
        return [
            row
            | self.record
            | {name: _objects(table[table["label"] == row["label"]]) for name, table in tables.items()}
            | {"notes": self.notes}
            for row in _objects(self)
        ]

    def report(self, path: str | PathLike[str]) -> None:
        """Write the tables and plots as one self-contained HTML page, at `path`."""
        write_report(self, path)


def _objects(frame: pd.DataFrame) -> list[dict[str, Any]]:
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return [dict(zip(frame.columns, row, strict=True)) for row in rows]


def digest_of(data: Dataset) -> str:
    """A SHA-256 of all that a model can see. The order of the rows doesn't count."""
    interactions = data.interactions
    digest = sha256(json.dumps([data.user_ids.ids, data.item_ids.ids, data.category_ids.ids]).encode())
    for name in DIGESTED:
        table = getattr(interactions, name)
        for array in table if isinstance(table, tuple) else [table]:
            digest.update(np.nan_to_num(array.astype("<f8"), nan=np.inf).tobytes())  # NaN has many bit patterns
    return digest.hexdigest()
