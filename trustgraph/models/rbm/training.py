"""Training the conditional RBM by contrastive divergence, in torch, touching only rated cells."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, one_hot

from trustgraph._util import limits
from trustgraph._util.arrays import Array, Floats, Indices
from trustgraph._util.progress import task
from trustgraph.errors import InputError
from trustgraph.models.rbm.machine import CrbmSettings, Rbm, nearest_levels
from trustgraph.sparse.csr import CSR

VALIDATION_SHARE = 0.1
PATIENCE = 3  # epochs without a better validation error
LEVEL_PRIOR = 4.0  # ratings' worth of the overall level shares that each item starts with
BATCHES = 64  # an epoch, or more where they would exceed BATCH_USERS
BATCH_USERS = 512
SHARED_RATE = 0.1  # per cell, for the weights that every batch moves; it falls with each epoch
A_SPREAD, B_SPREAD = 0.4, 0.02  # a wide shared A lets the hidden units see a user's leniency from the start


class Minibatch(NamedTuple):
    """Some users' rated cells, and the items that they are known to have rated or seen."""

    indptr: Tensor
    rows: Tensor
    items: Tensor
    visible: Tensor  # cells × levels, one-hot
    touched_indptr: Tensor
    touched_rows: Tensor
    touched_items: Tensor


