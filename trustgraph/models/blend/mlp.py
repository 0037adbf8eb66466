"""The multi-layer perceptron that ratings and lists share. Each brings its own loss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import block_diag

from trustgraph._util.arrays import Floats


def rectified(layer: Floats, biases: Floats) -> Floats:
    layer += biases
    return np.asarray(np.maximum(layer, 0, out=layer))


class MLP(NamedTuple):
    """ReLU in every layer but the last. Inputs have a row for each example."""

    weights: list[Floats]
    biases: list[Floats]

    def activations(self, inputs: Floats, rectify: Callable[[Floats, Floats], Floats] = rectified) -> list[Floats]:
        """The inputs, each hidden layer, and the outputs."""
        layers = [inputs]
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            layers.append(rectify(layers[-1] @ weights, biases))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]


def ensemble(members: list[MLP], means: Floats, scales: Floats) -> MLP:
    """One wide network whose outputs are the means of the members', which were trained on (input - mean) / scale."""
    first, *middle, last = (np.array(each, np.float64) for each in zip(*(m.weights for m in members), strict=True))
    *hidden, offsets = (np.array(each, np.float64) for each in zip(*(m.biases for m in members), strict=True))
    weights = [np.hstack([*first]) / scales[:, None], *(block_diag(*each) for each in middle), np.vstack([*last])]
    biases = [*(each.ravel() for each in hidden), offsets.mean(axis=0)]
    weights[-1] /= len(members)
    biases[0] -= means @ weights[0]
    return MLP(weights, biases)
