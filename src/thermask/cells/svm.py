"""Step 5 of the paper, at run time: one-against-one RBF machines, as plain arrays."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Duel:
    """The machine for two classes. A positive decision is a vote for `second`."""

    first: int
    second: int
    support: np.ndarray
    weights: np.ndarray
    bias: float
    sigma: float
    penalty: float

    def kernel(self, scaled: np.ndarray) -> np.ndarray:
        """(samples, support vectors): exp(-distance^2 / (2 sigma^2))."""
        exponent = scaled @ self.support.T
        exponent -= 0.5 * np.einsum("ij,ij->i", scaled, scaled)[:, None]
        exponent -= 0.5 * np.einsum("ij,ij->i", self.support, self.support)
        exponent /= self.sigma**2
        # The floor keeps clear of subnormal numbers, which are a hundred times slower.
        return np.exp(np.maximum(exponent, -30, out=exponent), out=exponent)


@dataclass(frozen=True, eq=False)
class PairwiseSvm:
    """Every pair of classes has a machine with its own C (`penalty`) and sigma."""

    classes: int
    mean: np.ndarray
    scale: np.ndarray
    duels: list[Duel]

    def standardise(self, features: np.ndarray) -> np.ndarray:
        return ((features - self.mean) / self.scale).astype(np.float32)

    def margins(self, features: np.ndarray) -> np.ndarray:
        """(samples, classes, classes): by how much the first class beats the second."""
        scaled = self.standardise(features)
        margins = np.zeros((len(features), self.classes, self.classes), np.float32)
        for duel in self.duels:
            decision = duel.kernel(scaled) @ duel.weights + duel.bias
            margins[:, duel.second, duel.first] = decision
            margins[:, duel.first, duel.second] = -decision
        return margins

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The class with the most votes; the summed margins settle a tie."""
        return winners(self.margins(features))


def winners(margins: np.ndarray) -> np.ndarray:
    """The class that wins each sample's vote."""
    return ((margins > 0).sum(axis=2) + 0.4 * np.tanh(margins.sum(axis=2))).argmax(axis=1)
