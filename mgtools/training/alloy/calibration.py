"""Calibrates the intervals on the predictions for held-out inner folds."""

from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats
from mgtools.predictors.alloy.alloy_model import OutputHyperparameters
from mgtools.predictors.alloy.standard_normal import Z_80

_SD_SCALE_RANGE = (0.3, 3)
_MAX_RELATIVE_ERROR = 0.9
"""A property is predicted only if its held-out error is at most this fraction of a constant's."""


class HeldOutPredictions(NamedTuple):
    """One entry per alloy, on the latent scale."""

    truths: Floats
    means: Floats
    latent_variances: Floats
    constants: Floats
    """The training median, as a baseline."""


def scale_variances(hyperparameters: OutputHyperparameters, held_out: HeldOutPredictions) -> OutputHyperparameters:
    """Scale all variances by one factor, which leaves the mean as it is, so that the 80% interval covers 80%."""
    _, _, signal_variance, study_variance, noise_variances = hyperparameters
    sds = np.sqrt(held_out.latent_variances + study_variance + noise_variances[0])
    scale = np.clip(np.quantile(np.abs(held_out.truths - held_out.means) / sds, 0.8) / Z_80, *_SD_SCALE_RANGE) ** 2
    return hyperparameters._replace(
        signal_variance=scale * signal_variance,
        study_variance=scale * study_variance,
        noise_variances=scale * noise_variances,
    )


def is_better_than_constant(held_out: HeldOutPredictions) -> bool:
    """Return whether the mean absolute error is at most `_MAX_RELATIVE_ERROR` of the training median's."""
    truths, means, _, constants = held_out
    return bool(np.abs(truths - means).sum() <= _MAX_RELATIVE_ERROR * np.abs(truths - constants).sum())
