"""The one way in which the benchmarks fit weights."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def logistic(signs: Floats, truths: NDArray[np.bool_], importance: Floats | float = 1, restraint: float = 1) -> Floats:
    """Logistic regression by Newton's method. `restraint` draws the weights towards 0."""
    weights = np.zeros(signs.shape[1])
    for _ in range(20):
        predicted = 1 / (1 + np.exp(-signs @ weights))
        slope = signs.T @ (importance * (truths - predicted)) - restraint * weights
        curvature = (signs.T * importance * predicted * (1 - predicted)) @ signs + restraint * np.eye(len(weights))
        weights += np.linalg.solve(curvature, slope)
    return weights
