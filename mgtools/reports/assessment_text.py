"""The summary and the notes of one alloy's assessment."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mgtools.catalog.alloy_records import CAST_NEARBY_PERCENT, EXTRAPOLATION_DISTANCE_PERCENT
from mgtools.catalog.systems import get_glassy_mm
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.distances import NEIGHBOR_CUTOFF_PERCENT, compute_distance_percent
from mgtools.chemistry.hazards import UNMELTED_ROUTES
from mgtools.chemistry.traces import remove_traces
from mgtools.predictors.alloy.applicability import MAX_IMPURITY_PERCENT, Support
from mgtools.predictors.alloy.outputs import DMAX, LIKELY_PROBABILITY, MAGNETIC_PROPERTIES, MEASURED_PROPERTIES
from mgtools.predictors.alloy.posterior import LabOffset
from mgtools.records.evidence import get_flux_status, select_best_evidence
from mgtools.records.properties import ALL_PROPERTIES
from mgtools.records.record import Record
from mgtools.records.sample_state import is_glassy_sample
from mgtools.records.system_reports import SystemReport
from mgtools.records.vocabulary import BULK_THRESHOLD_MM, FAILURE_OUTCOMES, MELT_ROUTES, Route
from mgtools.reports import record_lookup
from mgtools.reports.crystal_classes import CrystalClass, find_crystal_class
from mgtools.reports.measurement_text import describe_measurements, has_fluxed_size
from mgtools.reports.prediction_summary import (
    CONFIDENT_PROBABILITY,
    FLUXED_FAMILY_NOTE,
    UNLIKELY_PROBABILITY,
    Estimate,
    PredictionSummary,
    describe_lab_offset,
    describe_missing_estimate,
    describe_novelty,
    format_dmax,
    format_probability,
)

_MIN_RESOLVABLE_TG_GAP_K = 10
_INTERVAL_95_TO_80_RATIO = 1.96 / 1.28
_OFTEN_TOO_WIDE = ("coercivity_a_m", "critical_cooling_rate_k_s")
_IMPURITY_NOTE = (
    f"With over {MAX_IMPURITY_PERCENT:g} at.% of O and N, an alloy gets no prediction of a rod: "
    "they often shrink Dmax, and the model knows only clean alloys."
)
_SAMPLE_BY_ROUTE: dict[Route, str] = {
    "melt-spun": "a melt-spun glass",
    "unknown": "a melt-spun glass",
    "deposited": "a deposited glass",
    "milled": "a milled glass",
    "printed": "a printed glass",
}


class AlloyFindings(NamedTuple):
    """What the catalog and the model say about one alloy."""

    alloy: Composition
    route: Route
    size_mm: float | None
    prediction: PredictionSummary
    records: list[Record]
    """Of this alloy, the most informative first."""
    record_count: int
    nearest_records: list[Record]
    influential_records: list[Record]
    system_reports: Sequence[SystemReport]
    lab_offsets: dict[str, LabOffset]
    cast_nearby: bool
    is_extrapolation: bool
    assessed_liquidus_k: float | None = None
    """Only for a binary with a phase diagram."""


def build_summary(findings: AlloyFindings) -> str:
    """Return what was measured, what is predicted, and how the user's records changed that."""
    credible_records = record_lookup.select_credible_records(findings.records)
    offset = findings.lab_offsets.get(DMAX)
    sentences = (
        describe_measurements(findings.records, findings.system_reports),
        _describe_prediction(findings, credible_records),
        _describe_influence(select_influential_records(findings)),
        offset and describe_lab_offset(offset),
    )
    return " ".join(filter(None, sentences))


def select_influential_records(findings: AlloyFindings) -> list[tuple[Record, float]]:
    """Return (record, distance in at.%) for the influential records, omitting distant ones if any is near."""
    pairs = [
        (record, round(compute_distance_percent(findings.alloy, record.composition), 1))
        for record in findings.influential_records
    ]
    return [(record, distance) for record, distance in pairs if distance <= NEIGHBOR_CUTOFF_PERCENT] or pairs


def _describe_influence(influential_records: Sequence[tuple[Record, float]]) -> str | None:
    if not influential_records:
        return None
    text = f"This takes in {len(influential_records)} of your records."
    if (distance := min(distance for _, distance in influential_records)) > EXTRAPOLATION_DISTANCE_PERCENT:
        return f"{text} The nearest is {distance:g} at.% away, so that is weak evidence."
    return text


