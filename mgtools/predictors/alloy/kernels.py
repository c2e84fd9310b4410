"""The correlation function of the Gaussian processes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mgtools.arrays import Floats
from mgtools.predictors.alloy.featurizer import MAX_DESCRIPTOR_Z_SCORE, AlloyFeatures
from mgtools.predictors.checkpoints import Arrays

KERNEL_TERMS = ("descriptors", "descriptor_ranks", "element_amounts", "root_fractions")
SOFTENING = 0.06
"""ε, in length scales. It rounds the cusp at zero distance, where a square root would amplify float32 errors."""
_TILE_SIZE = 2**15

type Embedding = list[Floats]
"""For each kernel term, coordinates in units of its length scales: [alloys, dimensions]."""


@dataclass(frozen=True)
class AdditiveMaternKernel:
    """k(x, x') = Σ_t w_t exp(ε - √(‖P_t (u_t - u'_t)‖² + ε²)), a sum of Matérn-1/2 kernels with Σ_t w_t = 1.

    u_t are the features of term t. P_t divides them by the fitted length scales, and projects the result on its
    leading principal components.
    """

    arrays: Arrays
    """`weights`, `descriptor_cdfs`, and `<term>.projection` and `<term>.center` for each term."""

    def embed(self, features: AlloyFeatures) -> Embedding:
        """Return the coordinates P_t u_t of each term."""
        return [
            inputs @ self.arrays[f"{term}.projection"] - self.arrays[f"{term}.center"]
            for term, inputs in compute_kernel_inputs(features, self.arrays["descriptor_cdfs"]).items()
        ]

    def compute_matrix(self, embedding: Embedding, points: list[Floats]) -> Floats:
        """Return the correlations, [alloys, points]. `points` comes from `prepare_points`."""
        matrix = np.empty((len(embedding[0]), points[0].shape[1]), np.float32)
        for columns, tile in self.iter_tiles(embedding, points):
            matrix[:, columns] = tile
        return matrix

    def iter_tiles(self, embedding: Embedding, points: list[Floats]) -> Iterator[tuple[slice, Floats]]:
        """Yield the matrix in blocks of columns that fit in the cache, which is twice as fast as computing it whole."""
        terms = [
            (np.float32(SOFTENING + np.log(weight)), *_build_distance_factors(coordinates, term_points))
            for weight, coordinates, term_points in zip(self.arrays["weights"], embedding, points, strict=True)
            if weight
        ]
        width = max(_TILE_SIZE // max(len(embedding[0]), 1), 1)
        for start in range(0, points[0].shape[1], width):
            columns, tile = slice(start, start + width), None
            for log_amplitude, left, right in terms:
                values = left @ right[:, columns]
                np.subtract(log_amplitude, np.sqrt(values, out=values), out=values)
                np.exp(values, out=values)
                tile = values if tile is None else np.add(tile, values, out=tile)
            yield columns, np.asarray(tile)


def compute_kernel_inputs(features: AlloyFeatures, descriptor_cdfs: Floats) -> dict[str, Floats]:
    """Return the features u_t of each term, [alloys, features].

    `descriptor_cdfs`, [descriptors, knots], tabulates each descriptor's rank r among the training alloys, from 0 to 1,
    at evenly spaced z-scores. `descriptor_ranks` is cos(k π r) / k for k = 1, 2, 3. The squared distance between these
    series approximates Σ |r - r'|, which is proportional to the chance that a tree's random split separates two alloys.
    """
    descriptor_count, knot_count = descriptor_cdfs.shape
    positions = (features.descriptors / MAX_DESCRIPTOR_Z_SCORE + 1) * np.float32((knot_count - 1) / 2)
    knots = np.minimum(np.floor(positions), knot_count - 2)
    indices = knots.astype(np.intp) + knot_count * np.arange(descriptor_count)
    left = descriptor_cdfs.take(indices)
    angles = np.float32(np.pi) * (left + (positions - knots) * (descriptor_cdfs.take(indices + 1) - left))
    ranks = np.hstack([np.cos(order * angles) / order for order in (1, 2, 3)])
    inputs = (features.descriptors, ranks, features.element_amounts, features.root_fractions)
    return dict(zip(KERNEL_TERMS, inputs, strict=True))


def prepare_points(embedding: Embedding) -> list[Floats]:
    """Return [-2 p; ‖p‖² + ε²; 1] for each term, [dimensions + 2, points], so that one product gives distances."""
    return [
        np.vstack([-2 * points.T, (points**2).sum(axis=1) + SOFTENING**2, np.ones(len(points))], dtype=np.float32)
        for points in (np.ascontiguousarray(coordinates, np.float32) for coordinates in embedding)
    ]


def compute_squared_distances(coordinates: Floats, points: Floats) -> Floats:
    """Return ‖x - p‖² + ε², [alloys, points], for one term of `prepare_points`."""
    return np.asarray(np.matmul(*_build_distance_factors(coordinates, points)))


def _build_distance_factors(coordinates: Floats, points: Floats) -> tuple[Floats, Floats]:
    augmented = np.empty((len(coordinates), len(points)), np.float32)
    augmented[:, :-2], augmented[:, -2], augmented[:, -1] = coordinates, 1, np.vecdot(coordinates, coordinates)
    # Absent elements are columns of zeros, and add nothing to the product.
    is_used = augmented.any(axis=0)
    return (augmented[:, is_used], points[is_used]) if 2 * is_used.sum() < len(is_used) else (augmented, points)
