"""The MLP that corrects the factor model, gates each channel of neighbours' ratings, and says how sure it is.

correction = offset(inputs) + Σ gate(channel, inputs) · residual(channel)
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Floats
from trustgraph._util.progress import task
from trustgraph.models.base import State
from trustgraph.models.blend.mlp import MLP, ensemble
lazy from trustgraph.models.blend.optimiser import Adam, gradients

HIDDEN = (96, 32)
EPOCHS = 15
MOST_EXAMPLES = 4_000_000  # seen in training, over all epochs and members
MOST_MEMBERS = 3
RATE = 0.004
DECAY = 4.5  # at 25,000 ratings; less data gets more
MOST_DECAY = 70.0
LEAST_SCALE = 0.25  # so that a nearly constant input isn't blown up
SPREAD_WEIGHT = 0.2
FIRST_GATES = np.array([0.5, 0.3, 0.2, 0.2, 0.1, 0.2, 0.1])  # by channel
GATE_STRENGTH = 5.0
LEAST_GATE = 0.05


class NetworkOutput(NamedTuple):
    offsets: Floats
    spreads: Floats  # the size of a typical error
    gates: Floats  # a column for each channel; positive, so that a trustee's praise never counts against an item

    @classmethod
    def of(cls, outputs: Floats) -> NetworkOutput:
        positive = np.exp(np.clip(outputs[:, 1:], -10, 2))
        return cls(outputs[:, 0], positive[:, 0], positive[:, 1:])

    def corrections(self, residuals: Floats) -> Floats:
        return np.asarray(self.offsets + np.einsum("ij,ij->i", self.gates, residuals))


class Correction(NamedTuple):
    network: MLP
    bounds: Floats  # each input's lowest and highest value in training; it never extrapolates beyond them

    @classmethod
    def from_state(cls, state: State) -> Correction:
        layers = range(len(HIDDEN) + 1)
        weights, biases = ([state[f"network/{part}/{layer}"] for layer in layers] for part in ("weights", "biases"))
        return cls(MLP(weights, biases), state["network/bounds"])

    def state(self) -> State:
        state = {"network/bounds": self.bounds}
        for layer, (weights, biases) in enumerate(zip(*self.network, strict=True)):
            state |= {f"network/weights/{layer}": weights, f"network/biases/{layer}": biases}
        return state

    def output(self, inputs: Floats) -> NetworkOutput:
        return NetworkOutput.of(self.network.activations(np.clip(inputs, *self.bounds))[-1])


def loss_gradient(residuals: Floats, targets: Floats, weights: Floats, outputs: Floats) -> Floats:
    """Of the mean of  weight·(½·error² + SPREAD_WEIGHT·(log spread + |error|/spread)).

    The second term only teaches the spread: the error counts as a constant in it.
    """
    output = NetworkOutput.of(outputs)
    errors = output.corrections(residuals) - targets
    of_spreads = SPREAD_WEIGHT * (1 - np.minimum(np.abs(errors) / output.spreads, 10))
    deltas = np.column_stack([errors, of_spreads, errors[:, None] * residuals * output.gates])
    deltas *= (weights / len(targets))[:, None]
    return deltas


def train(inputs: Floats, residuals: Floats, targets: Floats, weights: Floats, rng: np.random.Generator) -> Correction:
    """Fit as many networks as there is time for, and average them. `inputs` is scaled in place, then put back."""
    count = max(len(targets), 1)
    bounds = np.array([inputs.min(axis=0), inputs.max(axis=0)]) if len(targets) else np.zeros((2, inputs.shape[1]))
    means = inputs.sum(axis=0, dtype=np.float64) / count
    inputs -= means.astype(np.float32)
    scales = np.sqrt(np.einsum("ij,ij->j", inputs, inputs) / count + LEAST_SCALE**2)
    inputs /= scales
    copies = int(np.clip(MOST_EXAMPLES // (EPOCHS * count), 1, MOST_MEMBERS))
    members = [_initial_network(inputs.shape[1], residuals, targets, weights, rng) for _ in range(copies)]
    for member in members:
        _optimise(member, inputs, [array.astype(np.float32) for array in (residuals, targets, weights)], rng)
    inputs *= scales
    inputs += means.astype(np.float32)
    return Correction(ensemble(members, means, scales), bounds)


def _optimise(network: MLP, inputs: Floats, loss_terms: list[Floats], rng: np.random.Generator) -> None:
    count = len(inputs)
    size = int(np.clip(count // 50, 64, 1024))
    steps = min(EPOCHS * count, MOST_EXAMPLES) // size
    optimiser = Adam(network, weight_decay=min(DECAY * (25_000 / max(count, 1)) ** 0.6, MOST_DECAY))
    order = np.concatenate([rng.permutation(count) for _ in range(steps * size // max(count, 1) + 1)])
    with task("Learning to blend", steps) as advance:
        for step in range(steps):
            batch = order[step * size : (step + 1) * size]
            of_outputs = partial(loss_gradient, *(part.take(batch, axis=0) for part in loss_terms))
            rate = RATE * min((step + 1) / 30, 1) * (1 - step / steps)
            optimiser.step(gradients(network, inputs.take(batch, axis=0), of_outputs), rate)
            advance(1)


def _initial_network(width: int, residuals: Floats, targets: Floats, weights: Floats, rng: np.random.Generator) -> MLP:
    """The gates come from a ridge regression towards FIRST_GATES, which is all that a small data set can support."""
    weighted = residuals.T * weights
    ridge = GATE_STRENGTH * np.eye(len(FIRST_GATES))
    gates = np.linalg.solve(weighted @ residuals + ridge, weighted @ targets + ridge @ FIRST_GATES)
    gates = np.maximum(gates, LEAST_GATE)
    spread = (weights @ np.abs(targets - residuals @ gates) + 1) / (weights.sum() + 1)
    widths = [width, *HIDDEN, 2 + len(gates)]
    matrices = [rng.normal(0, rows**-0.5, (rows, columns)).astype(np.float32) for rows, columns in pairwise(widths)]
    matrices[-1][:] = 0
    last = np.array([0, *np.log([spread, *gates])], np.float32)
    return MLP(matrices, [*(np.zeros(size, np.float32) for size in HIDDEN), last])
