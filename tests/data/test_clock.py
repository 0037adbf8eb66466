import numpy as np
import pytest

from trustgraph.data.clock import Clock, stray_dates

DAYS = 12_000 + np.random.default_rng(0).uniform(0, 300, 500)


def test_ages_count_from_the_last_date():
    clock = Clock.of(DAYS)
    assert np.allclose(clock.ages(DAYS), DAYS.max() - DAYS)
    assert list(clock.ages(np.array([20_000, np.nan]))) == [0, np.inf]


@pytest.mark.parametrize("stray", [0.0, 12_330.0, 47_000.0])
def test_a_stray_date_moves_no_other(stray):
    assert np.allclose(Clock.of(np.append(DAYS, stray)).ages(DAYS), DAYS.max() - DAYS)


def test_new_data_carries_on_from_an_old_data_sets_end():
    new = np.array([20_000.0, 20_001.0, 20_003.0])
    clock = Clock.of(np.append(DAYS, new))
    assert np.allclose(clock.ages(np.append(DAYS.max(), new)), [3, 3, 2, 0])


def test_monthly_dates_keep_their_gaps():
    days = np.repeat(np.arange(12) * 30.0, 5)
    assert np.allclose(Clock.of(days).ages(days), 330 - days)


@pytest.mark.parametrize("days", [[], [5.0, 5.0]])
def test_with_one_date_or_none_all_is_new(days):
    assert list(Clock.of(np.array(days)).ages(np.array([5.0, np.nan]))) == [0, np.inf]


@pytest.mark.parametrize(
    ("added", "strays"),
    [([], []), ([13_000], [13_000]), ([13_000, 13_001, 13_002], []), ([90_000] * 9, [90_000]), ([0], [])],
)
def test_strays_are_a_row_or_two_after_a_silence_or_lie_in_the_future(added, strays):
    days = np.append(DAYS, added)
    assert list(stray_dates(days)) == strays
    assert np.isinf(Clock.of(days, stray_dates(days)).ages(days)).sum() == np.isin(days, strays).sum()
