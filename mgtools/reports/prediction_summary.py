"""How a prediction is rounded and worded. Every tool formats its predictions with these functions."""

import math
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Mask
from mgtools.predictors.alloy.applicability import MAGNETIC_RADIUS_PERCENT, Support
from mgtools.predictors.alloy.distributions import LogNormalDistribution
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.predictors.alloy.posterior import LabOffset
from mgtools.predictors.alloy.standard_normal import Z_80
from mgtools.predictors.alloy.training_coverage import MAX_ELEMENT_COUNT_CLASS, MIN_ALLOYS_PER_ELEMENT, TrainingCoverage
from mgtools.records.properties import ALL_PROPERTIES
from mgtools.records.vocabulary import BULK_THRESHOLD_MM, Route
from mgtools.results import Result, make_optional_field

UNLIKELY_PROBABILITY = 0.3
CONFIDENT_PROBABILITY = 0.7
"""A probability is worded `unlikely` below the first, `likely` from the second, and `uncertain` between them."""
MIN_BULK_PROBABILITY_FOR_DMAX = 0.2
MAX_INTERVAL_RATIO = 10
"""An 80% interval whose ends differ by a larger factor is too wide to use."""

FLUXED_FAMILY_NOTE = (
    "Pd and Pt glasses with P or Si are usually fluxed in B2O3. Their predicted sizes are without a flux, and rest on "
    "an assumed share of the fluxed sizes. Flux the melt, and go by the measured sizes."
)
NO_METAL_REASON = "it contains no metal"
SULFUR_REASON = "no mixing enthalpy is tabulated for S, so the model takes those of P"
ELEMENT_COUNT_REASON = "it has more elements than any training alloy"

_DECIMALS_BY_NAME = {DMAX: 1, "density_g_cm3": 2, "saturation_t": 2, "reduced_tg": 3, "gamma": 3} | dict.fromkeys(
    ("tg_k", "tx_k", "tl_k", "curie_k", "supercooled_range_k"), 0
)
_MISSING_ESTIMATE_REASONS = {
    Support.NOT_MODELLED: "the model predicts it no better than a constant",
    Support.NOT_MAGNETIC: "there is too little Fe, Co or Ni",
    Support.NO_NEARBY_MEASUREMENT: f"there is no comparable measured value within {MAGNETIC_RADIUS_PERCENT:g} at.%",
    Support.INTERVAL_TOO_WIDE: "the interval would be too wide to use",
}


class Estimate(Result):
    """A value and its 80% interval."""

    value: float
    low: float
    high: float
    condition: str | None = make_optional_field()


class PredictionSummary(NamedTuple):
    """The rounded predictions for one alloy. A probability of a rod is None if the alloy has too much O or N."""

    glass_probability: float | None
    bulk_probability: float | None
    ribbon_probability: float
    glass_probability_at_size: float | None
    estimates: dict[str, Estimate | None]
    """By each name in `PREDICTED_QUANTITIES`."""
    missing_estimates: dict[str, Support]
    """For an alloy that is expected to form a glass, the reason for each estimate that is None."""
    calibrated: bool
    out_of_distribution_reasons: list[str]
    """For the requested route."""
    is_rod_out_of_distribution: bool
    influential_record_ids: list[int]
    """The user's records that changed the prediction, the strongest first."""
    is_usually_fluxed: bool = False
    """Whether `FLUXED_FAMILY_NOTE` applies."""


def round_probability(probability: float) -> float:
    """Round `probability` to two decimals and clip it to [0.01, 0.99]."""
    return min(max(round(probability, 2), 0.01), 0.99)


def round_value(name: str, value: float) -> float:
    """Round a value of the quantity `name` to its usual decimals, or to three significant digits, but never to 0."""
    if name in _DECIMALS_BY_NAME:
        return round(value, _DECIMALS_BY_NAME[name]) or float(f"{value:.1g}")
    return float(f"{value:.3g}")


def format_dmax(median_mm: float) -> str:
    """Format a predicted Dmax. Below 1 mm its digits only rank alloys, so they are not shown."""
    rounded_mm = round_value(DMAX, median_mm)
    return f"{rounded_mm:g} mm" if rounded_mm >= BULK_THRESHOLD_MM else "under 1 mm"


