"""Conditioning of one output on the user's observations.

Up to `MAX_INDUCING_COUNT` distinct alloys are all inducing points, and the update is exact. Beyond that it is the fully
independent training conditional (FITC; Snelson and Ghahramani 2006) on a pseudorandom subset. Every observation still
informs the inducing points, and the residual that they cannot represent is pooled over neighbouring alloys, so a
record moves its own alloy whether or not that is an inducing point. Nothing depends on the alloys that are queried.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats, Integers
from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.predictors.alloy.composition_batch import CompositionBatch, RowSelector
from mgtools.predictors.alloy.expectation_propagation import GaussianSites, fit_sites
from mgtools.predictors.alloy.inducing_prior import InducingPrior, split_into_buckets
from mgtools.predictors.alloy.kernels import compute_squared_distances, prepare_points
from mgtools.predictors.alloy.observations import LAB_STUDY, UNKNOWN_STUDY, Observation, hash_text
from mgtools.predictors.alloy.outputs import GROUP_BY_OUTPUT, ROUTE_OUTPUTS
from mgtools.predictors.alloy.published_posterior import CHUNK_SIZE, LatentGaussian, PublishedPosterior

MAX_INDUCING_COUNT = 400
_MAX_STUDY_COUNT = 64
"""Offsets are inferred for the lab and the largest papers. Those of the others are added to their noise."""
_LAB_OUTCOME_NOISE_RATIO = 0.25
"""An assumption. Published outcomes have no study offset, so their fitted noise includes the scatter between labs."""
_RELATIVE_JITTER = 1e-3
_MAX_DIRECT_INVERSE_SIZE = 32
_POOLING_RADIUS = 0.15
"""In Hellinger distance: about 10 at.% between major elements."""
_HELLINGER_OFFSET = 0.01
"""Keeps the slope of √fraction finite at zero."""


class UpdatedLatent(NamedTuple):
    """One output at a batch of alloys, for a sample made in the user's lab."""

    prior: LatentGaussian
    mean: Floats
    variance: Floats
    max_correlation: Floats
    """With the user's observations."""
    features: Floats
    """[alloys, weights]: the loadings on the whitened inducing values, and then on the study offsets."""
    weight_covariance: Floats
    shrinkage: Floats
    """The fraction of the residual variance that pooling leaves."""

    def compute_covariance(self, rows: RowSelector, columns: RowSelector) -> Floats:
        """Return the latent covariance, [rows, columns]."""
        first, second = self.features[rows], self.features[columns]
        # The last weight is the lab's offset, which is no part of the prior's covariance.
        residual = self.prior.select(rows).compute_covariance(self.prior.select(columns))
        residual = residual - first[:, :-1] @ second[:, :-1].T
        shrinkage = np.outer(self.shrinkage[rows], self.shrinkage[columns])
        return np.asarray(np.sqrt(shrinkage) * residual + shrinkage * (first @ self.weight_covariance @ second.T))


def add_lab_offset(prior: LatentGaussian, study_variance: float) -> UpdatedLatent:
    """Return the latent for a lab with no observations, whose offset is N(0, `study_variance`)."""
    count = len(prior.mean)
    features = np.full((count, 1), study_variance**0.5)
    variance = prior.variance.astype(float) + study_variance
    return UpdatedLatent(
        prior, prior.mean.astype(float), variance, np.zeros(count), features, np.eye(1), np.ones(count)
    )


