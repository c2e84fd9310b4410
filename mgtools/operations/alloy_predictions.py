"""Runs the alloy posterior and decides which of its numbers an answer shows."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from mgtools.arrays import Floats, Mask
from mgtools.cancellation import stop_if_cancelled
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.elements import ELEMENTS, SUPPORTED_ELEMENTS
from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.predictors.alloy.applicability import Support, has_excess_impurities, mask_usually_fluxed
from mgtools.predictors.alloy.composition_batch import ELEMENT_INDEX, CompositionBatch
from mgtools.predictors.alloy.outputs import DMAX, LIKELY_PROBABILITY, MEASURED_PROPERTIES, PREDICTED_QUANTITIES, RIBBON
from mgtools.predictors.alloy.posterior import AlloyPosterior, LabOffset
from mgtools.predictors.alloy.predictions import AlloyPrediction
from mgtools.records.vocabulary import Route
from mgtools.reports import prediction_summary
from mgtools.reports.prediction_summary import (
    MIN_BULK_PROBABILITY_FOR_DMAX,
    Estimate,
    PredictionSummary,
    build_estimates,
    mask_usable_intervals,
    round_probability,
)

_BATCH_SIZE = 1024
_ROD_ROUTES = ("cast", "printed")
"""The routes whose probability is that of a 1 mm rod."""
_MELT_QUANTITIES = ("tl_k", "reduced_tg", "gamma", "critical_cooling_rate_k_s")
"""These are learned from melt-quenched glasses, whose liquidus is low. An alloy glassy only as a film gets none."""
_MIN_COVERED_PERCENT = 0.5
"""A smaller amount of an element does not put an alloy outside the training data."""
_ROUNDING_MARGIN = 0.005
"""Thresholds apply to the rounded probability, which is the one that the reader sees."""
_METAL_INDICES = [index for symbol, index in ELEMENT_INDEX.items() if ELEMENTS[symbol].kind == "metal"]


def summarize_predictions(
    posterior: AlloyPosterior, compositions: Sequence[Composition], route: Route, size_mm: float | None = None
) -> Iterator[PredictionSummary]:
    """Yield the rounded predictions of each of `compositions`. `size_mm` adds the probability of such a rod."""
    for batch_compositions in batched(compositions, _BATCH_SIZE, strict=False):
        stop_if_cancelled()
        prediction = posterior.predict(CompositionBatch.from_compositions(batch_compositions))
        yield from _summarize_batch(posterior.model, prediction, batch_compositions, route, size_mm)


def list_lab_offsets(posterior: AlloyPosterior, summaries: Sequence[PredictionSummary]) -> dict[str, LabOffset]:
    """Return the significant offsets of the user's lab: of Dmax, and of each property that `summaries` estimate."""
    names = [
        DMAX,
        *(name for name in MEASURED_PROPERTIES if any(summary.estimates[name] for summary in summaries)),
    ]
    return {name: offset for name in names if (offset := posterior.get_lab_offset(name)).is_significant}


def compute_estimate_mask(prediction: AlloyPrediction, name: str, route: Route) -> Mask:
    """Return for which alloys an assessment has an estimate of the quantity `name`."""
    mask = _mask_relevant(prediction, name, route)
    if mask.any() and (mask := mask & prediction.is_supported(name)).any():
        return mask & mask_usable_intervals(prediction.get_distribution(name))
    return mask


def compute_out_of_distribution_mask(model: AlloyModel, prediction: AlloyPrediction, route: Route) -> Mask:
    """Return which alloys are outside the training data of `route`."""
    return np.asarray(np.any(list(find_coverage_gaps(model, prediction, route).values()), axis=0))


def find_coverage_gaps(model: AlloyModel, prediction: AlloyPrediction, route: Route) -> dict[str, Mask]:
    """Return each way to be outside the training data of `route`, in words, with the alloys to which it applies."""
    fractions, coverage = prediction.batch.dense_fractions, model.coverage
    element_counts = np.count_nonzero(fractions, axis=1)
    percents = np.where(element_counts[:, None] > 1, (100 * fractions).round(3), 0)
    is_present = percents >= _MIN_COVERED_PERCENT

    gaps: dict[str, Mask] = {}
    for index in np.flatnonzero(is_present.any(axis=0)):
        symbol, amounts = SUPPORTED_ELEMENTS[index], percents[:, index]
        if not coverage.is_element_covered(symbol, amounts.max()):
            is_covered = np.array([coverage.is_element_covered(symbol, amount) for amount in amounts.tolist()])
            gaps[prediction_summary.describe_element_gap(coverage, symbol)] = is_present[:, index] & ~is_covered
    return gaps | {
        prediction_summary.SULFUR_REASON: is_present[:, ELEMENT_INDEX["S"]],
        prediction_summary.NO_METAL_REASON: np.asarray(~fractions[:, _METAL_INDICES].any(axis=1)),
        prediction_summary.ELEMENT_COUNT_REASON: np.asarray(element_counts > coverage.max_element_count),
        prediction_summary.describe_novelty(route): prediction.get_novelty(route) > 1,
    }


