"""The multi-layer perceptron and the optimiser that ratings and lists share. Each brings its own loss."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.linalg import block_diag

from trustgraph._util.arrays import Floats


class MLP(NamedTuple):
    """ReLU in every layer but the last. Inputs have a row for each example."""

    weights: list[Floats]
    biases: list[Floats]

    def activations(self, inputs: Floats) -> list[Floats]:
        """The inputs, each hidden layer, and the outputs."""
        layers = [inputs]
        for weights, biases in zip(self.weights, self.biases, strict=True):
            layer = layers[-1] @ weights
            layer += biases
            layers.append(layer if weights is self.weights[-1] else np.maximum(layer, 0, out=layer))
        return layers

    def gradients(self, inputs: Floats, loss_gradient: Callable[[Floats], Floats]) -> list[Floats]:
        """Of the weights, then of the biases, by backpropagation. `loss_gradient` gives that of the outputs."""
        *layers, outputs = self.activations(inputs)
        deltas, of_weights, of_biases = loss_gradient(outputs), [], []
        for matrix, layer in zip(self.weights[::-1], layers[::-1], strict=True):
            of_weights.append(layer.T @ deltas)
            of_biases.append(np.ones(len(deltas), deltas.dtype) @ deltas)
            if layer is not inputs:
                deltas = np.dot(deltas, matrix.T)
                deltas *= layer > 0
        return of_weights[::-1] + of_biases[::-1]


def ensemble(members: list[MLP], means: Floats, scales: Floats) -> MLP:
    """One wide network whose outputs are the means of the members', which were trained on (input - mean) / scale."""
    first, *middle, last = (np.array(each, np.float64) for each in zip(*(m.weights for m in members), strict=True))
    *hidden, offsets = (np.array(each, np.float64) for each in zip(*(m.biases for m in members), strict=True))
    weights = [np.hstack([*first]) / scales[:, None], *(block_diag(*each) for each in middle), np.vstack([*last])]
    biases = [*(each.ravel() for each in hidden), offsets.mean(axis=0)]
    weights[-1] /= len(members)
    biases[0] -= means @ weights[0]
    return MLP(weights, biases)


class Adam:
    """Adam, with decoupled weight decay (Loshchilov and Hutter 2019). It changes the network in place."""

    def __init__(self, network: MLP) -> None:
        self.network, self.parameters, self.steps = network, network.weights + network.biases, 0
        self.moments = [np.zeros((2, *parameter.shape), np.float32) for parameter in self.parameters]

    def step(self, gradients: list[Floats], rate: float, weight_decay: float = 0.0) -> None:
        self.steps += 1
        for parameter, gradient, (mean, square) in zip(self.parameters, gradients, self.moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 + 1e-16 - square)
            parameter -= rate * (1 - 0.99**self.steps) ** 0.5 * mean / np.sqrt(square)
        for matrix in self.network.weights:
            matrix *= 1 - rate * weight_decay
            matrix[np.abs(matrix) < 1e-15] = 0  # subnormal numbers slow every product they enter