def _describe_prediction(findings: AlloyFindings, credible_records: Sequence[Record]) -> str:
    prediction, route = findings.prediction, findings.route
    is_outside = bool(prediction.out_of_distribution_reasons)
    crystal_class = _find_supporting_class(findings)
    clauses = []
    if route != "cast" and prediction.glass_probability:
        outcome = record_lookup.get_measured_outcome(credible_records, route)
        is_unknown = is_outside and not (crystal_class and crystal_class.excludes_ribbon)
        is_unknown |= any(report.route == route for report in _list_glass_reports(findings))
        clauses.append(_format_clause(_SAMPLE_BY_ROUTE[route], prediction.glass_probability, outcome, is_unknown))
    if has_rod_clauses := route not in UNMELTED_ROUTES or findings.size_mm:
        clauses += _iter_rod_clauses(findings, credible_records, crystal_class)

    caveats = ["outside the training data"] if is_outside else ["uncalibrated"] * (not prediction.calibrated)
    if findings.is_extrapolation and not is_outside:
        caveats.append(f"extrapolated, with no measured alloy within {EXTRAPOLATION_DISTANCE_PERCENT} at.%")
    caveats += ["without a flux"] * has_fluxed_size(credible_records)
    sentences = [f"Predicted{f' ({", ".join(caveats)})' if caveats else ''}: {'; '.join(clauses)}."] if clauses else []
    if crystal_class:
        samples = "a glass from the melt" if crystal_class.excludes_ribbon else "a glassy rod"
        sentences.append(f"{crystal_class.reason}, and such alloys very seldom give {samples}.")
    if prediction.bulk_probability is None:
        sentences.append(_IMPURITY_NOTE)
    elif has_rod_clauses and prediction.is_usually_fluxed:
        sentences.append(FLUXED_FAMILY_NOTE)
    return " ".join(sentences)


def _find_supporting_class(findings: AlloyFindings) -> CrystalClass | None:
    """Return the crystal class that supports the low probabilities of a melt quench with no similar training alloy."""
    prediction = findings.prediction
    if (
        findings.route in MELT_ROUTES
        and prediction.out_of_distribution_reasons == [describe_novelty(findings.route)]
        and prediction.ribbon_probability < UNLIKELY_PROBABILITY
        and not any(record.outcome == "glass" and record.route in MELT_ROUTES for record in findings.records)
        and not any(report.route in MELT_ROUTES for report in _list_glass_reports(findings))
    ):
        return find_crystal_class(remove_traces(findings.alloy))
    return None


def _list_glass_reports(findings: AlloyFindings) -> list[SystemReport]:
    """Return the system's reports of a glass, unless the user's records near this alloy have changed the prediction."""
    if findings.influential_records:
        return []
    return [report for report in findings.system_reports if report.outcome == "glass" and not report.doubt]


def _iter_rod_clauses(
    findings: AlloyFindings, credible_records: Sequence[Record], crystal_class: CrystalClass | None
) -> Iterator[str]:
    prediction = findings.prediction
    if not (bulk_probability := prediction.bulk_probability):
        return

    # A size without an exact composition or with an unstated flux teaches the model little, so it cannot deny it.
    unlearned_sizes_mm = [get_glassy_mm(report) for report in _list_glass_reports(findings)]
    unlearned_sizes_mm += [record.glassy_mm for record in credible_records if get_flux_status(record) == "not stated"]
    unlearned_mm = max(filter(None, unlearned_sizes_mm), default=0)

    def format_rod_clause(sample: str, probability: float, size_mm: float) -> str:
        outcome = record_lookup.get_measured_outcome(credible_records, "cast", size_mm)
        is_unsupported = prediction.is_rod_out_of_distribution and not crystal_class
        is_unknown = is_unsupported or prediction.is_usually_fluxed or unlearned_mm >= size_mm
        return _format_clause(sample, probability, outcome, is_unknown)

    # If even a ribbon is unlikely, a low bulk probability does not rest only on the absence of castings.
    if (
        not findings.cast_nearby
        and not prediction.is_rod_out_of_distribution
        and bulk_probability < LIKELY_PROBABILITY
        and prediction.ribbon_probability >= UNLIKELY_PROBABILITY
    ):
        yield (
            f"a rod of 1 mm or more scores {bulk_probability:.2f}, which rests on an absence of reports: "
            f"this catalog has no casting within {CAST_NEARBY_PERCENT} at.%"
        )
    else:
        yield format_rod_clause("a rod of 1 mm or more", bulk_probability, BULK_THRESHOLD_MM)

    if (size_mm := findings.size_mm) and prediction.glass_probability_at_size and size_mm != BULK_THRESHOLD_MM:
        yield format_rod_clause(f"a glass at {size_mm:g} mm", prediction.glass_probability_at_size, size_mm)
    if (dmax := prediction.estimates[DMAX]) and dmax.value >= BULK_THRESHOLD_MM:
        yield f"the Dmax to expect is {format_dmax(dmax.value)} ({dmax.low:g} to {dmax.high:g})"


def _format_clause(sample: str, probability: float, is_measured_glass: bool | None, is_unknown: bool) -> str:
    """Word the probability of `sample`. Where the records show the opposite outcome, they lead the clause."""
    if is_measured_glass and probability < LIKELY_PROBABILITY:
        return f"{sample} has been made, although the model gives a new attempt only {probability:.2f}"
    if is_measured_glass is False and probability >= CONFIDENT_PROBABILITY:
        return f"the records speak against {sample}, although the model gives a new attempt {probability:.2f}"
    return f"{sample} is {format_probability(probability, is_unknown=is_unknown and is_measured_glass is None)}"


