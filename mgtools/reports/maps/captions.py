"""The text of a map: its title, caption and legend, and a summary for clients that cannot display the image."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from mgtools.arrays import Mask
from mgtools.catalog.alloy_records import CAST_NEARBY_PERCENT
from mgtools.catalog.phase_diagrams import Eutectic
from mgtools.chemistry.hazards import list_hazards
from mgtools.chemistry.systems import System, format_system_name
from mgtools.predictors.alloy.outputs import DMAX, LIKELY_PROBABILITY
from mgtools.records.record import Record
from mgtools.records.vocabulary import BULK_THRESHOLD_MM, Route
from mgtools.reports.eutectics import PHASE_DIAGRAM_CREDIT, describe_missing_diagrams
from mgtools.reports.maps.composition_map import GRID_SUBDIVISIONS, CompositionMap
from mgtools.reports.maps.marks import format_outcome_counts
from mgtools.reports.maps.quantities import COST, FORM_LABELS, GLASS
from mgtools.reports.maps.section import MAX_OFF_SECTION_PERCENT
from mgtools.reports.prediction_summary import FLUXED_FAMILY_NOTE, round_probability
from mgtools.reports.record_views import format_record_outcome
from mgtools.reports.system_reports import describe_system_report

FROM_RANGES_SUFFIX = " (from ranges)"
"""Appended to an outcome that was filled in from reported ranges, which mix milled and melt-spun alloys."""
RIBBON_MARKS_NOTE = "Marked with the ribbons are cast glasses and records that name no route."
NO_ROD_NOTE = (
    f"The map shows ribbons, since it has no predicted or reported rod of {BULK_THRESHOLD_MM:g} mm. "
    "For sizes, set property to dmax."
)
REGION_LABELS = {
    "no-value": "glass unlikely, or no value",
    "no-casting": f"nothing cast within {CAST_NEARBY_PERCENT} at.%",
    "outside-training": "unknown: outside the training data",
}


def describe_maps(maps: Sequence[CompositionMap]) -> list[str]:
    """Return the summary sentences of maps over one window. The extent, records and batch come from the last map."""
    last_map = maps[-1]
    sentences = [
        *map(describe_prediction, maps),
        _describe_extent(last_map),
        *describe_records(last_map),
        *_describe_eutectics(last_map),
        *(caveat for composition_map in maps for caveat in describe_caveats(composition_map)),
        *describe_hazards(last_map.system, last_map.quantity.route),
    ]
    return list(dict.fromkeys(sentences))


def describe_hazards(system: System, route: Route) -> list[str]:
    """Return a list with one sentence on the hazards of making `system` by `route`, or an empty list."""
    hazards = list_hazards(system, route=route, brief=True)
    return [f"Hazards: {'; '.join(hazards)}."] if hazards else []


def format_map_title(composition_map: CompositionMap) -> str:
    quantity, condition = composition_map.quantity, composition_map.condition
    if quantity.name == GLASS:
        return f"Glass formation in {composition_map.section.name}"
    subject = "Cost of the elements" if quantity.name == COST else f"Predicted {quantity.label}"
    return f"{subject}{f' ({condition})' if condition else ''} in {composition_map.section.name}"


def format_scale_label(composition_map: CompositionMap) -> str:
    """Return the label of a map's colour bar."""
    quantity = composition_map.quantity
    ranking_note = f"; under {BULK_THRESHOLD_MM:g} mm only ranks alloys" if quantity.name == DMAX else ""
    return f"{'predicted ' * (quantity.name != COST)}{quantity.axis_label}{ranking_note}"


def format_extreme_label(composition_map: CompositionMap) -> str:
    """Return the legend label of `CompositionMap.extreme_alloy`."""
    return f"{'lowest' if composition_map.quantity.minimize else 'highest'} prediction"


def format_thickest_label(composition_map: CompositionMap, thickest: Record) -> str:
    """Return the label of the `thickest` published glass, which says so if an uncited size on the map is larger."""
    published = (record for mark in composition_map.marks if not mark.is_user_melt for record in mark.records)
    is_exceeded = any((record.glassy_mm or 0) > (thickest.glassy_mm or 0) for record in published)
    return "thickest with a cited source" if is_exceeded else "thickest published"


def format_map_caption(composition_map: CompositionMap) -> str:
    """Return the text under a map's picture."""
    provenance, quantity = composition_map.provenance, composition_map.quantity
    sentences = [
        f"Model {provenance.model}, catalog {provenance.catalog}.",
        "The model has learned from the measured alloys, so agreeing with them is no test.",
    ]
    if composition_map.section.held:
        sentences.append(f"Alloys within {MAX_OFF_SECTION_PERCENT} at.% of the section are marked.")
    if (quantity.name, quantity.route) == (GLASS, "melt-spun"):
        sentences.append(RIBBON_MARKS_NOTE)
    if composition_map.eutectics:
        sentences.append(f"Eutectics: {PHASE_DIAGRAM_CREDIT}")
    return " ".join(sentences)


