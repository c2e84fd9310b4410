"""Build a `CompositionMap`: choose its window, run the model on its grid, and read its marks from the catalog."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats
from mgtools.catalog.phase_diagrams import list_eutectics
from mgtools.catalog.plot_queries import query_map_records
from mgtools.catalog.search import SearchFilters
from mgtools.catalog.snapshot import Catalog
from mgtools.catalog.system_reports import find_system_reports
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.prices import describe_price_sources
from mgtools.chemistry.systems import make_system
from mgtools.operations.map_predictions import FigurePredictor
from mgtools.predictors.alloy.outputs import DMAX, LIKELY_PROBABILITY, MEASURED_PROPERTIES
from mgtools.reports.maps.captions import NO_ROD_NOTE
from mgtools.reports.maps.composition_map import (
    GRID_SUBDIVISIONS,
    MAX_NEIGHBOR_DISTANCE_PERCENT,
    CompositionMap,
    MarkedMelt,
)
from mgtools.reports.maps.marks import AlloyMark, group_into_marks
from mgtools.reports.maps.quantities import COST, GLASS, PlotQuantity
from mgtools.reports.maps.section import CompositionSection, MapWindow
from mgtools.reports.prediction_summary import describe_calibration, describe_element_gap, describe_lab_offset

_MIN_GLASSY_POINTS = 3
_OUTLIER_QUANTILE = 0.03


class MapRequest(NamedTuple):
    """The parsed arguments of a map."""

    section: CompositionSection
    window: MapWindow | None = None
    """None zooms to the glasses."""
    starred: Composition | None = None
    batch: Sequence[MarkedMelt] = ()
    notes: Sequence[str] = ()
    """Sentences on how the subject was parsed and on the defaults that were chosen."""


def build_map(request: MapRequest, quantity: PlotQuantity, predictor: FigurePredictor) -> CompositionMap:
    """Return the map of `quantity` that `request` describes."""
    section, catalog = request.section, predictor.catalog
    system = make_system(section.symbols)
    nearby_marks = query_nearby_marks(catalog, section, quantity)
    window = request.window or _choose_window(request, quantity, predictor, nearby_marks)
    grid = window.build_grid(GRID_SUBDIVISIONS)
    percents = section.append_held_amounts(grid)
    summary = catalog.systems.get(system)
    best_records = catalog.get_records_by_id(filter(None, [summary.best_record_id] if summary else []))
    return CompositionMap(
        section=section,
        window=window,
        grid=grid,
        values=predictor.predict_percents(quantity, section.symbols, percents),
        condition=predictor.posterior.model.get_condition(quantity.name),
        nearby_marks=nearby_marks,
        starred=request.starred,
        starred_values=predictor.predict_alloys(quantity, [request.starred]) if request.starred else None,
        batch=request.batch,
        system_eutectics=list_eutectics(system),
        is_known_system=bool(summary and summary.known),
        best_record=next(iter(best_records), None),
        system_reports=find_system_reports(catalog, SearchFilters(system=system)),
        model_caveats=list(filter(None, _iter_model_caveats(predictor, quantity, section.symbols, percents))),
        provenance=predictor.provenance,
    )


def build_default_map(request: MapRequest, quantity: PlotQuantity, predictor: FigurePredictor) -> CompositionMap:
    """Return the map of the default `quantity`, or of the ribbon probability if a map of Dmax would show no rod."""
    composition_map = build_map(request, quantity, predictor)
    if quantity.name != DMAX or composition_map.has_rods:
        return composition_map
    ribbon_map = build_map(request, PlotQuantity(GLASS), predictor)
    return replace(ribbon_map, model_caveats=[*ribbon_map.model_caveats, NO_ROD_NOTE])


def query_nearby_marks(catalog: Catalog, section: CompositionSection, quantity: PlotQuantity) -> list[AlloyMark]:
    """Return the measured alloys on or near `section`, most informative first. None of the user's is filtered out."""
    relevant_records, other_records = query_map_records(
        catalog,
        section.symbols,
        100 - MAX_NEIGHBOR_DISTANCE_PERCENT,
        None if quantity.name == GLASS else quantity.name,
        quantity.route,
    )
    other_records += [
        record for record in relevant_records if record.origin == "user" and not quantity.is_predicted_state(record)
    ]
    marks = group_into_marks(filter(quantity.is_predicted_state, relevant_records), quantity)
    marks += group_into_marks(other_records, quantity, is_comparable=False)
    is_near = section.compute_distance_percent([mark.alloy for mark in marks]) <= MAX_NEIGHBOR_DISTANCE_PERCENT
    return [mark for mark, is_selected in zip(marks, is_near, strict=True) if is_selected or mark.is_user_melt]


def _choose_window(
    request: MapRequest, quantity: PlotQuantity, predictor: FigurePredictor, marks: Sequence[AlloyMark]
) -> MapWindow:
    """Return a window around the likely and the measured glasses, the user's alloys, the batch and the star."""
    section = request.section
    lows = _compute_glass_lower_bounds(section, quantity, predictor)
    if lows is None:
        return MapWindow.from_section(section)

    alloys = [mark.alloy for mark in marks if mark.is_user_melt or (mark.value_record and "glass" in mark.outcomes)]
    alloys += [*(melt.alloy for melt in request.batch), *filter(None, [request.starred])]
    points = section.project_alloys(list(compress(alloys, section.contains_alloys(alloys))))
    return MapWindow.from_points(np.vstack([lows, points]), section)


def _compute_glass_lower_bounds(
    section: CompositionSection, quantity: PlotQuantity, predictor: FigurePredictor
) -> Floats | None:
    """Return the lower bound in at.% [varied] of each element over the likely glasses, or None if they are too few.

    A quantity that concerns castings uses the likely bulk glasses, if there are enough.
    """
    points = MapWindow.from_section(section).build_grid()
    values = predictor.predict_percents(quantity, section.symbols, section.append_held_amounts(points))
    for probability in (values.route_probability, values.glass_probability):
        is_glassy = (probability >= LIKELY_PROBABILITY) & values.is_displayed & ~values.is_out_of_distribution
        if is_glassy.sum() >= _MIN_GLASSY_POINTS:
            # A quantile instead of the minimum, since a few outlying points would cancel the zoom.
            return np.asarray(np.quantile(points[is_glassy], _OUTLIER_QUANTILE, axis=0))
    return None


def _iter_model_caveats(
    predictor: FigurePredictor, quantity: PlotQuantity, symbols: Sequence[str], percents: Floats
) -> Iterator[str | None]:
    coverage = predictor.posterior.model.coverage
    if quantity.name == COST:
        yield describe_price_sources(symbols)
    if quantity.name == GLASS and not coverage.is_calibrated(quantity.route, len(symbols)):
        yield describe_calibration(coverage, quantity.route, len(symbols))
    if (name := DMAX if quantity.is_about_castings else quantity.name) in (DMAX, *MEASURED_PROPERTIES):
        yield describe_lab_offset(predictor.posterior.get_lab_offset(name), name)
    if gaps := [
        describe_element_gap(coverage, symbol)
        for symbol, mean_percent in zip(symbols, percents.mean(axis=0).tolist(), strict=True)
        if not coverage.is_element_covered(symbol, mean_percent)
    ]:
        yield f"Outside the model's experience: {'; '.join(gaps)}."
