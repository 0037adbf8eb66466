"""What the reasons for a list say is true, and can be read."""

from dataclasses import replace

import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import cinema
from trustgraph.models.headlines import TEMPLATES
from trustgraph.models.snapshot import later_model


@pytest.fixture(scope="module")
def shop():
    """Dated purchases, and then items that nobody has bought."""
    films = cinema(240)
    data = tg.Dataset.read(films.ratings.drop(columns="rating"), films.trust)
    items = tg.Dataset.read(items=pd.DataFrame({"item": ["premiere", "blank"], "released": ["2001-08-28", None]})).items
    seen = pd.DataFrame({"user": ["u1"], "item": ["glimpsed"]})
    return later_model(tg.fit(data), replace(data, items=items, seen=seen))


def test_a_purchase_is_not_called_a_rating_of_one(shop):
    lists = shop.recommend("u0", explain=True)
    reasons = [reason for item in lists["item"] for reason in shop.explain("u0", item, score=0).reasons]
    assert any(reason.path for reason in reasons)
    assert all(reason.rating is None for reason in reasons)
    assert not lists["reason"].str.endswith(" 1.").any()


@pytest.mark.parametrize(
    ("item", "sentence", "kinds"),
    [("premiere", "It is a new release.", {"floor", "release"}), ("blank", TEMPLATES["none"], {"floor"})],
)
def test_nobody_is_said_to_know_or_like_an_item_that_nobody_has(shop, item, sentence, kinds):
    assert shop.recommend("nobody", allow=[item], explain=True)["reason"].tolist() == [sentence]
    assert {reason.kind for reason in shop.explain("nobody", item, score=0).reasons} == kinds


def test_an_item_that_nobody_likes_is_not_called_liked_lately(shop):
    kinds = {reason.kind for reason in shop.explain("nobody", "glimpsed", score=0).reasons}
    assert "recent_attention" in kinds and "trending" not in kinds


def test_a_small_score_is_printed_with_two_digits(shop):
    explanation = replace(shop.explain("nobody", "blank", score=0), score=0.000863)
    assert "score 0.00086 (blend)" in str(explanation)
