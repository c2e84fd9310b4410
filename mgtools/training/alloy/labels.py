"""The networks' training labels. Every assumption about a label that no record states is made here."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

from mgtools.chemistry.compositions import Composition
from mgtools.predictors.alloy.observations import LAB_STUDY, Observation
from mgtools.predictors.alloy.outputs import DMAX, PROPERTY_OUTPUTS, RIBBON, SUPERCOOLED_RANGE
from mgtools.records.evidence import get_flux_status
from mgtools.records.record import Record
from mgtools.records.vocabulary import BULK_THRESHOLD_MM

WEAK_WEIGHT = 0.3
"""The weight of an inferred label. A measured one has 1."""
RIBBON_ONLY_BULK_LABEL = 0.05
"""For a glass that nobody reports as a rod. It is not zero, since few such glasses were ever cast."""

_MAX_INFORMATIVE_FAILURE_MM = 2
"""A thicker failed casting says little about 1 mm."""
_NEAR_ROD_PERCENT = 5
_WIDE_SUPERCOOLED_RANGE_K = 40
_CELL_PERCENT_BY_BASIS = {"grid": 6, "film library": 8}


class Label(NamedTuple):
    value: float
    """A probability for a classification head, and a logarithm for a regression head."""
    weight: float = 1.0


class AlloyReports(NamedTuple):
    """The experiments on one alloy."""

    composition: Composition
    records: list[Record]
    observations: dict[str, list[Observation]]
    """By output."""

    @property
    def is_melt_glass(self) -> bool:
        return any(observation.lower > 0 for observation in self.observations.get(RIBBON, ()))

    @property
    def is_bulk_glass(self) -> bool:
        return any(record.form == "bulk" for record in self.records)


def label_system(alloys: Sequence[AlloyReports]) -> Iterator[dict[str, Label]]:
    """Yield the labels, by head, of each of `alloys`, which are all the alloys of one system."""
    has_glass = any(alloy.is_melt_glass for alloy in alloys)
    rod_percents = [alloy.composition.percents for alloy in alloys if alloy.is_bulk_glass]
    for alloy in alloys:
        labels = {}
        for output, observations in alloy.observations.items():
            if output in (DMAX, *PROPERTY_OUTPUTS):
                labels[output] = _label_value(observations)
            else:
                labels[output] = Label(fmean((observation.lower + 1) / 2 for observation in observations))
        if any(observation.is_implied for observation in alloy.observations.get(RIBBON, ())):
            labels[RIBBON] = Label(1)
        if (ribbon := labels.get(RIBBON)) and ribbon.value >= 0.5:
            # What a melt quench vitrifies, sputtering and milling usually do.
            labels = dict.fromkeys(("deposited", "milled"), Label(0.9, WEAK_WEIGHT / 3)) | labels

        if has_glass and ribbon:
            labels["glass_former"] = Label(1)
        elif not has_glass and any(map(_is_unsized_melt_crystal, alloy.records)):
            labels["glass_former"] = Label(0, 2 * WEAK_WEIGHT)
        labels["bulk"] = _label_bulk(alloy, rod_percents)
        yield {head: label for head, label in labels.items() if label}


def thin_library_records(records: Sequence[Record]) -> Iterator[tuple[Record, dict[str, Label]]]:
    """Yield one record per cell of each grid and film library, whose points are not independent experiments."""
    cells: dict[object, list[Record]] = defaultdict(list)
    for record in records:
        if (size := _CELL_PERCENT_BY_BASIS.get(record.basis)) and record.outcome != "unknown":
            corner = tuple(percent // size for percent in record.composition.percents[:-1])
            cells[record.basis, record.composition.system, corner].append(record)
    for cell in cells.values():
        # The grids mix milled and melt-spun alloys, so a glass there need not be one from the melt.
        heads = ("deposited",) if cell[0].basis == "film library" else ("deposited", "milled")
        label = Label(fmean(record.outcome == "glass" for record in cell), WEAK_WEIGHT)
        yield cell[len(cell) // 2], dict.fromkeys(heads, label)


def _is_unsized_melt_crystal(record: Record) -> bool:
    return record.outcome == "crystal" and record.route in ("cast", RIBBON, "unknown") and not record.failed_mm


def _label_value(observations: Sequence[Observation]) -> Label | None:
    """Return the median of the exact values, or else a weak label at the middle of the closed intervals."""
    bounds = [observation.latent_bounds for observation in observations]
    if exact := [lower for lower, upper in bounds if lower == upper]:
        return Label(median(exact))
    middles = [(lower + upper) / 2 for lower, upper in bounds if math.isfinite(upper - lower)]
    return Label(median(middles), WEAK_WEIGHT) if middles else None


def _label_bulk(alloy: AlloyReports, rod_percents: Sequence[tuple[float, ...]]) -> Label | None:
    """Return whether the alloy casts at 1 mm, given that it is a glass as a ribbon."""
    sizes = alloy.observations.get(DMAX, [])
    stated = [size for size in sizes if not size.is_implied or size.study == LAB_STUDY]
    if any(size.lower >= BULK_THRESHOLD_MM for size in stated):
        return Label(1)
    if (upper := min((size.upper for size in stated), default=math.inf)) <= _MAX_INFORMATIVE_FAILURE_MM:
        return Label(0, min(BULK_THRESHOLD_MM / upper, 1))
    # A thin rod that may have been fluxed does not prove 1 mm, so in its family the absence of a rod says nothing.
    hypothetical_rod = Record(alloy.composition, "glass", "cast", BULK_THRESHOLD_MM, origin="shipped")
    if alloy.is_bulk_glass or get_flux_status(hypothetical_rod) != "unfluxed":
        return None
    if not alloy.is_melt_glass or any(size.lower for size in sizes):
        return None

    # A glass that nobody reports as a rod is assumed thin, unless it is beside a rod or has a wide supercooled range.
    is_near_rod = any(math.dist(alloy.composition.percents, rod) <= _NEAR_ROD_PERCENT for rod in rod_percents)
    ranges_k = [observation.lower for observation in alloy.observations.get(SUPERCOOLED_RANGE, ())]
    if is_near_rod or max(ranges_k, default=0) >= _WIDE_SUPERCOOLED_RANGE_K:
        return None
    was_spun = any(record.route == RIBBON for record in alloy.records)
    return Label(RIBBON_ONLY_BULK_LABEL, 2 * WEAK_WEIGHT if was_spun else WEAK_WEIGHT)