class PosteriorUpdate:
    """The model is y = mean(x) + φ(x) w + residual(x) + offset[study] + noise[grade], with w ~ N(0, I)."""

    def __init__(
        self,
        model: AlloyModel,
        prior_type: type[PublishedPosterior],
        output: str,
        observations: Sequence[Observation],
        previous_prior: InducingPrior | None = None,
    ) -> None:
        """`previous_prior` is the `inducing_prior` of an earlier update of `output`. It only saves time."""

        def compute_latent(batch: CompositionBatch) -> LatentGaussian:
            return prior_type(model, batch).compute_latent(output)

        # Sorting by a hash makes the result independent of the records' order, and samples the inducing points.
        keys = [hash_text(observation.composition.formula) for observation in observations]
        order = sorted(range(len(keys)), key=lambda index: (keys[index], *observations[index].latent_bounds))
        self.observations = [observations[index] for index in order]
        hashes, self._starts, self._alloy_indices = np.unique(
            np.take(keys, order), return_index=True, return_inverse=True
        )
        alloys = [self.observations[row].composition for row in self._starts]
        self.batch = CompositionBatch.from_compositions(alloys)

        hyperparameters = model.get_process_group(GROUP_BY_OUTPUT[output]).hyperparameters[output]
        self._study_sd = hyperparameters.study_variance**0.5
        buckets = split_into_buckets(alloys[:MAX_INDUCING_COUNT], hashes[:MAX_INDUCING_COUNT].tolist(), len(alloys))
        self.inducing_prior = InducingPrior(buckets, compute_latent, previous_prior)
        self._inducing = self.inducing_prior.latent
        self._inducing_points = prepare_points(self._inducing.embedding)
        covariance = self._inducing.compute_covariance(self._inducing).astype(float)
        jitter = np.diag(_RELATIVE_JITTER * self._inducing.scale**2)
        self._whitening = _invert_lower_triangular(np.linalg.cholesky(covariance + jitter)).T

        means, features, self._prior_variances = self._evaluate_alloys(compute_latent, covariance)
        self._pooling_points = prepare_points([_compute_pooling_coordinates(self.batch.dense_fractions)])[0]
        study_design = _encode_studies([observation.offset_study for observation in self.observations])
        noise_variances = hyperparameters.noise_variances[[observation.grade for observation in self.observations]]
        system = _LinearSystem(
            features,
            self._study_sd * study_design,
            np.maximum(self._prior_variances - np.vecdot(features, features), 0),
            self._starts,
            self._alloy_indices,
        )
        bounds = np.array([observation.latent_bounds for observation in self.observations]).T
        lower, upper = bounds - means[self._alloy_indices]
        noise_variances = noise_variances + hyperparameters.study_variance * ~study_design.any(axis=1)
        is_outcome = [output in ROUTE_OUTPUTS or observation.is_implied for observation in self.observations]
        is_lab_sample = [observation.study == LAB_STUDY for observation in self.observations]
        noise_variances[np.logical_and(is_outcome, is_lab_sample)] *= _LAB_OUTCOME_NOISE_RATIO
        sites = fit_sites(lower, upper, noise_variances, system.compute_marginals)

        weight_mean, weight_covariance, fitted_means, _ = system.solve(sites)
        # A new sample belongs to the lab, so the papers' offsets do not apply to it.
        used = np.append(np.arange(features.shape[1]), -1)
        self._weight_mean, self._weight_covariance = weight_mean[used], weight_covariance[np.ix_(used, used)]
        self._site_precisions = sites.precisions
        self._gradients = sites.precision_means - sites.precisions * fitted_means
        residuals = sites.precision_means - sites.precisions * system.apply_weights(weight_mean)
        self._pooled_sites = np.add.reduceat(np.column_stack([sites.precisions, residuals]), self._starts)

    @property
    def lab_offset(self) -> tuple[float, float]:
        """The mean and the standard deviation of the lab's offset."""
        return self._study_sd * float(self._weight_mean[-1]), self._study_sd * self._weight_covariance[-1, -1] ** 0.5

    def apply(self, prior: LatentGaussian) -> UpdatedLatent:
        """Condition `prior`, the published posterior at a batch, on the observations."""
        correlations = prior.kernel.compute_matrix(prior.embedding, self._inducing_points)
        loadings = prior.compute_covariance(self._inducing, correlations) @ self._whitening
        residual_variance = np.maximum(prior.variance - np.vecdot(loadings, loadings), 0)
        features = np.column_stack([loadings, np.full(len(loadings), self._study_sd)])

        pooled = np.zeros((len(loadings), 2))
        if len(self.batch) > MAX_INDUCING_COUNT:
            for start in range(0, len(loadings), CHUNK_SIZE):
                rows = slice(start, start + CHUNK_SIZE)
                neighbors, weights = self._compute_pooling_weights(prior.fractions[rows])
                pooled[rows] = weights @ self._pooled_sites[neighbors].astype(np.float32)
        shrinkage = 1 / (1 + residual_variance * pooled[:, 0])
        return UpdatedLatent(
            prior,
            prior.mean + features @ self._weight_mean + shrinkage * residual_variance * pooled[:, 1],
            shrinkage * residual_variance + shrinkage**2 * np.vecdot(features @ self._weight_covariance, features),
            correlations.max(axis=1),
            features,
            self._weight_covariance,
            shrinkage,
        )

    def compute_influences(self, prior: LatentGaussian) -> Floats:
        """Return each observation's effect on the one alloy of `prior`, in its prior standard deviations.

        The effect is the shift of the mean plus the relative fall of the variance: an observation that agrees with the
        prediction still narrows it.
        """
        variance = float(prior.variance[0])
        covariances = np.zeros(len(self.batch))
        neighbors, weights = self._compute_pooling_weights(prior.fractions)
        covariances[neighbors] = weights[0] * variance
        correlations = prior.kernel.compute_matrix(prior.embedding, self._inducing_points)
        exact = np.abs(prior.compute_covariance(self._inducing, correlations)[0])
        covariances[: len(exact)] = np.maximum(covariances[: len(exact)], exact)
        covariances, precisions = covariances[self._alloy_indices], self._site_precisions
        narrowing = covariances**2 * precisions / (1 + precisions * self._prior_variances[self._alloy_indices])
        return np.asarray(covariances * np.abs(self._gradients) / variance**0.5 + narrowing / variance)

    def has_neighbors(self, prior: LatentGaussian) -> bool:
        """Return whether an observed alloy is within the pooling radius of any alloy of `prior`."""
        return len(self._compute_pooling_weights(prior.fractions)[0]) > 0

    def _evaluate_alloys(
        self, compute_latent: Callable[[CompositionBatch], LatentGaussian], inducing_covariance: Floats
    ) -> list[Floats]:
        """Return the prior mean, the loadings and the prior variance of the observed alloys."""
        parts = [(self._inducing.mean, inducing_covariance @ self._whitening, self._inducing.variance)]
        for start in range(MAX_INDUCING_COUNT, len(self.batch), MAX_INDUCING_COUNT):
            latent = compute_latent(self.batch.select(slice(start, start + MAX_INDUCING_COUNT)))
            loadings = latent.compute_covariance(self._inducing) @ self._whitening
            parts.append((latent.mean, loadings, latent.variance))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def _compute_pooling_weights(self, fractions: Floats) -> tuple[Integers, Floats]:
        """Return the observed alloys within the radius of any query, and their weights (1 - d² / radius²)⁴."""
        squared_distances = compute_squared_distances(_compute_pooling_coordinates(fractions), self._pooling_points)
        neighbors = np.flatnonzero(squared_distances.min(axis=0) < 1)
        return neighbors, np.square(np.square(np.maximum(1 - squared_distances[:, neighbors], 0)))


