"""The published posterior at the inducing points of an update, evaluated in buckets that the next update reuses.

In float32 an alloy's values depend slightly on the rest of its batch. A cache of single alloys would therefore make the
result depend on the order in which records were added. A bucket is a range of hashes, so it depends on the set of
alloys alone, and a new alloy changes only one.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from mgtools.chemistry.compositions import Composition
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.published_posterior import LatentGaussian

type Bucket = tuple[Composition, ...]

_MIN_MEAN_BUCKET_SIZE = 16


def split_into_buckets(alloys: Sequence[Composition], hashes: Sequence[int], total_count: int) -> list[Bucket]:
    """Group `alloys`, which have the lowest of `total_count` signed 64-bit `hashes`, by the hashes' leading bits."""
    shift = 65 - max(total_count // _MIN_MEAN_BUCKET_SIZE, 1).bit_length()
    groups = groupby(zip(alloys, hashes, strict=True), key=lambda pair: (pair[1] + 2**63) >> shift)
    return [tuple(alloy for alloy, _ in group) for _, group in groups]


class InducingPrior:
    """`latent` is the Gaussian of all alloys in `buckets`. Only those that `previous` lacks are evaluated."""

    def __init__(
        self,
        buckets: Sequence[Bucket],
        compute_latent: Callable[[CompositionBatch], LatentGaussian],
        previous: InducingPrior | None,
    ) -> None:
        self._rows_by_bucket: dict[Bucket, slice] = {}
        parts, start = [], 0
        for bucket in buckets:
            if previous and (rows := previous._rows_by_bucket.get(bucket)):
                parts.append(previous.latent.select(rows))
            else:
                parts.append(compute_latent(CompositionBatch.from_compositions(bucket)))
            self._rows_by_bucket[bucket] = slice(start, start := start + len(bucket))

        means, scales, reductions, embeddings, fractions, kernels = zip(*parts, strict=True)
        self.latent: LatentGaussian = LatentGaussian(
            mean=np.concatenate(means),
            scale=np.concatenate(scales),
            reduction=np.concatenate(reductions),
            embedding=list(map(np.concatenate, zip(*embeddings, strict=True))),
            fractions=np.concatenate(fractions),
            kernel=kernels[0],
        )
