"""Limits on the alloys and properties for which the model gives a number."""

from enum import IntEnum

import numpy as np

from mgtools.arrays import Floats, Mask
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.elements import ELEMENTS
from mgtools.chemistry.traces import TRACE_ELEMENTS
from mgtools.predictors.alloy.composition_batch import ELEMENT_INDEX, CompositionBatch
from mgtools.predictors.alloy.outputs import SUPERCOOLED_RANGE
from mgtools.records.evidence import FLUXED_FAMILY_MINIMUMS

MAX_IMPURITY_PERCENT = 0.5
"""O + N, in at.%. That is about 1,000 ppm of oxygen by mass in a Zr alloy."""
MAGNETIC_RADIUS_PERCENT = 12.0
"""A magnetic property is predicted only this near a measurement: a few percent of Cr or Mo can end ferromagnetism."""
MIN_SOLVENT_FRACTION = 0.92
MAX_SOLUTION_SIZE_MISMATCH, MIN_SOLUTION_ENTHALPY_KJ_MOL = 0.055, -12
"""Solid solutions form up to a mismatch of 6.6% and down to about -12 kJ/mol (Guo et al. 2013). Glasses lie beyond."""
MIN_DEMIXING_ENTHALPY_KJ_MOL = 2
"""The bounds of the synthetic negatives' classes: dilute alloys, solid solutions and demixing melts."""

_MIN_FE_CO_FRACTION, _MIN_NI_FRACTION = 0.15, 0.7
"""A rule of thumb: with less of both, a glass is not ferromagnetic at room temperature."""
_HAS_4F_MOMENT = np.array([58 <= ELEMENTS[symbol].number <= 70 for symbol in ELEMENT_INDEX], np.float32)
_LANTHANIDE_TOLERANCE = 0.02
_IS_METALLOID = np.isin(list(ELEMENT_INDEX), ("B", "C", "P", "Si")).astype(np.float32)
_MIN_METALLOID_FRACTION = 0.12
"""With less, an Fe-rich glass is a weak ferromagnet, and its low saturation says nothing about the Co analogue."""
_MAX_INTERVAL_RATIO = 2.0
_MAX_INTERVAL_RATIO_BY_NAME = dict.fromkeys(("coercivity_a_m", "critical_cooling_rate_k_s", SUPERCOOLED_RANGE), 10.0)


class Support(IntEnum):
    """Whether a prediction is usable, and if not, why."""

    SUPPORTED = 0
    NOT_MODELLED = 1
    NOT_MAGNETIC = 2
    NO_NEARBY_MEASUREMENT = 3
    INTERVAL_TOO_WIDE = 4


def has_excess_impurities(composition: Composition, oxygen_ppm: float | None = None) -> bool:
    """Return whether O + N exceed `MAX_IMPURITY_PERCENT`. `oxygen_ppm` is an analysis by mass."""
    percents = composition.atomic_percent
    if oxygen_ppm:
        molar_mass = sum(ELEMENTS[symbol].mass * percent / 100 for symbol, percent in percents.items())
        percents["O"] = max(percents.get("O", 0), 1e-4 * oxygen_ppm * molar_mass / ELEMENTS["O"].mass)
    return round(sum(percents.get(symbol, 0) for symbol in TRACE_ELEMENTS), 2) > MAX_IMPURITY_PERCENT


def get_max_interval_ratio(name: str) -> float:
    """Return the largest usable ratio between the ends of the 80% interval of the property `name`."""
    return _MAX_INTERVAL_RATIO_BY_NAME.get(name, _MAX_INTERVAL_RATIO)


def mask_ferromagnetic(batch: CompositionBatch) -> Mask:
    """Return which alloys have enough Fe, Co or Ni to be ferromagnetic at room temperature."""
    iron, cobalt, nickel = (batch.dense_fractions[:, ELEMENT_INDEX[symbol]] for symbol in ("Fe", "Co", "Ni"))
    return (iron + cobalt >= _MIN_FE_CO_FRACTION) | (nickel >= _MIN_NI_FRACTION)


def mask_usually_fluxed(batch: CompositionBatch) -> Mask:
    """Return which alloys are in the class whose published rods are usually fluxed."""
    fractions = batch.dense_fractions
    conditions = [
        100 * fractions[:, [ELEMENT_INDEX[symbol] for symbol in symbols]].sum(axis=1) >= min_percent - 1e-3
        for symbols, min_percent in FLUXED_FAMILY_MINIMUMS.items()
    ]
    return np.asarray(np.all(conditions, axis=0))


def mask_near_measurement(batch: CompositionBatch, measured_fractions: Floats, name: str) -> Mask:
    """Return which alloys are within `MAGNETIC_RADIUS_PERCENT` of `measured_fractions`, [measured, all elements].

    For the saturation of a metal-metalloid glass, Co counts as Fe, since the magnetic valence prior accounts for the
    exchange. That prior ignores 4f moments, so a measurement does not support an alloy with more lanthanides.
    """
    fractions, measured_fractions = batch.dense_fractions.copy(), measured_fractions.copy()
    if name == "saturation_t":
        for array in (fractions, measured_fractions):
            rows = array @ _IS_METALLOID >= _MIN_METALLOID_FRACTION
            array[rows, ELEMENT_INDEX["Fe"]] += array[rows, ELEMENT_INDEX["Co"]]
            array[rows, ELEMENT_INDEX["Co"]] = 0
    overlap = np.zeros((len(fractions), len(measured_fractions)), np.float32)
    for element in np.flatnonzero(fractions.any(axis=0)):
        overlap += np.minimum(fractions[:, element, None], measured_fractions[:, element])
    lanthanides, measured_lanthanides = fractions @ _HAS_4F_MOMENT, measured_fractions @ _HAS_4F_MOMENT
    is_comparable = lanthanides[:, None] <= measured_lanthanides + _LANTHANIDE_TOLERANCE
    return np.asarray((is_comparable & (100 * (1 - overlap) <= MAGNETIC_RADIUS_PERCENT)).any(axis=1))
