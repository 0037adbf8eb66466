"""The MLP that scores candidates, trained with a listwise softmax loss."""

from functools import partial

import numpy as np

from trustgraph._util.arrays import Floats, Indices
from trustgraph._util.compiled import fused_kernel, in_blocks
from trustgraph.models.base import State
from trustgraph.models.blend.mlp import MLP, ensemble
from trustgraph.models.blend.optimiser import Adam, gradients

MEMBERS = 3  # networks trained from different starts, and averaged
HIDDEN = 32
BATCH = 64  # lists
EPOCHS = 8
STEPS = 100, 3000  # the least and the most
RATE = 0.02
LEAST_SCALE = 0.05  # a feature that hardly varied in training must not blow up when it does
PRIOR = 8.0  # how many lists' worth of evidence holds the weights near 0
UNTRAINED = frozendict(inner=np.zeros((0, 0), np.float32), outer=np.zeros(0, np.float32))


@fused_kernel
def add_outputs(inner: Floats, outer: Floats, features: Floats, logits: Floats) -> None:
    """Apply the stored network, whose rows of `inner` each hold a hidden unit's bias and then its weights.

    Features are [list, feature, place]. BLAS would round by position, so a filter would change an item's score.
    """
    (_, width, size), last = features.shape, len(outer) - 1
    one, two = np.empty(size, np.float32), np.empty(size, np.float32)
    for row in range(len(features)):
        x, outputs = features[row], logits[row]
        for h in range(0, len(outer), 2):  # two units and four features at a time, since loads are the cost
            v, w = inner[h], inner[min(h + 1, last)]
            one[:], two[:] = v[0], w[0]
            for k in range(0, width - 3, 4):
                v1, v2, v3, v4, w1, w2, w3, w4 = (
                    v[k + 1],
                    v[k + 2],
                    v[k + 3],
                    v[k + 4],
                    w[k + 1],
                    w[k + 2],
                    w[k + 3],
                    w[k + 4],
                )
                for place in range(size):
                    a, b, c, d = x[k, place], x[k + 1, place], x[k + 2, place], x[k + 3, place]
                    one[place] = one[place] + v1 * a + v2 * b + v3 * c + v4 * d
                    two[place] = two[place] + w1 * a + w2 * b + w3 * c + w4 * d
            for k in range(width - width % 4, width):
                v1, w1 = v[k + 1], w[k + 1]
                for place in range(size):
                    one[place] += v1 * x[k, place]
                    two[place] += w1 * x[k, place]
            v1, w1 = outer[h], outer[min(h + 1, last)] * np.float32(h < last)
            for place in range(size):
                outputs[place] += v1 * max(one[place], np.float32(0)) + w1 * max(two[place], np.float32(0))


def loss_gradient(offsets: Floats, gains: Floats, outputs: Floats) -> Floats:
    """Of -Σ_i gain(i) · log softmax(offset + output)(i), summed over lists. The first two are [list, place]."""
    logits = offsets + outputs.reshape(offsets.shape)
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances *= (gains.sum(axis=1) / chances.sum(axis=1))[:, None]
    return np.reshape(chances - gains, outputs.shape)


def train(features: Floats, offsets: Floats, gains: Floats, rng: np.random.Generator) -> State:
    """Standardises the features, given as [list, place, feature], in place. The result takes them as they were."""
    sample, width = features[:: 1 + len(features) // 1000], features.shape[2]
    means, scales = sample.mean((0, 1), np.float64), sample.std((0, 1), np.float64) + LEAST_SCALE
    features -= means.astype(np.float32)
    features /= scales.astype(np.float32)
    steps, total = int(np.clip(EPOCHS * len(features) // BATCH, *STEPS)), float(gains.sum())
    gains = gains * np.float32(len(features) / BATCH / total)

    def optimise(network: MLP, batches: Indices) -> MLP:
        optimiser = Adam(network, penalty=PRIOR / total)
        for step, batch in enumerate(batches, 1):
            of_outputs = partial(loss_gradient, offsets[batch], gains[batch])
            inputs = features.take(batch, axis=0).reshape(-1, width)
            optimiser.step(gradients(network, inputs, of_outputs), RATE * (1 - step / steps))
        return network

    runs = [(_initial_network(width, rng), rng.integers(len(features), size=(steps, BATCH))) for _ in range(MEMBERS)]
    blocks = in_blocks(lambda lo, hi: [optimise(*run) for run in runs[lo:hi]], MEMBERS, "Training the ranker")
    (first, last), (biases, offset) = network = ensemble(
        [member for block in blocks for member in block], means, scales
    )
    # The loss leaves the outputs' level open. One more unit, which is always 1, brings it to 0 on average.
    level = network.activations(sample * scales + means)[-1].mean() - offset
    inner = np.vstack([np.column_stack([biases, first.T]), np.eye(1, width + 1)])
    return {"inner": inner.astype(np.float32), "outer": np.append(last, -level).astype(np.float32)}


def _initial_network(width: int, rng: np.random.Generator) -> MLP:
    inner = rng.standard_normal((HIDDEN, width + 1), np.float32) / (width + 1) ** 0.5
    outer = 0.05 * rng.standard_normal((HIDDEN, 1), np.float32)
    return MLP([inner[:, 1:].T.copy(), outer], [inner[:, 0].copy(), np.zeros(1, np.float32)])