class _LinearSystem(NamedTuple):
    """f = features[alloy] @ u + studies @ v + residual[alloy], with w = (u, v) ~ N(0, I).

    The observations of one alloy are consecutive. Products with `features` are taken once per alloy.
    """

    features: Floats
    """[alloys, inducing points]"""
    studies: Floats
    """[observations, studies]"""
    residual_variances: Floats
    starts: Integers
    alloy_indices: Integers

    def apply_weights(self, weights: Floats) -> Floats:
        """Return f at each observation for the given w, without the residuals."""
        feature_weights, study_weights = np.split(weights, [self.features.shape[1]])
        return np.asarray((self.features @ feature_weights)[self.alloy_indices] + self.studies @ study_weights)

    def solve(self, sites: GaussianSites) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the posterior mean and covariance of w, and the posterior means and variances of f."""
        features, studies, alloys, count = self.features, self.studies, self.alloy_indices, self.features.shape[1]
        alloy_precisions, alloy_precision_means = np.add.reduceat(np.array(sites), self.starts, axis=1)
        weighted_studies = studies * sites.precisions[:, None]
        alloy_studies = np.add.reduceat(weighted_studies, self.starts)
        # Integrating out each alloy's residual scales its features by `shrinkage`, and leaves `reduced_studies`.
        shrinkage = 1 / (1 + self.residual_variances * alloy_precisions)
        gains = self.residual_variances * shrinkage
        reduced_studies = studies - (gains[:, None] * alloy_studies)[alloys]

        scaled_features = features * np.sqrt(shrinkage * alloy_precisions)[:, None]
        cross = features.T @ (shrinkage[:, None] * alloy_studies)
        blocks = [[scaled_features.T @ scaled_features, cross], [cross.T, weighted_studies.T @ reduced_studies]]
        root = _invert_lower_triangular(np.linalg.cholesky(np.eye(count + studies.shape[1]) + np.block(blocks)))
        covariance = root.T @ root
        shifts = [(shrinkage * alloy_precision_means) @ features, sites.precision_means @ reduced_studies]
        mean = covariance @ np.concatenate(shifts)

        alloy_means = shrinkage * (features @ mean[:count]) + gains * alloy_precision_means
        products = features @ covariance[:count]
        alloy_variances = shrinkage**2 * np.vecdot(products[:, :count], features) + gains
        study_terms = 2 * (shrinkage[:, None] * products[:, count:])[alloys]
        study_terms += reduced_studies @ covariance[count:, count:]
        variances = alloy_variances[alloys] + np.vecdot(study_terms, reduced_studies)
        return mean, covariance, alloy_means[alloys] + reduced_studies @ mean[count:], variances

    def compute_marginals(self, sites: GaussianSites) -> tuple[Floats, Floats]:
        """Return the posterior mean and variance of f at each observation."""
        return self.solve(sites)[2:]


def _invert_lower_triangular(matrix: Floats) -> Floats:
    """Invert by blocks. numpy has no triangular solver, and its general inverse is several times slower."""
    if len(matrix) <= _MAX_DIRECT_INVERSE_SIZE:
        return np.linalg.inv(matrix)
    head, tail, inverse = slice(len(matrix) // 2), slice(len(matrix) // 2, None), np.zeros_like(matrix)
    inverse[head, head] = _invert_lower_triangular(matrix[head, head])
    inverse[tail, tail] = _invert_lower_triangular(matrix[tail, tail])
    inverse[tail, head] = -inverse[tail, tail] @ matrix[tail, head] @ inverse[head, head]
    return inverse


def _compute_pooling_coordinates(fractions: Floats) -> Floats:
    """Return Hellinger coordinates in units of the pooling radius. They resolve small additions."""
    offset = np.float32(_HELLINGER_OFFSET)
    return np.asarray((np.sqrt(fractions + offset) - np.sqrt(offset)) / _POOLING_RADIUS)


def _encode_studies(studies: Sequence[int]) -> Floats:
    """Return the indicators of the studies whose offsets are inferred, [observations, studies]. The lab is last."""
    counts = Counter(study for study in studies if study not in (LAB_STUDY, UNKNOWN_STUDY))
    papers = sorted((study for study in counts if counts[study] > 1), key=lambda study: (-counts[study], study))
    return np.asarray(np.equal.outer(studies, [*papers[:_MAX_STUDY_COUNT], LAB_STUDY]), float)
