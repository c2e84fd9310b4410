"""Gathers what suggestions and plans both show about their alloys: predictions, and the nearest records."""

from collections.abc import Sequence

import numpy as np

from mgtools.arrays import Floats
from mgtools.catalog.alloy_records import AlloyRecords
from mgtools.catalog.snapshot import Catalog
from mgtools.operations.alloy_predictions import compute_estimate_mask, find_coverage_gaps
from mgtools.optimization.objective import COST
from mgtools.optimization.specification import DesignSpecification
from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.predictors.alloy.applicability import Support, mask_usually_fluxed
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.predictors.alloy.predictions import AlloyPrediction
from mgtools.records.record import Record
from mgtools.records.vocabulary import Route
from mgtools.registry import format_staleness_note
from mgtools.reports.prediction_summary import Estimate, build_estimates, round_probability
from mgtools.reports.requested_predictions import ModelProvenance, ProposalPrediction


def summarize_proposals(
    model: AlloyModel, prediction: AlloyPrediction, specification: DesignSpecification, default_names: Sequence[str]
) -> list[ProposalPrediction]:
    """Return the rounded predictions of each alloy.

    `default_names` are estimated where an assessment would. The specification's properties are estimated even for an
    unlikely glass, since the user asked for them.
    """
    route = specification.route
    has_dmax_limit = any(constraint.name == DMAX for constraint in specification.constraints)
    requested = [name for name in specification.property_names if name != COST and (name != DMAX or has_dmax_limit)]
    masks = {name: compute_estimate_mask(prediction, name, route) for name in default_names}
    masks |= {name: prediction.is_supported(name) for name in requested}
    is_usually_fluxed = mask_usually_fluxed(prediction.batch).tolist()
    columns: dict[str, Sequence[Estimate | None]] = {
        name: build_estimates(name, prediction.get_distribution(name), mask, model.get_condition(name))
        if mask.any()
        else [None] * len(mask)
        for name, mask in masks.items()
    }
    supports = {name: prediction.get_support(name).tolist() for name in requested}
    routes: tuple[Route, ...] = (route, "cast", "melt-spun")
    probabilities = np.column_stack([prediction.get_glass_probability(name) for name in routes]).tolist()
    gaps = find_coverage_gaps(model, prediction, route)
    return [
        ProposalPrediction(
            round_probability(glass),
            round_probability(bulk),
            round_probability(ribbon),
            {name: column[row] for name, column in columns.items()},
            {name: Support(column[row]) for name, column in supports.items() if column[row]},
            [reason for reason, mask in gaps.items() if mask[row]],
            is_usually_fluxed[row],
        )
        for row, (glass, bulk, ribbon) in enumerate(probabilities)
    ]


def round_feasibilities(feasibilities: Floats) -> list[float | None]:
    """Round each probability of meeting the limits. NaN, for a limit with no prediction, becomes None."""
    return [None if np.isnan(value) else round_probability(value) for value in feasibilities.tolist()]


def select_neighbor_records(neighbors: AlloyRecords, route: Route, *, prefer_rod: bool) -> list[Record]:
    """Return the nearest record or, with `prefer_rod`, the nearest rod, preceded by a failure that is nearer."""
    route = "cast" if route == "printed" else route  # Few prints are on record, and rods predict them.
    nearest = neighbors.find_nearest_records(1, route)
    if not prefer_rod:
        return nearest
    failures = [record for record in nearest if record.outcome != "glass"]
    return list(dict.fromkeys(failures + neighbors.find_nearest_records(1, route, prefer_bulk=True)))


def get_provenance(model: AlloyModel, catalog: Catalog) -> ModelProvenance:
    return ModelProvenance(model.card.name, format_staleness_note(model.card), catalog.fingerprint)