def format_probability(probability: float, *, is_unknown: bool = False) -> str:
    """Format a probability as in `likely (0.88)`. `is_unknown` marks an alloy outside the training data."""
    probability = round_probability(probability)
    if probability >= CONFIDENT_PROBABILITY:
        qualifier = "likely"
    elif is_unknown:
        qualifier = "unknown"
    else:
        qualifier = "unlikely" if probability < UNLIKELY_PROBABILITY else "uncertain"
    return f"{qualifier} ({probability:.2f})"


def mask_usable_intervals(distribution: LogNormalDistribution) -> Mask:
    """Return which alloys have an 80% interval within `MAX_INTERVAL_RATIO`."""
    return np.asarray(2 * Z_80 * distribution.log_sd <= math.log(MAX_INTERVAL_RATIO))


def build_estimates(
    name: str, distribution: LogNormalDistribution, is_displayed: Mask, condition: str | None = None
) -> list[Estimate | None]:
    """Return the rounded median and interval of each alloy that `is_displayed` and has a usable interval."""
    columns = (distribution.median, *distribution.get_interval(), is_displayed & mask_usable_intervals(distribution))
    return [
        Estimate(
            value=round_value(name, median),
            low=round_value(name, low),
            high=round_value(name, high),
            condition=condition,
        )
        if is_usable
        else None
        for median, low, high, is_usable in zip(*(column.tolist() for column in columns), strict=True)
    ]


def describe_missing_estimate(support: Support) -> str:
    """Return why there is no estimate, as a clause that follows `because`."""
    return _MISSING_ESTIMATE_REASONS[support]


def describe_lab_offset(offset: LabOffset, name: str = DMAX) -> str | None:
    """Return a sentence on the lab's offset in the quantity `name`, or None if the offset is not significant."""
    if not offset.is_significant:
        return None
    decimals = 2 if min(abs(offset.low - 1), abs(offset.high - 1)) >= 0.005 else 3
    ratio, low, high = (f"{value:.{decimals}f}" for value in (offset.ratio, offset.low, offset.high))
    return (
        f"Your lab's {ALL_PROPERTIES[name].label} is about {ratio} times ({low} to {high}) what published results "
        "imply, and the predictions allow for that."
    )


def describe_calibration(coverage: TrainingCoverage, route: Route, element_count: int) -> str:
    """Return whether the probability of a glass by `route` is calibrated, and on how many failures it rests."""
    failure_count = coverage.count_failures(route, element_count)
    if element_count >= MAX_ELEMENT_COUNT_CLASS:
        size = f"{MAX_ELEMENT_COUNT_CLASS} or more elements"
    else:
        size = f"{element_count} elements" if element_count > 1 else "one element"
    alloys = f"{'melt-spun' if route == 'unknown' else route} alloys of {size}"
    field = "bulk_probability" if route == "cast" else "glass_probability"
    if coverage.is_calibrated(route, element_count):
        return (
            f"{field} is calibrated on published {alloys}, {failure_count} failures in glass-forming systems among "
            "them. Those were tried because they looked promising, so it runs high for elements picked at random."
        )
    failures = f"only {failure_count} failure{'s' * (failure_count > 1)}" if failure_count else "no failure"
    return (
        f"{field} is uncalibrated: for {alloys}, the training data has {failures} in a glass-forming system, so it "
        "cannot show where a glass ends. Use it to rank alloys, not as odds."
    )


def describe_element_gap(coverage: TrainingCoverage, symbol: str) -> str:
    """Return why an amount of `symbol` that `coverage` does not cover is outside the training data."""
    if (count := coverage.get_alloy_count(symbol)) < MIN_ALLOYS_PER_ELEMENT:
        return f"{symbol} is in {f'only {count}' if count else 'none'} of the training alloys"
    return f"no training alloy has more than {coverage.get_max_percent(symbol):.3g} at.% of {symbol}"


def describe_novelty(route: Route) -> str:
    """Return why an alloy with a novelty above 1 for `route` is outside the training data."""
    samples = {"deposited": "deposited as a film", "milled": "milled"}.get(route, "quenched from the melt")
    return f"the training data has no similar alloy that was {samples}"
