"""The CRBM's conditionals against its energy function, and its training."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

import trustgraph as tg
from tests.communities import dataset
from trustgraph.data.demo import demo_community
from trustgraph.io.public import read_public
from trustgraph.models.rbm.machine import CrbmSettings, expected_levels, hidden_probabilities
from trustgraph.models.rbm.training import Trainer, levels_of
from trustgraph.sparse.csr import CSR

LEVELS = np.array([1.0, 2.0, 4.0])
HIDDEN_STATES = np.array(list(product([0.0, 1.0], repeat=3)))
RATED = CSR.of([0, 0], [0, 2], [4.0, 1.0], 1)
TOUCHED = CSR.of([0, 0, 0], [0, 2, 3], 1.0, 1)


def tiny_trainer():
    trainer = Trainer(RATED, TOUCHED, 4, LEVELS, CrbmSettings(hidden=3, factors=2, device="cpu"), seed=0)
    for weights in (trainer.own, trainer.b, trainer.d, trainer.hidden_bias):
        weights.normal_(generator=trainer.random)
    return trainer


def odds(rbm, visible, hidden):
    """exp(-energy) of one joint state."""
    weights = sum(rbm.visible_bias[i, k] + rbm.a[i, k] @ rbm.b @ hidden for i, k in visible.items())
    return np.exp(weights + (rbm.hidden_bias + rbm.d[TOUCHED.indices].sum(axis=0)) @ hidden)


def test_hidden_conditionals_agree_with_brute_force():
    trainer = tiny_trainer()
    batch = trainer.batch(np.array([0]))
    _, in_training = trainer.upward(batch, trainer.item_factors(batch.items), batch.visible, trainer.condition(batch))
    rbm = trainer.weights()
    expected = np.average(HIDDEN_STATES, 0, [odds(rbm, {0: 2, 2: 0}, hidden) for hidden in HIDDEN_STATES])
    assert in_training[0].numpy() == pytest.approx(expected, abs=1e-5)
    assert hidden_probabilities(rbm, RATED, TOUCHED)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("hidden", HIDDEN_STATES)
def test_visible_conditionals_agree_with_brute_force(hidden):
    trainer, item = tiny_trainer(), torch.tensor([1])
    in_training = trainer.downward(
        torch.tensor([0]), item, trainer.item_factors(item), torch.tensor(hidden[None]).float()
    )
    rbm = trainer.weights()
    joint = np.array([[odds(rbm, {0: other, 1: k}, hidden) for other in range(3)] for k in range(3)])
    expected = joint.sum(axis=1) / joint.sum()
    assert in_training[0].numpy() == pytest.approx(expected, abs=1e-5)
    factors = (hidden[None] @ rbm.b.T).astype(np.float32)
    assert expected_levels(rbm, factors, np.array([0]), np.array([1]))[0] == pytest.approx(expected @ LEVELS, abs=1e-5)


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"))],
)
def test_training_learns_how_lenient_users_are(device):
    rng = np.random.default_rng(0)
    cells = np.argwhere(rng.random((300, 40)) < 0.4)
    data = dataset([(str(u), str(i), 1 + 2 * (u % 2) + rng.integers(3)) for u, i in cells if i or u > 1])
    harsh, lenient = tg.fit(data, "crbm", device=device).predict([("0", "0"), ("1", "0")]).rating
    assert lenient - harsh > 1


def test_seen_items_condition_the_hidden_units():
    data = demo_community()
    model = tg.fit(data, "crbm")
    query = data.interactions.histories(np.array([0]))
    unrated = np.setdiff1d(np.arange(40), query.ratings.indices)
    having_seen = query._replace(seen=CSR.of(np.zeros(len(unrated)), unrated, 1.0, 1))
    before, after = (model.scorer.predict(rows, np.array([0]), np.array([50])).ratings for rows in (query, having_seen))
    assert before != after

    seen = pd.DataFrame({"user": "ann", "item": data.item_ids.names(unrated)})
    assert not np.array_equal(
        tg.fit(replace(data, seen=seen), "crbm").scorer.algorithm.state["d"], model.scorer.algorithm.state["d"]
    )


def test_a_continuous_scale_is_binned():
    assert levels_of(np.array([0.5, 4, 4, 2])).tolist() == [0.5, 2, 4]
    assert levels_of(np.linspace(0, 90, 500)) == pytest.approx(np.arange(0, 91, 10))


def test_accuracy_on_filmtrust(public_data):
    assert tg.evaluate(read_public("filmtrust", public_data), ["crbm"])["rmse"].iloc[0] <= 0.810
