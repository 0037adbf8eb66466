"""Lists from dated data: fitted on the past, and judged on what came next."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.communities import cinema
from trustgraph.evaluation.measures import list_scores
from trustgraph.models.blend.ranking.holdouts import window_bounds, windows
from trustgraph.models.blend.ranking.training import corpus_of
from trustgraph.models.snapshot import later_model
from trustgraph.trust.shilling.influence import Influence

NOW, DAY = pd.Timestamp("2002-10-01", tz="UTC"), pd.Timedelta(days=1)
EVERYTHING = cinema()


def before(moment, data=EVERYTHING):
    return replace(data, ratings=data.ratings[data.ratings["at"] < moment])


PAST = before(NOW)
NEXT = EVERYTHING.ratings[EVERYTHING.ratings["at"].between(NOW, NOW + 30 * DAY)]


def ndcg(model):
    return list_scores(PAST.ratings, NEXT, model.recommend())["ndcg"]


def uses_time(model):
    return "momentum" in model.scorer.algorithm.state["lists/signals"]


@pytest.fixture(scope="module")
def model():
    return tg.fit(PAST)


def test_it_beats_trending_and_the_same_model_without_dates(model):
    assert ndcg(model) > 1.5 * ndcg(tg.fit(PAST, "trending"))
    assert ndcg(model) > 2 * ndcg(tg.fit(PAST, dates=False))


def test_an_old_model_with_the_data_written_since_is_nearly_a_refit(model):
    old = tg.fit(before(NOW - 30 * DAY))
    assert ndcg(later_model(old, PAST)) > 0.9 * ndcg(model) > 1.5 * ndcg(old)


def test_the_year_does_not_matter(model):
    moved = replace(PAST, ratings=PAST.ratings.assign(at=PAST.ratings["at"] + 8192 * DAY))
    assert tg.fit(moved).recommend()["item"].eq(model.recommend()["item"]).mean() > 0.95


@pytest.mark.parametrize("far", ["2010-01-01", "2199-01-01"])
def test_one_row_in_the_far_future_counts_as_undated(far):
    def lists(at):
        row = pd.DataFrame(
            {"user": ["stray"], "item": "film000", "rating": 5.0, "at": pd.Series([at], dtype=PAST.ratings["at"].dtype)}
        )
        return tg.fit(replace(PAST, ratings=pd.concat([PAST.ratings, row]))).recommend()

    pd.testing.assert_frame_equal(lists(pd.Timestamp(far, tz="UTC")), lists(pd.NaT))


def test_half_dated_data_uses_time_and_a_few_dates_are_ignored(model):
    def keeping(share):
        kept = np.random.default_rng(0).random(len(PAST.ratings)) < share
        return tg.fit(replace(PAST, ratings=PAST.ratings.assign(at=PAST.ratings["at"].where(kept))))

    half = keeping(0.5)
    assert uses_time(half)
    assert ndcg(half) > 0.8 * ndcg(model)
    assert not uses_time(keeping(0.05))


def test_a_small_community_gets_recent_items():
    small = cinema(days=240, users=40)
    assert len(small.ratings) < 400
    assert (tg.fit(small).recommend(n=3)["item"] > "film055").mean() > 0.9


def test_rows_that_all_have_one_date_are_undated_data():
    assert not uses_time(tg.fit(replace(PAST, ratings=PAST.ratings.assign(at=NOW))))


def test_a_new_release_with_no_ratings_outranks_an_old_one(model):
    released = {"classic": NOW - 9000 * DAY, "premiere": NOW - DAY, "typo": NOW + 70_000 * DAY}
    items = pd.DataFrame(released.items(), columns=["item", "released"])
    later = later_model(model, replace(PAST, items=items))
    scores = later.recommend("u0", allow=items["item"]).set_index("item")["score"]
    assert scores["premiere"] > 2 * max(scores["classic"], scores["typo"])


def test_explanations_add_up_and_name_the_trend(model):
    for user, item, _, score in model.recommend(["u0", "u1", "nobody"], 3).itertuples(index=False):
        reasons = model.explain(user, item, score=score).reasons
        assert sum(reason.amount for reason in reasons) == pytest.approx(score, rel=1e-4)
        assert "trending" in {reason.kind for reason in reasons}


def test_a_training_window_knows_nothing_of_itself_or_of_later_days():
    trust = PAST.trust.assign(at=NOW - DAY * (np.arange(len(PAST.trust)) + 1))
    interactions = replace(PAST, trust=trust).interactions
    data, scale = corpus_of(interactions, Influence.by_verdict(interactions))
    ages, bounds = data.feedback.ages, window_bounds(data.feedback.ages)
    holdouts = list(windows(data, scale, bounds, np.random.default_rng(0)))
    assert len(holdouts) > 6
    for (known, earlier, allowed, (whole, visit)), start in zip(holdouts, bounds[1:], strict=True):
        assert ages[whole.held_out].max() <= start
        assert np.array_equal(known.feedback.ages, ages[ages > start] - start)
        assert len(known.feedback.trustees.values) == np.sum(scale.ages(interactions.trust_dates.values) > start)
        assert np.array_equal(allowed, known.counts > 0)
        assert (earlier.counts <= known.counts).all()
        wanted = data.feedback.likes.where(visit.held_out)
        assert not visit.histories.likes.holds(wanted.row_indices(), wanted.indices).any()
        assert len(visit.histories.ages) + len(wanted.values) == len(known.feedback.ages) + whole.held_out.sum()
