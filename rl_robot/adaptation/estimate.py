"""Fitted values, with how sure they are."""

from typing import Any, NamedTuple

import numpy as np

from rl_robot.adaptation.stoppages import LONGEST
from rl_robot.core.arrays import Array

BEYOND_DOUBT = 5  # standard errors
DELAY_MARGIN = 0.005  # s on either side of a measured delay, for training


class Estimate(NamedTuple):
    name: str
    unit: str = ""
    configured: float = np.nan
    value: float = np.nan
    error: float = np.nan  # about one standard deviation
    is_determined: bool = True

    def as_json(self) -> dict[str, Any]:
        """With None for a figure that does not apply."""
        figures = {name: float(getattr(self, name)) for name in ("configured", "value", "error")}
        known = {name: value if np.isfinite(value) else None for name, value in figures.items()}
        return self._asdict() | known | {"is_determined": bool(self.is_determined)}


def is_determined(change: Array, errors: Array, precision: Array | float) -> Array:
    """Known as well as wanted, or at least well enough to say that the config is wrong."""
    return np.asarray((errors < precision) | (np.abs(change) > BEYOND_DOUBT * errors))


def delay_range(low: float, high: float) -> list[float]:
    widened = np.array([low - DELAY_MARGIN, high + DELAY_MARGIN])
    return list(widened.clip(0, LONGEST).round(4).tolist())


def standard_errors(jacobian: Array, residuals: Array, prior_rows: int) -> Array:
    return np.asarray(np.sqrt(np.diag(covariance(jacobian, residuals, prior_rows))))


def covariance(jacobian: Array, residuals: Array, prior_rows: int, repeats: float = 1.0) -> Array:
    """Of a least-squares fit whose last rows are priors, each scaled by its standard deviation.

    A model's errors are smooth, so neighbouring residuals count as fewer independent ones.
    `repeats` is the number of residuals for each measurement.
    """
    data, priors = np.split(jacobian, [len(jacobian) - prior_rows])
    errors = residuals[: len(data)]
    variance = max(float(np.mean(errors**2)), 1e-2)
    alike = np.clip(np.mean(errors[1:] * errors[:-1]) / variance, 0, 0.99)
    variance *= repeats
    information = data.T @ data * (1 - alike) / (1 + alike) / variance + priors.T @ priors
    return np.asarray(np.linalg.inv(information))
