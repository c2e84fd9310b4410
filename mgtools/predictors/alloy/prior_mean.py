"""Conversion of the networks' outputs to the prior of each Gaussian process."""

from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats
from mgtools.predictors.alloy.featurizer import BASELINE_NAMES
from mgtools.predictors.alloy.outputs import DMAX, FORMATION_HEADS, PROPERTY_OUTPUTS, RIBBON

BASELINE_BY_PROPERTY = {
    "density_g_cm3": "density",
    **dict.fromkeys(("tg_k", "tx_k", "tl_k"), "melting_point"),
    **dict.fromkeys(("youngs_modulus_gpa", "shear_modulus_gpa", "bulk_modulus_gpa"), "cohesive_energy_density"),
    **dict.fromkeys(("hardness_hv", "yield_strength_mpa"), "cohesive_energy_density"),
    "saturation_t": "polarization",
}
"""The physical estimate to which a property is proportional. The network learns the ratio."""

_GATE_LOG_ODDS = 3.0
"""The gate is half open where a head's log-odds are this far below zero."""
_CRYSTAL_SCORE = -1.75
"""The prior outcome score behind a closed gate."""
_NO_ROD_PENALTY, _NO_RIBBON_PENALTY = 1.2, 2.3
"""On ln Dmax. The first takes a thin rod to a few tenths of a millimetre, and both to the thickness of a ribbon."""
_ROD_GATE_LOG_ODDS = 1.5
"""The first penalty is half applied where the log-odds of a rod are this far below zero. The head learns that a glass
known only as a ribbon is thin, which is an assumption, so a moderate doubt is not enough."""
_RIBBON_GATE_LOG_ODDS = 2.0
"""The second is half applied at these log-odds of a ribbon, since an alloy that casts as a rod is a sure ribbon."""
_SCALE_PER_PENALTY = 0.1
"""The penalty is uncertain, so it widens the prior."""


class PriorTerms(NamedTuple):
    """The prior is `fixed + gate * (intercept + slope * regressor) + scale * f(x)`, with f a stationary GP.

    The slope shrinks the network, so that its errors and those of the GP partly cancel.
    """

    regressor: Floats
    fixed: Floats
    gate: Floats
    scale: Floats

    def compute_mean(self, intercept: float, slope: float) -> Floats:
        """Return the prior mean for the fitted `intercept` and `slope`."""
        return self.fixed + self.gate * (intercept + slope * self.regressor)


def get_baseline(output: str, baselines: Floats) -> Floats:
    """Return the logarithm of the physical estimate of `output`, or zeros if it has none."""
    if output not in BASELINE_BY_PROPERTY:
        return np.zeros(len(baselines), np.float32)
    return baselines[:, BASELINE_NAMES.index(BASELINE_BY_PROPERTY[output])]


def compute_prior_terms(output: str, heads: Floats, baselines: Floats) -> PriorTerms:
    """Return the prior of `output` from `heads`, the [alloys, heads] outputs of its network."""
    ones = np.ones(len(heads), np.float32)
    if output in PROPERTY_OUTPUTS:
        return PriorTerms(heads[:, PROPERTY_OUTPUTS.index(output)], get_baseline(output, baselines), ones, ones)

    columns = dict(zip(FORMATION_HEADS, heads.T, strict=True))
    glass_former = _compute_sigmoid(columns["glass_former"] + _GATE_LOG_ODDS)
    if output == "printed":
        rod = glass_former * _compute_sigmoid(columns[RIBBON]) * _compute_sigmoid(columns["bulk"])
        return PriorTerms(ones, 2 * rod - 1, 0 * ones, ones)
    if output == DMAX:
        # Only rods have a published size, so the GP alone would give every alloy a rod.
        no_rod = _compute_sigmoid(-2 * (columns["bulk"] + _ROD_GATE_LOG_ODDS))
        no_ribbon = 1 - glass_former * _compute_sigmoid(columns[RIBBON] - _RIBBON_GATE_LOG_ODDS)
        penalty = _NO_ROD_PENALTY * no_rod + _NO_RIBBON_PENALTY * no_ribbon
        return PriorTerms(columns[DMAX], -penalty, ones, 1 + _SCALE_PER_PENALTY * penalty)

    gate = glass_former if output == RIBBON else _compute_sigmoid(columns[output] + _GATE_LOG_ODDS)
    return PriorTerms(np.tanh(columns[output] / 2), _CRYSTAL_SCORE * (1 - gate), gate, ones)


def _compute_sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