def _mask_relevant(prediction: AlloyPrediction, name: str, route: Route) -> Mask:
    """Return which alloys may have the quantity `name`: a rod for Dmax, and a glass for any other property."""
    if name == DMAX:
        return np.asarray(prediction.get_glass_probability("cast") >= MIN_BULK_PROBABILITY_FOR_DMAX - _ROUNDING_MARGIN)
    route = RIBBON if name in _MELT_QUANTITIES else route
    probabilities = np.maximum(prediction.get_glass_probability(route), prediction.get_glass_probability(RIBBON))
    return np.asarray(probabilities >= LIKELY_PROBABILITY - _ROUNDING_MARGIN)


def _summarize_batch(
    model: AlloyModel,
    prediction: AlloyPrediction,
    compositions: Sequence[Composition],
    route: Route,
    size_mm: float | None,
) -> Iterator[PredictionSummary]:
    is_pure = np.array([not has_excess_impurities(alloy) for alloy in compositions])

    def round_rod_probabilities(probabilities: Floats) -> list[float | None]:
        return [
            round_probability(probability) if pure else None
            for probability, pure in zip(probabilities.tolist(), is_pure.tolist(), strict=True)
        ]

    route_probabilities = prediction.get_glass_probability(route)
    glass_probabilities: Sequence[float | None] = (
        round_rod_probabilities(route_probabilities)
        if route in _ROD_ROUTES
        else list(map(round_probability, route_probabilities.tolist()))
    )
    bulk_probabilities = round_rod_probabilities(prediction.get_glass_probability("cast"))
    ribbon_probabilities = prediction.get_glass_probability(RIBBON).tolist()
    size_probabilities = round_rod_probabilities(prediction.get_glass_probability_at(size_mm)) if size_mm else None

    has_rod, has_glass, has_ribbon = (_mask_relevant(prediction, name, route) for name in (DMAX, "tg_k", "tl_k"))
    masks = dict.fromkeys(_MELT_QUANTITIES, has_ribbon) | {DMAX: has_rod & is_pure}
    columns = {
        name: _build_estimate_column(model, prediction, name, masks.get(name, has_glass))
        for name in PREDICTED_QUANTITIES
    }
    gaps = find_coverage_gaps(model, prediction, route)
    is_usually_fluxed = mask_usually_fluxed(prediction.batch).tolist()
    is_rod_novel = prediction.get_novelty("cast") > 1
    element_counts = np.count_nonzero(prediction.batch.fractions, axis=1).tolist()

    for row in range(len(compositions)):
        cells = {name: column[row] for name, column in columns.items()}
        estimates = {name: cell if isinstance(cell, Estimate) else None for name, cell in cells.items()}
        reasons = [reason for reason, mask in gaps.items() if mask[row]]
        estimated_names = [name for name in MEASURED_PROPERTIES if estimates[name]]
        yield PredictionSummary(
            glass_probability=glass_probabilities[row],
            bulk_probability=bulk_probabilities[row],
            ribbon_probability=round_probability(ribbon_probabilities[row]),
            glass_probability_at_size=size_probabilities[row] if size_probabilities else None,
            estimates=estimates,
            missing_estimates={name: cell for name, cell in cells.items() if isinstance(cell, Support)},
            calibrated=bool(is_pure[row]) and not reasons and model.coverage.is_calibrated(route, element_counts[row]),
            out_of_distribution_reasons=reasons,
            is_rod_out_of_distribution=bool(
                is_rod_novel[row] or set(reasons) - {prediction_summary.describe_novelty(route)}
            ),
            influential_record_ids=prediction.find_influential_records(row, (DMAX, route, *estimated_names)),
            is_usually_fluxed=is_usually_fluxed[row],
        )


def _build_estimate_column(
    model: AlloyModel, prediction: AlloyPrediction, name: str, is_relevant: Mask
) -> list[Estimate | Support | None]:
    """Return for each alloy its estimate, or the reason that it has none, or None if it is not `is_relevant`."""
    if not is_relevant.any():
        return [None] * len(is_relevant)
    supports = prediction.get_support(name)
    is_displayed = is_relevant & (supports == Support.SUPPORTED)
    estimates: Sequence[Estimate | None] = (
        build_estimates(name, prediction.get_distribution(name), is_displayed, model.get_condition(name))
        if is_displayed.any()
        else [None] * len(is_relevant)
    )
    return [
        (estimate or Support(support) or Support.INTERVAL_TOO_WIDE) if relevant else None
        for estimate, support, relevant in zip(estimates, supports.tolist(), is_relevant.tolist(), strict=True)
    ]
