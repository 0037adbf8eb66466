from dataclasses import replace

import pytest

from tests.communities import dataset
from tests.files import read, refusal
from trustgraph.data.rescaling import on_scales
from trustgraph.errors import InputError


def ratings(*values):
    return "user,item,rating\n" + "".join(f"mia,i{place},{value}\n" for place, value in enumerate(values))


def trust(*values):
    return "truster,trustee,value\n" + "".join(f"mia,u{place},{value}\n" for place, value in enumerate(values))


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([3, 4], (1, 5)),
        ([0.5, 2], (0, 5)),
        ([0.2, 0.9], (0, 1)),
        ([7], (1, 10)),
        ([0, 7], (0, 10)),
        ([55], (0, 100)),
        ([-2, 2], (-2, 2)),
    ],
)
def test_few_ratings_get_the_smallest_usual_scale(tmp_path, values, scale):
    assert read(tmp_path, ratings=ratings(*values)).scales.rating == scale


def test_many_ratings_show_their_own_scale(tmp_path):
    assert read(tmp_path, ratings=ratings(*[0.5, 4] * 50)).scales.rating == (0.5, 4)
    assert read(tmp_path, ratings=ratings(*[0.1, 0.8] * 50)).scales.rating == (0, 1)


def test_a_later_load_keeps_to_the_recorded_rating_scale(tmp_path):
    assert on_scales(read(tmp_path, ratings=ratings(3)), (0.5, 4), 10).scales == ((0.5, 4), 10)
    with pytest.raises(InputError, match=r"ratings.csv, line 3: the rating 9 is outside .*1 to 5.*--rating-scale"):
        on_scales(read(tmp_path, ratings=ratings(3, 9)), (1, 5), None)
    assert on_scales(read(tmp_path, ratings=ratings(9), rating_scale=(2, 10)), (1, 5), None).scales.rating == (1, 10)
    assert "line 2" in refusal(tmp_path, ratings=ratings(9), rating_scale=(1, 5))


def test_purchases_are_ratings_of_one_but_never_among_real_ratings(tmp_path):
    data = read(tmp_path, ratings="customer,product\nmia,up\n")
    assert on_scales(data, (1, 1), None).ratings["rating"].tolist() == [1]
    with pytest.raises(InputError, match="--seen"):
        on_scales(data, (1, 5), None)


def test_trust_is_divided_by_its_largest_size(tmp_path):
    data = read(tmp_path, trust=trust(2, -5, 0))
    assert (data.trust["value"].tolist(), data.scales.trust) == ([0.4, -1, 0], 5)
    assert "2 edges of distrust" in data.notes[0]
    assert "trust scale is 5" in data.notes[1]
    assert read(tmp_path, trust=trust(0.6, 0.8)).trust["value"].tolist() == [0.6, 0.8]


def test_a_later_load_keeps_the_recorded_trust_scale(tmp_path):
    data = on_scales(read(tmp_path, trust=trust(3, 7)), None, 10)
    assert (data.trust["value"].tolist(), data.scales.trust) == ([0.3, 0.7], 10)
    assert data.notes == ["The trust scale is 10: trust values were divided by it."]
    assert on_scales(data, None, 10).trust.equals(data.trust)
    with pytest.raises(InputError, match=r"trust.csv, line 3: the trust value 7 is outside .*--trust-scale"):
        on_scales(read(tmp_path, trust=trust(3, 7)), None, 5)


def test_only_an_inferred_trust_scale_gives_way(tmp_path):
    inferred = read(tmp_path, trust=trust(2, 4))
    for data, value, recorded in [
        (read(tmp_path, trust=trust(2), trust_scale=4), 0.5, 4),
        (read(tmp_path, trust="mia,raj\n"), 1, 10),
        (dataset(trust=[("mia", "raj", 0.5)]), 0.5, 10),
        (replace(inferred, trust=inferred.trust.head(1)), 0.5, 10),
    ]:
        fitted = on_scales(data, None, 10)
        assert (fitted.trust["value"].tolist(), fitted.scales.trust) == ([value], recorded)
    assert "line 2" in refusal(tmp_path, trust=trust(5), trust_scale=4)
