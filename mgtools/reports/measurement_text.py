"""The sentences of an assessment on what was measured."""

from collections.abc import Sequence

from mgtools.predictors.alloy.applicability import has_excess_impurities
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.records.evidence import get_flux_status, is_cited
from mgtools.records.record import Record
from mgtools.records.system_reports import SystemReport
from mgtools.reports import record_lookup
from mgtools.reports.system_reports import format_report_outcome

_MAX_DISPLAYED_SIZES = 4
_MAX_CONDITION_LENGTH = 40


def describe_measurements(records: Sequence[Record], system_reports: Sequence[SystemReport]) -> str:
    """Return what one alloy's `records` show, and whether they agree on its size."""
    credible_records = record_lookup.select_credible_records(records)
    if not (results := record_lookup.format_representative_records(credible_records)):
        return _describe_absence(records, system_reports)
    text = f"Measured: {results}."
    thickest = record_lookup.find_thickest_unfluxed(credible_records)
    failure = _find_thinnest_failed_rod(credible_records)
    if not thickest or not (size_mm := thickest.glassy_mm):
        return (
            f"{text} It was {_format_failure(failure)}, so its Dmax is below that."
            if failure and not has_fluxed_size(credible_records)
            else text
        )

    if limits := record_lookup.find_contradicting_limits(credible_records):
        if sizes := _format_sizes_by_condition(credible_records, [thickest, *limits.values()]):
            return f"{text} Its Dmax was reported under different conditions: {sizes}."
        dmax_sizes = [f"{limit_mm:g}" for limit_mm, record in limits.items() if record.outcome == "glass"]
        failed_sizes = [f"{limit_mm:g}" for limit_mm, record in limits.items() if record.outcome != "glass"]
        contradictions = (
            [f"its Dmax is also given as {' or '.join(dmax_sizes[:_MAX_DISPLAYED_SIZES])} mm"] if dmax_sizes else []
        )
        contradictions += [f"a casting was not fully glassy at {failed_sizes[0]} mm"] if failed_sizes else []
        return (
            f"{text} The reports on its size disagree: "
            f"it was glassy at {size_mm:g} mm, but {', and '.join(contradictions)}."
        )
    flux = " without a flux" * has_fluxed_size(credible_records)
    if not is_cited(thickest, DMAX):
        return f"{text} No paper is cited for the {size_mm:g} mm."
    if failure:
        bounds = f"glassy at {size_mm:g} mm{flux} and {_format_failure(failure)}"
        return f"{text} It was {bounds}, so its Dmax lies between them."
    if thickest.get_exact_value(DMAX) == size_mm:
        return (
            f"{text} {size_mm:g} mm is its largest confirmed Dmax{flux} in this catalog; "
            "others may have cast it thicker."
        )
    return f"{text} It was glassy at {size_mm:g} mm{flux}, so its Dmax is at least that."


def has_fluxed_size(records: Sequence[Record]) -> bool:
    """Return whether one of `records` has a glassy size that was, or may have been, reached with a flux."""
    return any(record.glassy_mm and get_flux_status(record) != "unfluxed" for record in records)


def _find_thinnest_failed_rod(records: Sequence[Record]) -> Record | None:
    """Return the record with the lowest upper bound on Dmax. A plate or a contaminated sample gives none."""
    failures = [
        record
        for record in records
        if record.failed_mm
        and record.shape != "plate"
        and not has_excess_impurities(record.composition, record.oxygen_ppm)
    ]
    return min(failures, key=lambda record: record.failed_mm or 0, default=None)


def _format_failure(record: Record) -> str:
    return f"{'only partly' if record.outcome == 'partial' else 'not'} glassy at {record.failed_mm:g} mm"


def _describe_absence(records: Sequence[Record], system_reports: Sequence[SystemReport]) -> str:
    """Describe an alloy with no valid experiment whose outcome is known."""
    if record := next((record for record in records if record.outcome != "unknown"), None):
        kind = "A doubtful record" if record.doubt else "A grid point, filled in from a range,"
        text = f"No reliable experiment on this very alloy is in the catalog. {kind} lists it as {record.outcome}."
    elif records:
        text = "Its properties were measured, but no record states its structure."
    else:
        text = "No experiment on this very alloy is in the catalog."
    if report := next((report for report in system_reports if not report.doubt), None):
        return f"{text} Its system is reported with no exact composition: {format_report_outcome(report)}."
    return text


def _format_sizes_by_condition(records: Sequence[Record], conflicting_records: Sequence[Record]) -> str | None:
    """List the Dmax of `records` by condition, if each of `conflicting_records` has a condition of its own."""
    conditions = [_get_condition(record) for record in conflicting_records]
    if not all(conditions) or len(set(conditions)) < len(conditions):
        return None
    selected = list(dict.fromkeys([*conflicting_records, *filter(_get_condition, records)]))[:_MAX_DISPLAYED_SIZES]
    selected.sort(key=lambda record: -(record.glassy_mm or 0))
    return ", ".join(f"{record.get_exact_value(DMAX):g} mm ({_get_condition(record)})" for record in selected)


def _get_condition(record: Record) -> str | None:
    """Return how a confirmed, unfluxed Dmax was reached: its conditions, the method, or the note's first sentence."""
    dmax = record.get_measurement(DMAX)
    if not dmax or dmax.bound != "exact" or record.has_best_case_dmax or get_flux_status(record) != "unfluxed":
        return None
    text = dmax.conditions or record.method or (record.note or "").split(". ")[0].removesuffix(".")
    return text if 0 < len(text) <= _MAX_CONDITION_LENGTH else None
