"""Values far from those of the nearest shipped alloys, as after a wrong unit or a misplaced decimal point."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mgtools.catalog.table_files import list_shipped_values
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.elements import ELEMENTS
from mgtools.records import units
from mgtools.records.evidence import is_usually_fluxed
from mgtools.records.properties import PROPERTIES, SAMPLE_SIZE, Property
from mgtools.records.record import Record, is_annealed

MAX_DISTANCE_PERCENT = 15
NEIGHBOR_COUNT = 3
OUTLIER_DIFFERENCE_K = 180
OUTLIER_RATIO = 7

_ELEMENT_INDEX = {symbol: index for index, symbol in enumerate(ELEMENTS)}
_BATCH_SIZE = 2000
_MIN_OVERLAP = 2 * (100 - MAX_DISTANCE_PERCENT)

type _HalfPercents = NDArray[np.uint8]
"""[alloys, elements], in units of 0.5 at.%, so that each amount takes one byte."""


class Outlier(NamedTuple):
    record_index: int
    record: Record
    quantity: Property
    value: float
    expected: float
    """The median of the nearest alloys' values."""


def find_outliers(records: Sequence[Record]) -> list[Outlier]:
    """Return the outlying values of `records`, in their order. Bounds and annealed values are not checked.

    Nor are the sizes of a usually fluxed family, since a flux changes its Dmax tenfold.
    """
    values_by_name: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for index, record in enumerate(records):
        for measurement in record.measurements:
            if measurement.bound == "exact" and not (measurement.conditions and is_annealed(measurement)):
                values_by_name[measurement.property].append((index, measurement.value))
        if record.outcome == "glass" and record.size_mm and record.glassy_mm == record.size_mm:
            values_by_name[SAMPLE_SIZE.name].append((index, record.size_mm))

    outliers = []
    alloys = _to_half_percents([record.composition for record in records] if values_by_name else [])
    for name, pairs in values_by_name.items():
        if (quantity := PROPERTIES.get(name, SAMPLE_SIZE)).spans_orders_of_magnitude:
            continue
        indices, values = map(np.array, zip(*pairs, strict=True))
        expected = _compute_neighbor_medians("dmax_mm" if quantity is SAMPLE_SIZE else name, alloys[indices])
        if quantity.units == units.TEMPERATURE:
            is_outlier = np.abs(values - expected) >= OUTLIER_DIFFERENCE_K
        else:  # A sample may be far thinner than its Dmax.
            is_low = (values <= expected / OUTLIER_RATIO) & (quantity is not SAMPLE_SIZE)
            is_outlier = is_low | (values >= expected * OUTLIER_RATIO)
        for position in np.flatnonzero(is_outlier):
            index, value = pairs[position]
            if name in ("dmax_mm", SAMPLE_SIZE.name) and is_usually_fluxed(records[index]):
                continue
            outliers.append(Outlier(index, records[index], quantity, value, float(expected[position])))
    return sorted(outliers, key=lambda outlier: outlier.record_index)


def _compute_neighbor_medians(name: str, alloys: _HalfPercents) -> NDArray[np.float32]:
    """Return the median value of each alloy's nearest shipped neighbors, or NaN if it has none. Shape [alloys].

    The distance between x and y, in at.%, is 100 - overlap, with overlap = Σᵢ min(xᵢ, yᵢ).
    """
    shipped, values = _load_shipped_values(name)
    medians, major_elements = np.full(len(alloys), np.nan, np.float32), alloys.argmax(1)
    groups = (np.flatnonzero(major_elements == element) for element in set(major_elements.tolist()))
    for indices in (batch for group in groups for batch in np.array_split(group, len(group) // _BATCH_SIZE + 1)):
        batch = alloys[indices]
        # No alloy of the batch overlaps a shipped one by more than the batch's elementwise maximum does.
        candidates = np.flatnonzero(np.minimum(shipped, batch.max(0)).sum(1) >= _MIN_OVERLAP)
        overlap = np.zeros((len(batch), len(candidates)), np.uint8)
        for element in np.flatnonzero(batch.any(0) & shipped[candidates].any(0)):
            rows = np.flatnonzero(batch[:, element])
            overlap[rows] += np.minimum(batch[rows, element, None], shipped[candidates, element])

        if len(rows := np.flatnonzero((overlap >= _MIN_OVERLAP).any(1))):
            nearest = np.argsort(~overlap[rows], axis=1, kind="stable")[:, :NEIGHBOR_COUNT]
            is_near = np.take_along_axis(overlap[rows], nearest, 1) >= _MIN_OVERLAP
            medians[indices[rows]] = np.nanmedian(np.where(is_near, values[candidates[nearest]], np.nan), axis=1)
    return medians


@cache
def _load_shipped_values(name: str) -> tuple[_HalfPercents, NDArray[np.float32]]:
    """Return the shipped alloys that have the property `name`, and their values."""
    pairs = list_shipped_values(name)
    return _to_half_percents([alloy for alloy, _ in pairs]), np.array([value for _, value in pairs], np.float32)


def _to_half_percents(alloys: Sequence[Composition]) -> _HalfPercents:
    matrix = np.zeros((len(alloys), len(_ELEMENT_INDEX)), np.uint8)
    rows = [row for row, alloy in enumerate(alloys) for _ in alloy.system]
    columns = [_ELEMENT_INDEX[symbol] for alloy in alloys for symbol in alloy.system]
    matrix[rows, columns] = np.rint([2 * percent for alloy in alloys for percent in alloy.percents])
    return matrix
