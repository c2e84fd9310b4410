"""`assess_alloy` and `assess_alloys`: a full assessment of one alloy, or one row for each of many."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from mgtools import registry
from mgtools.catalog.alloy_records import AlloyRecords, query_alloys
from mgtools.catalog.phase_diagrams import get_liquidus_k
from mgtools.catalog.search import SearchFilters
from mgtools.catalog.snapshot import Catalog, get_catalog
from mgtools.catalog.system_reports import find_system_reports
from mgtools.chemistry.assessable import require_assessable
from mgtools.chemistry.compositions import Composition, parse_composition, read_composition
from mgtools.chemistry.hazards import summarize_hazards
from mgtools.chemistry.prices import describe_price_sources
from mgtools.chemistry.traces import remove_traces
from mgtools.chemistry.weighing import parse_stock
from mgtools.errors import InputError
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.operations.alloy_predictions import list_lab_offsets, summarize_predictions
from mgtools.operations.declaration import operation
from mgtools.predictors.alloy.applicability import has_excess_impurities
from mgtools.predictors.alloy.posterior import AlloyPosterior
from mgtools.records.record import Record, SizeBracket
from mgtools.records.vocabulary import Route
from mgtools.reports.assessment import (
    Assessment,
    Assessments,
    BriefAssessedRow,
    BriefAssessments,
    UnassessedRow,
    build_assessed_row,
    build_assessment,
)
from mgtools.reports.assessment_text import AlloyFindings, iter_batch_notes
from mgtools.reports.record_lookup import select_credible_records
from mgtools.reports.weighing import build_weighing
from mgtools.store.database import share_reader

if TYPE_CHECKING:
    from mgtools.tabular.composition_list import CompositionRow

MAX_ALLOYS = 100_000
MAX_ALLOYS_PER_TOOL_CALL = 80
NEIGHBOUR_COUNT = 4

RouteArgument = Annotated[Route, Field(description="cast means a rod of 1 mm or more.")]
UnitArgument = Annotated[Literal["", "at", "wt"], Field(description="If unstated. Default: at.%.")]
SizeArgument = Annotated[float | None, Field(ge=0.001, le=200, description="A rod's diameter.")]
StockArgument = Annotated[str, Field(description="Master alloys: Fe82B18 wt.%, Cu85P15 wt.%.")]
AlloyModelArgument = Annotated[str, Field(description="An alloy model.")]


@operation("assess")
def assess_alloy(
    composition: Annotated[str, Field(description="Cu46Zr46Al8, Fe96B4 wt.%, Ti-6Al-4V or Vitreloy 1.")],
    route: RouteArgument = "melt-spun",
    unit: UnitArgument = "",
    ingot_g: Annotated[float, Field(ge=0.001, le=1e9, description="Mass to weigh out.")] = 10,
    model: AlloyModelArgument = "default",
    size_mm: SizeArgument = None,
    stock: StockArgument = "",
) -> Assessment:
    """One alloy: measurements on and near it, odds of a glass, Dmax, properties, eutectics, cost, hazards, grams."""
    alloy, read_as = read_composition(composition, unit or None)
    weighing = build_weighing(require_assessable(alloy), ingot_g, parse_stock(stock), route=route)
    with share_reader():
        catalog = get_catalog()
        posterior = load_posterior(catalog, model)
        findings = _collect_findings(catalog, posterior, alloy, route, size_mm)
        model_note = registry.format_staleness_note(posterior.model.card, catalog)
    return build_assessment(
        findings,
        weighing,
        read_as=read_as,
        model=posterior.model.card.name,
        model_note=model_note,
        catalog=catalog.fingerprint,
    )


def _collect_findings(
    catalog: Catalog, posterior: AlloyPosterior, alloy: Composition, route: Route, size_mm: float | None
) -> AlloyFindings:
    """Read the catalog and run the model, once each."""
    trace_free_alloy = remove_traces(alloy)
    alloy_records = AlloyRecords(catalog, trace_free_alloy)
    records, other_purity_records = _split_by_purity(alloy, alloy_records.same_alloy_records)
    nearest_records = select_credible_records(other_purity_records)[:1]
    nearest_records += alloy_records.find_nearest_records(NEIGHBOUR_COUNT - len(nearest_records), route)

    # Default to the size at which the user's casting failed: the probability at 1 mm alone would not show its effect.
    size_mm = size_mm or SizeBracket.from_records(record for record in records if record.origin == "user").failed_mm
    [prediction] = summarize_predictions(posterior, [alloy], route, size_mm)
    return AlloyFindings(
        alloy=alloy,
        route=route,
        size_mm=size_mm,
        prediction=prediction,
        records=records,
        record_count=alloy_records.same_alloy_count - len(other_purity_records) if records else 0,
        nearest_records=nearest_records,
        influential_records=catalog.get_records_by_id(prediction.influential_record_ids),
        system_reports=find_system_reports(catalog, SearchFilters(system=trace_free_alloy.system)),
        lab_offsets=list_lab_offsets(posterior, [prediction]),
        cast_nearby=alloy_records.is_cast_within(),
        is_extrapolation=alloy_records.is_extrapolation,
        assessed_liquidus_k=get_liquidus_k(trace_free_alloy),
    )


def _split_by_purity(alloy: Composition, records: Sequence[Record]) -> tuple[list[Record], list[Record]]:
    """Split `records` into those on the same side of the limit for O and N as `alloy`, and the others."""
    is_impure = has_excess_impurities(alloy)
    groups: tuple[list[Record], list[Record]] = [], []
    for record in records:
        groups[has_excess_impurities(record.composition, record.oxygen_ppm) != is_impure].append(record)
    return groups


def _assess_alloys_as_tool(
    compositions: Annotated[
        list[str], Field(min_length=1, max_length=MAX_ALLOYS_PER_TOOL_CALL, description="The alloys.")
    ],
    route: RouteArgument = "melt-spun",
    unit: UnitArgument = "",
    model: AlloyModelArgument = "default",
    size_mm: SizeArgument = None,
) -> BriefAssessments:
    """Compare alloys, one row each: measured result, odds of a glass, Dmax, Tg."""
    assessments = assess_alloys(compositions, route, unit, model, size_mm)
    alloys = [remove_traces(parse_composition(row.given, unit or None)) for row in assessments.alloys]
    return BriefAssessments.model_validate(
        vars(assessments)
        | {
            "alloys": [BriefAssessedRow(**vars(row)) for row in assessments.alloys],
            "hazards": summarize_hazards(alloys, route=route, brief=True),
        }
    )


@operation("assess-many", tool=_assess_alloys_as_tool)
def assess_alloys(
    compositions: Annotated[list[str], Field(min_length=1, max_length=MAX_ALLOYS, description="The alloys.")],
    route: RouteArgument = "melt-spun",
    unit: UnitArgument = "",
    model: AlloyModelArgument = "default",
    size_mm: SizeArgument = None,
) -> Assessments:
    """Assess many alloys in brief. One that cannot be read is listed under problems, and the rest go on."""
    from mgtools.tabular.composition_list import CompositionRow

    rows = []
    for line, text in enumerate(compositions, start=1):
        try:
            composition, read_as = read_composition(text, unit or None)
            rows.append(CompositionRow(line, text, composition, read_as=read_as))
        except InputError as error:
            rows.append(CompositionRow(line, text, None, str(error)))
    return assess_rows(rows, route, model, size_mm)


def assess_rows(
    rows: Sequence[CompositionRow], route: Route, model_name: str, size_mm: float | None = None
) -> Assessments:
    """Assess parsed rows. A row that has no composition, or is not assessable, is reported under `problems`."""
    valid_rows: list[tuple[CompositionRow, Composition]] = []
    problems = []
    for row in rows:
        try:
            if row.composition is None:
                raise InputError(row.problem)
            valid_rows.append((row, require_assessable(row.composition)))
        except InputError as error:
            problems.append(UnassessedRow(line=row.line, given=row.text, problem=str(error)))

    catalog = get_catalog()
    posterior = load_posterior(catalog, model_name)
    alloys = [alloy for _, alloy in valid_rows]
    predictions = list(summarize_predictions(posterior, alloys, route, size_mm))
    trace_free_alloys = list(map(remove_traces, alloys))
    assessed_rows = [
        build_assessed_row(
            alloy,
            route,
            prediction,
            _split_by_purity(alloy, records)[0],
            line=row.line,
            given=row.text,
            read_as=row.read_as,
            cast_nearby=cast_nearby,
        )
        for (row, alloy), prediction, (records, cast_nearby) in zip(
            valid_rows, predictions, query_alloys(catalog, trace_free_alloys), strict=True
        )
    ]
    return Assessments(
        route=route,
        size_mm=size_mm,
        assessed=len(assessed_rows),
        alloys=assessed_rows,
        problems=problems,
        notes=list(iter_batch_notes(predictions, list_lab_offsets(posterior, predictions))) or None,
        cost_source=describe_price_sources(symbol for alloy in trace_free_alloys for symbol in alloy.system),
        model=posterior.model.card.name,
        model_note=registry.format_staleness_note(posterior.model.card, catalog),
        catalog=catalog.fingerprint,
    )