def iter_notes(findings: AlloyFindings) -> Iterator[str]:
    """Yield the caveats that apply to this alloy in particular."""
    prediction = findings.prediction
    yield from _iter_measurement_conflicts(findings)
    for name, offset in findings.lab_offsets.items():
        if name != DMAX and (sentence := describe_lab_offset(offset, name)):
            yield sentence
    if any(
        record.route == "unknown" and record.outcome in FAILURE_OUTCOMES and not record.size_mm
        for record in findings.influential_records
    ):
        yield "A failure of yours with no route and no size counts as a ribbon. If it was an ingot, record it as cast."
    if remove_traces(findings.alloy) is not findings.alloy:
        yield "The estimates and the weighing are for the alloy without its O and N."

    if reasons := prediction.out_of_distribution_reasons:
        subject = "The exact probability is" if _find_supporting_class(findings) else "Every estimate is"
        yield f"{subject} a guess, because {'; '.join(reasons)}."
    elif findings.is_extrapolation and any(prediction.estimates.values()):
        yield (
            f"No measured alloy is within {EXTRAPOLATION_DISTANCE_PERCENT} at.%, so every estimate is an extrapolation."
        )
    if findings.route == "printed":
        yield "Very few prints are on record, so the probability of a printed glass starts from that of a 1 mm rod."

    yield from _iter_missing_estimate_notes(prediction)
    if (gap := prediction.estimates["supercooled_range_k"]) and gap.value < _MIN_RESOLVABLE_TG_GAP_K:
        yield "Tg is close to Tx, so crystallisation may hide it in a calorimeter."


def iter_batch_notes(predictions: Sequence[PredictionSummary], lab_offsets: dict[str, LabOffset]) -> Iterator[str]:
    """Yield the caveats of a list of alloys, each once."""
    yield from filter(None, (describe_lab_offset(offset, name) for name, offset in lab_offsets.items()))
    if any(prediction.bulk_probability is None for prediction in predictions):
        yield _IMPURITY_NOTE
    if any(prediction.is_usually_fluxed for prediction in predictions):
        yield FLUXED_FAMILY_NOTE


def _iter_measurement_conflicts(findings: AlloyFindings) -> Iterator[str]:
    """Yield a note where the measurements of a quantity, or an assessed liquidus, contradict its estimate."""
    estimates = findings.prediction.estimates
    if dmax := estimates[DMAX]:
        records = record_lookup.select_credible_records(findings.records)
        caveat = "than the predicted interval, which weighs all reports of it and its neighbours"
        if record_lookup.get_measured_outcome(records, "cast", dmax.high):
            yield f"It has been cast thicker {caveat}."
        elif record_lookup.get_measured_outcome(records, "cast", dmax.low) is False:
            yield f"Its measured Dmax is smaller {caveat}."

    conflicts = []
    for name in MEASURED_PROPERTIES:
        records = [record for record in findings.records if _is_comparable(record, name)]
        values = [record.get_exact_value(name) or 0 for record in select_best_evidence(records, name)]
        if (estimate := estimates[name]) and values and all(_is_outlying(value, estimate) for value in values):
            quantity = ALL_PROPERTIES[name]
            conflicts.append(f"{quantity.label} {values[0]:g} {quantity.unit}".rstrip())
    if conflicts:
        yield f"Measured well outside the predicted interval: {', '.join(conflicts)}. Go by the measurement."

    liquidus_k, estimate = findings.assessed_liquidus_k, estimates["tl_k"]
    if liquidus_k and estimate and not estimate.low <= liquidus_k <= estimate.high:
        yield f"The assessed phase diagram puts the liquidus at {liquidus_k:.0f} K. Go by that, not by tl_k."


def _is_outlying(value: float, estimate: Estimate) -> bool:
    """Return whether `value` is outside the 95% interval. One in five is expected outside the 80% interval."""
    factor = (estimate.high / estimate.low) ** (_INTERVAL_95_TO_80_RATIO / 2)
    return not estimate.value / factor <= value <= estimate.value * factor


def _is_comparable(record: Record, name: str) -> bool:
    """Return whether `record` has an exact value of `name` for the glass."""
    measurement = record.get_measurement(name)
    if not measurement or measurement.bound != "exact" or record.doubt or record.outcome in FAILURE_OUTCOMES:
        return False
    return name not in MAGNETIC_PROPERTIES or is_glassy_sample(record, measurement)


def _iter_missing_estimate_notes(prediction: PredictionSummary) -> Iterator[str]:
    """Yield one note per reason, except the reasons that hold for most alloys."""
    names_by_support = defaultdict(list)
    for name, support in prediction.missing_estimates.items():
        is_routine_gap = support is Support.INTERVAL_TOO_WIDE and name in _OFTEN_TOO_WIDE
        if not is_routine_gap and support not in (Support.NOT_MODELLED, Support.NOT_MAGNETIC):
            names_by_support[support].append(name)
    for support, names in names_by_support.items():
        labels = " or ".join(ALL_PROPERTIES[name].label for name in names)
        caveat = " It may still be magnetic." * (support is Support.NO_NEARBY_MEASUREMENT and "saturation_t" in names)
        yield f"No {labels} is predicted, because {describe_missing_estimate(support)}.{caveat}"