def format_eutectic(eutectic: Eutectic) -> str:
    """Format a eutectic, as in `Cu62Zr38 at 1165 K`, with the temperature of an assessment that disagrees."""
    disagreement = f" (another assessment: {other:.0f} K)" if (other := eutectic.other_temperature_k) else ""
    return f"{eutectic.composition.formula} at {eutectic.temperature_k:.0f} K{disagreement}"


def describe_prediction(composition_map: CompositionMap) -> str:
    """Return a sentence on the extremes of the predicted quantity, and one on the starred alloy."""
    is_probability = composition_map.quantity.name == GLASS
    text = (_describe_glass_probability if is_probability else _describe_property)(composition_map)
    if composition_map.starred and (values := composition_map.starred_values):
        text += f" At {composition_map.starred.formula}: {values.format_value(0)}"
        if not values.is_displayed[0] and not values.is_out_of_distribution[0]:
            text += f"; glass probability {round_probability(values.glass_probability[0]):g}"
        text += "."
    return text


def _describe_glass_probability(composition_map: CompositionMap) -> str:
    values = composition_map.values
    is_likely = (values.median >= LIKELY_PROBABILITY) & ~values.is_out_of_distribution
    outcome_counts = format_outcome_counts(
        outcome + FROM_RANGES_SUFFIX * mark.is_from_ranges
        for mark in composition_map.marks
        if mark.is_comparable
        for outcome in mark.outcomes
    )
    prediction = (
        "unknown, since the map is outside the training data"
        if _is_interior_unknown(composition_map)
        else f"probability {LIKELY_PROBABILITY} or more over {is_likely.mean():.0%} of the map, highest "
        f"{_describe_extreme(composition_map)}"
    )
    return (
        f"Glass as {FORM_LABELS[composition_map.quantity.route]}: {prediction}. "
        f"Measured compositions{', edges included' * (len(composition_map.section.varied) > 2)}: {outcome_counts}."
    )


def _describe_property(composition_map: CompositionMap) -> str:
    quantity, title = composition_map.quantity, format_map_title(composition_map)
    form = FORM_LABELS["melt-spun" if quantity.name == DMAX else quantity.route]
    if composition_map.find_extreme_index() is None:
        if _is_interior_unknown(composition_map):
            cause = "it is outside the training data, so whether it forms a glass is unknown"
        elif composition_map.values.glass_probability[composition_map.grid.all(axis=1)].max() < LIKELY_PROBABILITY:
            cause = f"no alloy inside it is likely to be a glass as {form}. The property 'glass' maps the probability"
        elif quantity.name == COST:
            cause = "an element has no price"
        else:
            cause = "the model has no estimate of it for these alloys. assess_alloy says why"
        return f"This map of {composition_map.section.name} has no {quantity.label} to show: {cause}."

    highest = f"highest {_describe_extreme(composition_map)}"
    if quantity.name == DMAX:
        return f"{title}, as the median for an unfluxed rod: {highest}."
    lowest = f"lowest {_describe_extreme(composition_map, minimize=True)}"
    return f"{title}, where a glass is likely as {form}: {lowest}; {highest}."


def _is_interior_unknown(composition_map: CompositionMap) -> bool:
    return bool(composition_map.values.is_out_of_distribution[composition_map.grid.all(axis=1)].all())


def _describe_extreme(composition_map: CompositionMap, *, minimize: bool = False) -> str:
    row, values = composition_map.find_extreme_index(minimize=minimize), composition_map.values
    assert row is not None
    formula = composition_map.section.to_composition(composition_map.grid[row]).formula
    return f"{values.format_value(row)} at {formula}{values.format_caveat(row)}"


def _describe_extent(composition_map: CompositionMap) -> str:
    window = composition_map.window
    ranges = ", ".join(
        f"{symbol} {low:g} to {low + window.span:g}"
        for symbol, low in zip(composition_map.section.varied, window.lows, strict=True)
    )
    step_percent = window.step / GRID_SUBDIVISIONS
    text = f"The map covers {ranges} at.%. Its extremes are those of a grid in steps of {step_percent:g}."
    if composition_map.section.held:
        text += f" Alloys within {MAX_OFF_SECTION_PERCENT} at.% of the section are marked on it."
    return text


def describe_records(composition_map: CompositionMap) -> Iterator[str]:
    """Yield sentences on the published records, the user's melts and the next batch."""
    yield from _describe_published_records(composition_map)
    yield from describe_system_reports(composition_map)
    yield from _describe_user_melts(composition_map)
    yield from describe_unmarked_melts(composition_map)
    if batch := composition_map.batch:
        is_displayed = composition_map.contains_alloys([melt.alloy for melt in batch])
        melts = [
            f"{number}. {melt.description}{'' if is_displayed[number - 1] else ' (off this map)'}"
            for number, melt in enumerate(batch, start=1)
        ]
        yield f"Next batch: {'; '.join(melts)}."


