"""Similarity of elements, from their physical properties or from any distance between them."""

from functools import cache
from statistics import median

import numpy as np

from mgtools.arrays import Floats
from mgtools.chemistry.elements import ELEMENTS, SUPPORTED_ELEMENTS

# Weight of each standardized property in the distance between two elements.
_PROPERTY_WEIGHTS = {
    "radius_pm": 1.5,
    "electronegativity": 1.0,
    "pettifor_number": 1.5,
    "valence_electrons": 0.7,
    "melting_k": 0.5,
    "boiling_k": 0.3,
    "period": 0.3,
}
_NON_METAL_WEIGHT = 0.7
_BANDWIDTH_NEIGHBOR_RANK = 5


@cache
def compute_physical_similarity() -> dict[str, dict[str, float]]:
    """Return the similarity in [0, 1] of each pair of symbols, from the properties in `_PROPERTY_WEIGHTS`."""
    rows = zip(SUPPORTED_ELEMENTS, compute_similarity(compute_physical_features()[1]).tolist(), strict=True)
    return {symbol: dict(zip(SUPPORTED_ELEMENTS, row, strict=True)) for symbol, row in rows}


def compute_physical_features() -> tuple[Floats, Floats]:
    """Return the standardized [element, property] matrix and its weighted [element, element] Euclidean distances."""
    elements = [ELEMENTS[symbol] for symbol in SUPPORTED_ELEMENTS]
    columns = np.array([[getattr(element, name) for name in _PROPERTY_WEIGHTS] for element in elements], float)
    columns[:, 0] = np.log(columns[:, 0])
    columns = np.column_stack([columns, [element.kind != "metal" for element in elements]])

    standardized = np.nan_to_num((columns - np.nanmean(columns, axis=0)) / np.nanstd(columns, axis=0))
    return standardized, compute_pairwise_distances(standardized * [*_PROPERTY_WEIGHTS.values(), _NON_METAL_WEIGHT])


def compute_pairwise_distances(vectors: Floats) -> Floats:
    """Return the [element, element] Euclidean distances of `vectors` [element, dimension], in double precision."""
    return np.asarray(np.linalg.norm(vectors[:, None] - vectors, axis=-1), np.float64)


def compute_similarity(distance: Floats) -> Floats:
    """Return exp(-d_ab² / (w_a w_b)) for the [element, element] `distance` d, with a zero diagonal.

    The bandwidth is local: w_a = sqrt(r_a · median(r)), where r_a is the distance to the fifth nearest element.
    An isolated element such as boron then has similar elements, as the lanthanides do.
    """
    neighbor_distance = np.sort(distance, axis=1)[:, _BANDWIDTH_NEIGHBOR_RANK]
    # `np.median` would import `numpy.ma`, which delays a server's first ranking.
    bandwidth = np.sqrt(neighbor_distance * median(neighbor_distance.tolist()))
    return np.asarray(np.exp(-(distance**2) / (bandwidth[:, None] * bandwidth)) * (1 - np.eye(len(distance))))
