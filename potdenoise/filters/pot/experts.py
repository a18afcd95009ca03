"""The energy of a product of experts (equations 3 and 9) and its gradients."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from potdenoise.arrays import Array
from potdenoise.kernels.compiled import kernel


@dataclass(frozen=True)
class Experts:
    """E(x) = Σᵢ αᵢ log(1 + ½ Σⱼ Wᵢⱼ |Jⱼᵀx|^β). Points x and their responses z = Jᵀx are rows."""

    filters: Array  # J (dimensions, experts)
    alpha: Array  # (experts,)
    pooling: Array | None = None  # W (experts, experts); None is the identity
    beta: float = 2.0

    def rates(self, responses: Array) -> Array:
        """1 + ½ W|z|^β: the rates of equation 7, and 1/γ in equation 11."""
        rates = self._activities(responses)
        if self.pooling is not None:
            rates = rates @ self.pooling.T
        rates += 1
        return rates

    def per_filter(self, precisions: Array) -> Array:
        """Wᵀu: the experts' precisions, handed down to the filters that they pool."""
        return precisions if self.pooling is None else precisions @ self.pooling

    def energy(self, points: Array) -> Array:
        return np.log(self.rates(points @ self.filters)) @ self.alpha

    def slopes(self, responses: Array, rates: Array) -> Array:
        """∂E/∂z."""
        slopes = self.per_filter(self.alpha / rates)
        _times_derivative(slopes, responses, self.beta)
        return slopes

    def gradients(
        self, points: Array, responses: Array, rates: Array, names: Collection[str]
    ) -> dict[str, Array]:
        """The mean energy's gradient for J and, if they are in `names`, for log α and log W."""
        shares = points / len(points)
        gradients = {"filters": shares.T @ self.slopes(responses, rates)}
        if "alpha" in names:
            gradients["alpha"] = self.alpha * np.log(rates).mean(axis=0)
        if "pooling" in names and self.pooling is not None:
            precisions = self.alpha / len(points) / rates
            gradients["pooling"] = self.pooling * (precisions.T @ self._activities(responses))
        return gradients

    def _activities(self, responses: Array) -> Array:
        activities = np.square(responses) if self.beta == 2 else np.abs(responses) ** self.beta
        activities *= 0.5
        return activities


@kernel
def _times_derivative(values: Array, responses: Array, beta: float) -> None:
    """Multiply `values` by the derivative of ½|z|^β, which is taken as 0 at 0."""
    values, responses = values.reshape(-1), responses.reshape(-1)
    if beta == 2:
        for index in range(len(values)):
            values[index] *= responses[index]
    elif beta == 1:
        for index in range(len(values)):
            values[index] *= 0.5 * np.sign(responses[index])
    else:
        for index, response in enumerate(responses):
            values[index] *= beta / 2 * abs(response) ** beta / response if response else 0.0


def torus_pooling(side: int) -> Array:
    """Weights of 1/9 from each point of a periodic square grid to itself and its 8 neighbours."""
    ring = sum(np.roll(np.eye(side), shift, axis=0) for shift in (-1, 0, 1))
    return np.kron(ring, ring) / 9
