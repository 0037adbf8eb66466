import json
from dataclasses import replace
from math import log2
from statistics import mean

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.communities import dataset, dated, random_dataset
from trustgraph.data.demo import demo_community
from trustgraph.evaluation import experiments
from trustgraph.evaluation.profiles import Profile, plan_attack
from trustgraph.evaluation.result import digest_of
from trustgraph.evaluation.rolling import rolling
from trustgraph.evaluation.sections import sections

UNDATED = random_dataset(0, users=40, items=40, rated=0.4, trusted=0.1)
DATA = dated(UNDATED, days=400, tables=("ratings", "trust"))
NOW = pd.Timestamp("2020-09-01", tz="UTC")
DAY = pd.Timedelta(days=1)


def slow_trending_measures(ratings):
    """nDCG, novelty and the number of items listed, one user at a time."""
    rows = sorted(ratings.itertuples(index=False), key=lambda row: row.at)
    ndcgs, novelties, distinct = [], [], []
    for percent in range(50, 100, 5):
        now = rows[(len(rows) - 1) * percent // 100].at.floor("D")
        past = [row for row in rows if row.at < now]
        average, raters, scores, wanted = mean(row.rating for row in past), {row.user for row in past}, {}, {}
        for row in past:
            worth = (1 if row.rating > average else 0.3) * 0.5 ** ((now - row.at) / DAY / 90)
            scores[row.item] = scores.get(row.item, 0) + worth
        for row in rows:
            if now <= row.at < now + 60 * DAY and row.rating > average:
                wanted.setdefault(row.user, set()).add(row.item)
        listed = set()
        for user, likes in wanted.items():
            own = {row.item for row in past if row.user == user}
            top = sorted(scores.keys() - own, key=scores.get, reverse=True)[:10]
            gain = sum(1 / log2(place + 2) for place, item in enumerate(top) if item in likes)
            ndcgs.append(gain / sum(1 / log2(place + 2) for place in range(min(10, len(likes)))))
            novelties.append(mean(-log2(sum(row.item == item for row in past) / len(raters)) for item in top))
            listed.update(top)
        distinct.append(len(listed))
    return [mean(ndcgs), mean(novelties), mean(distinct)]


def test_dated_data_is_split_by_time_and_agrees_with_a_slow_reference():
    result = tg.evaluate(DATA, "baseline")
    assert result.label.tolist() == ["baseline", "popular", "trending"]
    assert (result.record["split"], len(result.record["dates"]), result.record["horizon"]) == ("rolling", 10, 60)
    found = result.set_index("model").loc["trending", ["ndcg", "novelty", "distinct_items"]]
    assert found.tolist() == pytest.approx(slow_trending_measures(DATA.ratings))
    by_date = result.by_date.query("label == 'trending'")
    assert (by_date.ndcg * by_date.lists).sum() / by_date.lists.sum() == pytest.approx(found.ndcg)
    assert by_date.pairs.tolist() == result.predictions.groupby("date").size().tolist()
    assert result.comparisons.measure.tolist() == ["ndcg"] * 3
    assert result.notes == []


def test_the_record_repeats_the_evaluation():
    result = tg.evaluate(dated(UNDATED, days=5), "baseline", dates=3, sample=7)
    objects = json.loads(json.dumps(result.as_objects(), allow_nan=False))
    options = {name: objects[0][name] for name in ("dates", "horizon", "sample")}
    assert tg.evaluate(result.data, "baseline", **options).as_objects() == objects
    assert (len(result.predictions), len(objects[0]["by_date"])) == (7, 3)
    assert digest_of(result.data) != digest_of(dated(UNDATED, days=6))


def test_a_fold_holds_nothing_from_its_future():
    def table(columns, *rows):
        frame = pd.DataFrame(rows, columns=columns.split())
        return frame.assign(**{name: NOW + frame[name] * DAY for name in ("at", "released") if name in frame})

    rated = [
        ("a", "old", 5, -1),
        ("b", "old", 1, None),
        ("a", "new", 5, 0),
        ("b", "peeked", 4, 3),
        ("c", "late", 4, 60),
    ]
    seen = [("b", "peeked", -2), ("a", "new", None), ("c", "late", None), ("c", "old", 1), ("a", "peeked", None)]
    hidden = [(item, None, True) for item in ("old", "new", "late", "peeked", "dull", "idle")]
    data = tg.Dataset(
        ratings=table("user item rating at", *rated),
        trust=table("truster trustee value at", ("a", "b", 1, -1), ("b", "a", 1, None), ("a", "c", 1, 0)),
        seen=table("user item at", *seen),
        dismissed=table("user item at", ("a", "dull", -1), ("b", "dull", 0)),
        items=table("item released hidden", *hidden, ("out", -5, False), ("coming", 5, False)),
    )
    ((train, test, _),) = rolling(data, NOW, 60).folds.values()

    def pairs(frame):
        return sorted(frame.iloc[:, 0] + " " + frame.iloc[:, 1])

    assert (pairs(train.ratings), pairs(test)) == (["a old", "b old"], ["a new", "b peeked"])
    assert pairs(train.trust) == ["a b", "b a"]
    assert (pairs(train.seen), pairs(train.dismissed)) == (["a peeked", "b peeked"], ["a dull"])
    assert (train.user_ids.ids, train.item_ids.ids) == (["a", "b"], ["dull", "old", "out", "peeked"])
    assert not train.interactions.hidden.any()


def test_later_trust_reaches_no_refit():
    earlier = replace(DATA, trust=DATA.trust[DATA.trust["at"] < NOW])
    whole, cut = (tg.evaluate(data, "moletrust", dates=NOW, trust_effect=True) for data in (DATA, earlier))
    assert_frame_equal(whole.trust_effect, cut.trust_effect)
    assert whole.trust_effect.differing.any()
    untrusting = replace(DATA, trust=DATA.trust[DATA.trust["at"] >= NOW])
    assert not tg.evaluate(untrusting, "moletrust", dates=NOW, trust_effect=True).trust_effect.differing.any()


@pytest.mark.parametrize(("days", "horizon"), [(1, 0.3), (42, 13), (400, 60), (4000, 280)])
def test_the_horizon_suits_the_data(days, horizon):
    windows = rolling(dated(UNDATED, days))
    assert (len(windows.folds), windows.horizon) == (10, pytest.approx(horizon, rel=0.08))


def test_a_stray_date_moves_no_window():
    ratings = DATA.ratings.sort_values("at", ignore_index=True)
    ratings.loc[[0, len(ratings) - 1], "at"] = pd.to_datetime(["1975-01-01", "2099-01-01"], utc=True)
    usual, strayed = rolling(DATA), rolling(replace(DATA, ratings=ratings))
    assert (list(strayed.folds), strayed.horizon) == (list(usual.folds), usual.horizon)


def test_a_few_ratings_are_enough_even_if_none_is_liked():
    result = tg.evaluate(dated(dataset([(user, "dune", 5) for user in "abc"]), days=30), "baseline")
    assert result.record["split"] == "rolling"
    gloomy = DATA.ratings.assign(rating=DATA.ratings.rating.where(DATA.ratings["at"] < NOW, 1))
    result = tg.evaluate(replace(DATA, ratings=gloomy), "baseline", dates=["2020-06-01", NOW])
    assert result.by_date.ndcg.isna().tolist() == [False, True] * 3
    assert result.ndcg.notna().all()


def test_partly_dated_data():
    def evaluated(share, **options):
        at = DATA.ratings["at"].where(DATA.ratings.index % 10 < 10 * share)
        result = tg.evaluate(replace(DATA, ratings=DATA.ratings.assign(at=at)), "baseline", lists=False, **options)
        return (
            result.record["split"],
            result.notes[0],
            result.predictions.merge(result.data.ratings)["at"].notna().all(),
        )

    split, note, only_dated = evaluated(0.6)
    assert (split, "known at every date" in note, only_dated) == ("rolling", True, True)
    split, note, only_dated = evaluated(0.2)
    assert (split, "a date on only" in note, only_dated) == ("holdout", True, False)
    assert evaluated(0.2, split="rolling")[2]


def test_one_date_for_all_is_a_holdout():
    data = replace(DATA, ratings=DATA.ratings.assign(at=NOW))
    result = tg.evaluate(data, "baseline")
    assert (result.record["split"], "all the same" in result.notes[0]) == ("holdout", True)
    with pytest.raises(tg.TrustgraphError, match="all the same"):
        tg.evaluate(data, "baseline", split="rolling")


@pytest.mark.parametrize("options", [{"split": "holdout"}, {"test_share": 0.2}, {"test": UNDATED.ratings[::5]}])
def test_the_other_splits_ignore_dates(options):
    assert_frame_equal(*(pd.DataFrame(tg.evaluate(data, "baseline", **options)) for data in (DATA, UNDATED)))


def test_the_walks_experiment_keeps_its_holdout():
    assert experiments.walks(dated(random_dataset(0), days=100)).record["split"] == "holdout"


def test_sweeps_reach_the_added_models_and_named_ones_are_not_added_again():
    result = tg.evaluate(DATA, ["popular", "baseline"], sweep={"half_life": [7, 30]}, dates=2)
    assert result.label.tolist() == ["popular", "baseline", "trending half_life=7.0", "trending half_life=30.0"]
    shown = {title: set(table.model) for title, _, table in sections(result, in_full=True)}
    assert shown["Ratings: all pairs"] == shown["Views"] == {"baseline"}
    assert shown["Top 10"] == shown["By date"] == set(result.label)
    assert tg.evaluate(DATA, "baseline", lists=False).label.tolist() == ["baseline"]


def test_fakes_act_in_the_last_days():
    data = dated(demo_community(), days=400, tables=("ratings", "trust"))
    profile = Profile("aged", fakes=4, aged=0.5, friends=2)
    attack = plan_attack(data, profile, seed=0)
    assert_frame_equal(attack.added_to(data).ratings[: len(data.ratings)], data.ratings)
    ages = (data.ratings["at"].max() - attack.ratings["at"]).dt.days
    pushing = attack.ratings.item.isin(attack.targets)
    assert ages[pushing].between(0, 14).all()
    assert (ages[~pushing] >= 104).mean() == 0.5
    assert (attack.trust["at"] == data.ratings["at"].max()).all()
    rows = tg.evaluate(data, "trending", dates=2, fake_accounts=True).fake_accounts.query("attack == 'ring'")
    assert (rows.in_top_10 > rows.in_top_10_before).all()


def test_the_report_draws_each_date(tmp_path):
    tg.evaluate(replace(DATA, trust=DATA.trust[:0]), "trending", dates=3).report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert 'alt="nDCG by date"' in text
    assert "Models by view" not in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": UNDATED, "split": "rolling"}, "needs dates"),
        ({"data": UNDATED, "horizon": 30}, "needs dates"),
        ({"dates": 0}, "dates must be a whole number"),
        ({"dates": []}, "from 1 to 100 dates"),
        ({"dates": ["01/02/2020"]}, "Can't read '01/02/2020'"),
        ({"dates": [2020]}, "Can't read 2020"),
        ({"dates": "2019-12-25"}, "No rating is dated before 2019-12-25"),
        ({"dates": "2030-01-01"}, "in the 60 days from 2030-01-01. The ratings run from 2020"),
        ({"horizon": 0}, "horizon is a number of days"),
        ({"horizon": "60d"}, "horizon is a number of days"),
        ({"horizon": 30, "split": "k-fold"}, "only with a rolling split"),
        ({"dates": 3, "test_share": 0.2}, "test_share doesn't go"),
        ({"dates": 3, "test": UNDATED}, "not both"),
        ({"models": "trending", "split": "leave-one-out"}, "only makes lists"),
        ({"models": "trending", "lists": False}, "only makes lists"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(tg.TrustgraphError, match=message):
        tg.evaluate(**{"data": DATA, "models": "baseline"} | options)