def _describe_published_records(composition_map: CompositionMap) -> Iterator[str]:
    quantity = composition_map.quantity
    published = [mark for mark in composition_map.marks if mark.is_comparable and not mark.is_user_melt]
    if quantity.name == DMAX:
        yield f"Published cast alloys on the map: {len(published) or 'none'}."
        if record := composition_map.find_thickest_record(is_user_melt=False):
            yield (
                f"The {format_thickest_label(composition_map, record)} is {record.composition.formula}: "
                f"{format_record_outcome(record)}, {record.get_citation(DMAX).format_reference(brief=True)}."
            )
    elif quantity.name not in (GLASS, COST):
        values = [float(f"{mark.value:.4g}") for mark in published if mark.value]
        range_text = f", from {min(values):g} to {quantity.format_with_unit(max(values))}" if values else ""
        yield f"Alloys on the map with a published {quantity.label}: {len(values) or 'none'}{range_text}."

    system_name, best_record = format_system_name(composition_map.system), composition_map.best_record
    if not composition_map.is_known_system:
        yield f"No glass of {system_name} itself is on record, which does not mean that none was ever made."
    elif best_record and quantity.name != DMAX:
        yield (
            f"Best glass on record: {best_record.composition.formula}, {format_record_outcome(best_record)}; "
            "search_catalog gives the references."
        )


def describe_system_reports(composition_map: CompositionMap) -> Iterator[str]:
    """Yield a sentence on the system's first report with no exact composition, preferring one by the map's route."""
    reports = [report for report in composition_map.system_reports if not report.doubt]
    if report := min(reports, key=lambda report: report.route != composition_map.quantity.route, default=None):
        yield f"Neither marked nor counted in the prediction: {describe_system_report(report)}"


def _describe_user_melts(composition_map: CompositionMap) -> Iterator[str]:
    user_marks = [mark for mark in composition_map.marks if mark.is_user_melt and mark.is_comparable]
    if user_marks:
        outcomes = (record.outcome for mark in user_marks for record in mark.records)
        yield f"Your lab's melts on the map: {format_outcome_counts(outcomes)}."
    if record := composition_map.find_thickest_record(is_user_melt=True):
        yield f"Your thickest is {next(mark for mark in user_marks if record in mark.records).description}."

    other_records = [record for mark in composition_map.marks if not mark.is_comparable for record in mark.records]
    if other_records:
        yield (
            "Your records that are marked as not comparable, because they say nothing about this quantity: "
            f"{format_outcome_counts(f'{record.outcome} ({record.route})' for record in other_records)}."
        )


def describe_unmarked_melts(composition_map: CompositionMap) -> Iterator[str]:
    """Yield a sentence on the user's alloys of this system that the map does not reach, if there are any."""
    alloys = list(
        {
            mark.alloy
            for mark in composition_map.nearby_marks
            if mark.is_user_melt and mark.alloy.system == composition_map.system
        }
    )
    if count := np.sum(~composition_map.contains_alloys(alloys)):
        yield f"Your alloys of this system that lie outside this map, and are not marked: {count}."


def _describe_eutectics(composition_map: CompositionMap) -> Iterator[str]:
    # The sort is stable, so each binary's deepest eutectic stays first.
    for system, group in groupby(sorted(composition_map.eutectics, key=lambda row: row.system), lambda row: row.system):
        deepest, *others = group
        yield (
            f"{format_system_name(system)} eutectic{f', the deepest of {len(others) + 1} marked' * bool(others)}: "
            f"{format_eutectic(deepest)}, {deepest.citation.format_reference(brief=True)}."
        )
    if composition_map.has_binary_edges and (note := describe_missing_diagrams(composition_map.system)):
        yield note


def describe_caveats(composition_map: CompositionMap) -> Iterator[str]:
    """Yield sentences on the regions where the predictions cannot be trusted."""
    values = composition_map.values
    if values.is_out_of_distribution.any():
        yield (
            f"The hatched {_format_fraction(values.is_out_of_distribution)} of the map is outside the training data: "
            "what forms there is unknown, and any number is a guess."
        )
    if values.has_no_nearby_casting.any():
        yield (
            f"Nothing has been cast near the dotted {_format_fraction(values.has_no_nearby_casting)} of the map. "
            "A low value there may reflect an absence of reports, not failed attempts."
        )
    yield from describe_withheld_sizes(composition_map)
    yield from composition_map.model_caveats


def describe_withheld_sizes(composition_map: CompositionMap) -> Iterator[str]:
    """Yield the caution for a Dmax map that has a region of a usually fluxed family."""
    if composition_map.values.has_flux_caution.any():
        yield FLUXED_FAMILY_NOTE


def _format_fraction(mask: Mask) -> str:
    return f"{max(float(mask.mean()), 0.01):.0%}"
