"""Every model's answers on one fixed community, so that a change of structure can't change behaviour unnoticed.

After an intended change, record them again with `python -m tests.models.test_pinned_answers`.
"""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
from trustgraph.data.demo import demo_community
from trustgraph.models.registry import MODELS

PINNED = Path(__file__).with_name("pinned_answers.json")
USERS = ["ann", "bo2", "kit3", "zoe5", "nobody"]
VARIANTS = {"fill_trust": {"fill_trust": True}, "narrow": {"reading": "narrow"}, "improved": {"improved": True}}
CASES = {name: (name, {}) for name in MODELS}
CASES |= {f"crbm-prtw {name}": ("crbm-prtw", settings) for name, settings in VARIANTS.items()}
TRAINED = ("blend", "crbm")  # gradient descent amplifies the rounding that differs between processors


def community():
    """The demo, with views, distrust and a second category added."""
    data = demo_community()
    ratings, trust, items = data.ratings, data.trust, data.items
    return replace(
        data,
        ratings=ratings[ratings.index % 11 > 0],
        seen=ratings.loc[ratings.index % 11 == 0, ["user", "item"]],
        trust=trust.assign(value=trust["value"].where(trust.index % 23 > 0, -1.0)),
        items=items.assign(category=items["category"].where(items.index % 7 > 0, items["category"] + "|classic")),
    )


def answers(data, name, settings):
    model = tg.fit(data, name, **settings)
    items = [*data.item_ids.ids[::24], "nothing"]
    predicted = model.predict([(user, item) for user in USERS for item in items])
    lists = pd.concat([model.recommend(USERS, 3), model.recommend("ann", 2, category="classic")])
    found = {}
    for row in predicted.to_dict("records"):
        pair = f"{row['user']} {row['item']} by {row['basis']}"
        found |= {f"{column} of {pair}": row[column] for column in ("rating", "low") if column in row}
    found |= {f"score of {row.user} {row.item}": row.score for row in lists.itertuples()}
    _, item, _, score = lists.iloc[0]
    for what, given in (("rating", None), ("score", score)):
        reasons = model.explain("ann", item, score=given).anonymous().reasons
        found |= {f"{reason.kind} in ann's first {what}": reason.amount for reason in reasons}
    return {key: round(value, 6) for key, value in found.items()}


@pytest.mark.parametrize("case", CASES)
def test_a_model_gives_its_pinned_answers(case):
    tolerance = 0.02 if case.startswith(TRAINED) else 2e-6
    expected = json.loads(PINNED.read_text())[case]
    assert answers(community(), *CASES[case]) == pytest.approx(expected, rel=tolerance, abs=tolerance)


if __name__ == "__main__":
    recorded = {case: answers(community(), *CASES[case]) for case in CASES}
    PINNED.write_text(json.dumps(recorded, indent=0) + "\n")
