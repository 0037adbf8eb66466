"""Backpropagation and Adam for the MLP. They are compiled, and so kept apart from what a prediction imports."""

from collections.abc import Callable

import numpy as np

from trustgraph._util.arrays import Floats
from trustgraph._util.compiled import kernel
from trustgraph.models.blend.mlp import MLP


def gradients(network: MLP, inputs: Floats, loss_gradient: Callable[[Floats], Floats]) -> list[Floats]:
    """Of the weights, then of the biases. `loss_gradient` gives that of the outputs."""
    *layers, outputs = network.activations(inputs, _rectify)
    deltas, of_weights, of_biases = loss_gradient(outputs), [], []
    for matrix, layer in zip(network.weights[::-1], layers[::-1], strict=True):
        of_weights.append(layer.T @ deltas)
        of_biases.append(np.ones(len(deltas), deltas.dtype) @ deltas)
        if layer is not inputs:
            deltas = _where_active(np.dot(deltas, matrix.T), layer)
    return of_weights[::-1] + of_biases[::-1]


class Adam:
    """Adam, with an L2 penalty or decoupled weight decay (Loshchilov and Hutter 2019). It changes the network."""

    def __init__(self, network: MLP, penalty: float = 0.0, weight_decay: float = 0.0) -> None:
        self.parameters = [each.reshape(-1, copy=False) for each in network.weights + network.biases]
        self.penalty, self.steps = penalty, 0
        self.decays = [weight_decay] * len(network.weights) + [0.0] * len(network.biases)
        self.moments = [np.zeros((2, len(parameter)), np.float32) for parameter in self.parameters]

    def step(self, gradients: list[Floats], rate: float) -> None:
        self.steps += 1
        size = rate * (1 - 0.99**self.steps) ** 0.5
        for parameter, gradient, moments, decay in zip(
            self.parameters, gradients, self.moments, self.decays, strict=True
        ):
            _update(parameter, gradient.ravel(), moments, *np.array([size, self.penalty, 1 - rate * decay], np.float32))


@kernel
def _rectify(layer: Floats, biases: Floats) -> Floats:
    for row in range(len(layer)):
        for unit in range(len(biases)):
            layer[row, unit] = max(layer[row, unit] + biases[unit], np.float32(0))
    return layer


@kernel
def _where_active(deltas: Floats, layer: Floats) -> Floats:
    flat, active = deltas.ravel(), layer.ravel()
    for cell in range(len(flat)):
        flat[cell] *= active[cell] > 0
    return deltas


@kernel
def _update(parameter: Floats, gradient: Floats, moments: Floats, size: float, penalty: float, kept: float) -> None:
    mean, square = moments[0], moments[1]
    for k in range(len(parameter)):
        slope = gradient[k] + penalty * parameter[k]
        mean[k] += np.float32(0.1) * (slope - mean[k])
        square[k] += np.float32(0.01) * (slope * slope + np.float32(1e-16) - square[k])
        value = (parameter[k] - size * mean[k] / np.sqrt(square[k])) * kept
        parameter[k] = value if abs(value) > 1e-15 else 0  # subnormal numbers slow every product they enter