class Trainer:
    """The weights of `Rbm` as tensors. A[i] is the item's own matrix plus one that all items share.

    Hidden units are centred on ½ while training, or W would spend its steps acting as a second visible bias.
    """

    def __init__(self, ratings: CSR, touched: CSR, width: int, levels: Floats, settings: CrbmSettings, seed: int):
        self.ratings, self.touched, self.levels, self.rate = ratings, touched, levels, settings.learning_rate
        if settings.device == "cuda" and not torch.cuda.is_available():
            raise InputError("device is 'cuda', but torch finds no GPU.")
        self.device = torch.device("cuda" if settings.device != "cpu" and torch.cuda.is_available() else "cpu")
        self.epochs = 0
        self.order = np.random.default_rng(seed)
        self.random = torch.Generator(self.device).manual_seed(seed)
        states = len(levels)
        units = ratings.indices.astype(np.int64) * states + nearest_levels(levels, ratings.values)
        counts = np.bincount(units, minlength=width * states).reshape(width, states)
        overall = (counts.sum(axis=0) + 1) / (counts.sum() + states)
        shares = (counts + LEVEL_PRIOR * overall) / (counts.sum(axis=1, keepdims=True) + LEVEL_PRIOR)
        self.visible_bias = self._tensor(np.log(shares).astype(np.float32))
        self.own = torch.zeros(width, states, settings.factors, device=self.device)
        self.shared = self._noise(states, settings.factors) * A_SPREAD
        self.b = self._noise(settings.factors, settings.hidden) * B_SPREAD
        self.d = torch.zeros(width, settings.hidden, device=self.device)
        self.hidden_bias = torch.zeros(settings.hidden, device=self.device)

    def weights(self) -> Rbm:
        """The finished machine, with the centring folded into the visible bias. Training can't go on after this."""
        a = self.own.add_(self.shared)
        tensors = a, self.b, self.d, self.visible_bias - a @ self.b.sum(1) / 2, self.hidden_bias
        return Rbm(self.levels, *(tensor.cpu().numpy() for tensor in tensors))

    def batch(self, users: Indices) -> Minibatch:
        rated, touched = self.ratings.take(users), self.touched.take(users)
        states = self._tensor(nearest_levels(self.levels, rated.values))
        return Minibatch(*self._cells(rated), one_hot(states, len(self.levels)).float(), *self._cells(touched))

    def item_factors(self, items: Tensor) -> Tensor:
        return self.own.index_select(0, items).add_(self.shared)

    def condition(self, batch: Minibatch) -> Tensor:
        """b + Σ_i r_i D[i]"""
        return embedding_bag(batch.touched_items, self.d, batch.touched_indptr, mode="sum") + self.hidden_bias

    def upward(self, batch: Minibatch, a: Tensor, visible: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """Each user's Σ_{i rated} A[i, v_i], and p(h = 1 | V, r)."""
        units = torch.arange(visible.numel(), device=self.device)
        indptr = batch.indptr * len(self.levels)
        sums = embedding_bag(units, a.flatten(0, 1), indptr, mode="sum", per_sample_weights=visible.flatten())
        return sums, torch.sigmoid(sums @ self.b + condition)

    def user_factors(self, hidden: Tensor, rows: Tensor) -> Tensor:
        return ((hidden - 0.5) @ self.b.T).index_select(0, rows)

    def downward(self, rows: Tensor, items: Tensor, a: Tensor, hidden: Tensor) -> Tensor:
        """p(v_i = k | h) for each cell."""
        latent = self.user_factors(hidden, rows)
        return torch.softmax(self.visible_bias[items] + (a * latent[:, None]).sum(2), dim=1)

    def step(self, batch: Minibatch) -> None:
        """One step of CD-1: move each weight by its statistic on the data less that on a reconstruction."""
        a, condition = self.item_factors(batch.items), self.condition(batch)
        sums, hidden = self.upward(batch, a, batch.visible, condition)
        visible_again = self.downward(batch.rows, batch.items, a, torch.bernoulli(hidden, generator=self.random))
        sums_again, hidden_again = self.upward(batch, a, visible_again, condition)

        latent, latent_again = self.user_factors(hidden, batch.rows), self.user_factors(hidden_again, batch.rows)
        shared_rate = SHARED_RATE / (1 + self.epochs / 2) / len(batch.items)
        self.b += shared_rate * (sums.T @ (hidden - 0.5) - sums_again.T @ (hidden_again - 0.5))
        self.hidden_bias += shared_rate * (hidden - hidden_again).sum(0)
        change = torch.mul(batch.visible[:, :, None], latent[:, None], out=a)  # `a` is large, and no longer needed
        change.addcmul_(visible_again[:, :, None], latent_again[:, None], value=-1)
        self.shared += shared_rate * (batch.visible.T @ latent - visible_again.T @ latent_again)
        self.own.index_add_(0, batch.items, change, alpha=self.rate)
        self.visible_bias.index_add_(0, batch.items, batch.visible - visible_again, alpha=self.rate)
        self.d.index_add_(0, batch.touched_items, (hidden - hidden_again)[batch.touched_rows], alpha=self.rate)

    def epoch(self) -> None:
        for users in self._batches(self.order.permutation(np.flatnonzero(self.ratings.sizes()))):
            self.step(self.batch(users))
        self.epochs += 1

    def error(self, held_out: CSR) -> float:
        """The RMSE of the expected levels after one mean-field pass."""
        squares, levels = 0.0, self._tensor(self.levels).float()
        for users in self._batches(np.flatnonzero(held_out.sizes())):
            batch, wanted = self.batch(users), held_out.take(users)
            _, hidden = self.upward(batch, self.item_factors(batch.items), batch.visible, self.condition(batch))
            _, rows, items = self._cells(wanted)
            expected = self.downward(rows, items, self.item_factors(items), hidden) @ levels
            squares += float(((expected - self._tensor(wanted.values)) ** 2).sum())
        return float(np.sqrt(squares / len(held_out.values)))

    def _batches(self, users: Indices) -> list[Indices]:
        size = min(BATCH_USERS, max(16, self.ratings.n_rows() // BATCHES))
        return [users[start : start + size] for start in range(0, len(users), size)]

    def _cells(self, csr: CSR) -> tuple[Tensor, Tensor, Tensor]:
        return self._tensor(csr.indptr[:-1]), self._tensor(csr.row_indices()).long(), self._tensor(csr.indices).long()

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _noise(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.random, device=self.device)


def train(ratings: CSR, seen: CSR, width: int, settings: CrbmSettings, seed: int) -> Rbm:
    """Find the best number of epochs on a validation slice, then train that long on everything."""
    levels = levels_of(ratings.values)
    with task("Training the CRBM"):
        epochs = _best_epochs(ratings, seen, width, levels, settings, seed)
        trainer = Trainer(ratings, ratings.merged(seen), width, levels, settings, seed)
        with task("Epochs on all ratings", epochs) as advance:
            for _ in range(epochs):
                trainer.epoch()
                advance(1)
    return trainer.weights()


def levels_of(ratings: Floats) -> Floats:
    """The distinct ratings, or ten even steps across a scale that has too many."""
    levels = np.unique(ratings) if len(ratings) else np.ones(1)
    return levels if len(levels) <= limits.RATING_LEVELS else np.linspace(levels[0], levels[-1], 10)


def _best_epochs(ratings: CSR, seen: CSR, width: int, levels: Floats, settings: CrbmSettings, seed: int) -> int:
    hidden = np.random.default_rng(seed).random(len(ratings.values)) < VALIDATION_SHARE
    if not hidden.any() or len(levels) == 1:
        return 0
    kept, held_out = ratings.where(~hidden), ratings.where(hidden)
    trainer = Trainer(kept, kept.merged(seen), width, levels, settings, seed)
    errors = [trainer.error(held_out)]
    while len(errors) <= min(settings.max_epochs, int(np.argmin(errors)) + PATIENCE):
        trainer.epoch()
        errors.append(np.nan_to_num(trainer.error(held_out), nan=np.inf))
    return int(np.argmin(errors))
