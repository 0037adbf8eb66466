"""A small neural network that scores the items of a shortlist, and its training."""

from typing import NamedTuple

import numpy as np

from trustgraph._util.arrays import Array
from trustgraph._util.compiled import in_blocks, kernel, vector_kernel

RUNS = 3  # networks trained from different starts, and averaged
HIDDEN = 32
BATCH = 64  # lists
EPOCHS = 8
STEPS = 100, 3000  # the least and the most
RATE = 0.01
LEAST_SPREAD = 0.05  # a feature that hardly varied in training must not blow up when it does
PRIOR = 30.0  # how many lists' worth of evidence holds the weights near 0


class Network(NamedTuple):
    """f(x) = Σ_h outer(h) · max(0, Σ_k inner(h,k) · x(k)). Feature 0 is the constant 1."""

    inner: Array
    outer: Array

    @classmethod
    def silent(cls) -> Network:
        return cls(np.zeros((0, 0), np.float32), np.zeros(0, np.float32))


@kernel
def _forward(network: Network, features: Array, hidden: Array, outputs: Array) -> None:
    """Fill in `hidden` and add f to `outputs`, for one list. Features are [feature, place]."""
    for h in range(len(network.outer)):
        unit, outer = hidden[h], network.outer[h]
        unit[:] = 0
        for k in range(len(features)):
            feature, inner = features[k], network.inner[h, k]
            for place in range(len(unit)):
                unit[place] += inner * feature[place]
        for place in range(len(unit)):
            unit[place] = max(unit[place], np.float32(0))
            outputs[place] += outer * unit[place]


@kernel
def outputs_of(network: Network, features: Array) -> Array:
    """f as [list, place], from features as [list, feature, place]."""
    outputs = np.zeros((len(features), features.shape[2]), np.float32)
    hidden = np.empty((len(network.outer), features.shape[2]), np.float32)
    for row in range(len(features)):
        _forward(network, features[row], hidden, outputs[row])
    return outputs


@vector_kernel
def gradient(network: Network, features: Array, offsets: Array, gains: Array, batch: Array) -> tuple[Array, Array]:
    """The gradient of -Σ_i gain(i) · log softmax(offset + f)(i), summed over the lists in `batch`."""
    inner, outer = np.zeros_like(network.inner), np.zeros_like(network.outer)
    hidden = np.empty((len(outer), features.shape[2]), np.float32)
    for row in batch:
        errors = offsets[row].copy()
        _forward(network, features[row], hidden, errors)
        top, total, gain = errors.max(), np.float32(0), np.float32(0)
        for place in range(len(errors)):
            errors[place] = np.exp(errors[place] - top)
            total, gain = total + errors[place], gain + gains[row, place]
        for place in range(len(errors)):
            errors[place] = errors[place] * gain / total - gains[row, place]
        for h in range(len(outer)):
            unit, slope = hidden[h], np.float32(0)
            for place in range(len(unit)):
                slope += errors[place] * unit[place]
                unit[place] = errors[place] * np.float32(unit[place] > 0)
            outer[h] += slope
            for k in range(inner.shape[1]):
                feature, slope = features[row, k], np.float32(0)
                for place in range(len(unit)):
                    slope += unit[place] * feature[place]
                inner[h, k] += slope * network.outer[h]
    return inner, outer


def train(features: Array, offsets: Array, gains: Array, rng: np.random.Generator) -> Network:
    """Train on standardised features, which overwrite the given ones. The result takes features as they were."""
    sample = features[:: 1 + len(features) // 1000]
    means, spreads = sample.mean((0, 2), np.float64), sample.std((0, 2), np.float64) + LEAST_SPREAD
    means[0], spreads[0] = 0, 1
    features -= means.astype(np.float32)[:, None]
    features /= spreads.astype(np.float32)[:, None]

    steps = int(np.clip(EPOCHS * len(features) // BATCH, *STEPS))
    runs = [(_random_network(len(means), rng), rng.integers(len(features), size=(steps, BATCH))) for _ in range(RUNS)]

    def descend(start: int, stop: int) -> None:
        for network, batches in runs[start:stop]:
            _descend(network, features, offsets, gains, batches)

    in_blocks(descend, RUNS, "Training the ranker")
    inners, outers = zip(*(network for network, _ in runs), strict=True)
    network = Network(np.concatenate(inners), np.concatenate(outers) / RUNS)
    inner = network.inner / spreads
    inner[:, 0] -= inner @ means
    # The loss leaves the level of f open. One more unit, which is always 1, brings it to 0 on average.
    level = outputs_of(network, features[:1000]).mean()
    return Network(np.vstack([inner, np.eye(1, len(means))]).astype(np.float32), np.append(network.outer, -level))


def _random_network(width: int, rng: np.random.Generator) -> Network:
    inner = rng.standard_normal((HIDDEN, width), np.float32) / width**0.5
    return Network(inner, 0.05 * rng.standard_normal(HIDDEN, np.float32))


def _descend(network: Network, features: Array, offsets: Array, gains: Array, batches: Array) -> None:
    """Adam, at a rate that falls to 0."""
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in network]
    total = float(gains.sum())
    for step, batch in enumerate(batches, 1):
        slopes = gradient(network, features, offsets, gains, batch)
        for weights, slope, (mean, square) in zip(network, slopes, moments, strict=True):
            slope = (slope * (len(features) / BATCH) + PRIOR * weights) / total
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            weights -= RATE * (1 - step / len(batches)) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
