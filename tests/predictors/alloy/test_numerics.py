"""The numpy implementations, against scipy, quadrature and the textbook formulas."""

from itertools import combinations, product
from math import prod

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from mgtools.chemistry.compositions import parse_composition
from mgtools.chemistry.elements import ELEMENTS
from mgtools.predictors.alloy import standard_normal
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.expectation_propagation import GaussianSites, match_moments
from mgtools.predictors.alloy.featurizer import Featurizer
from mgtools.predictors.alloy.kernels import SOFTENING, AdditiveMaternKernel, compute_kernel_inputs, prepare_points
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.predictors.alloy.posterior_update import _invert_lower_triangular, _LinearSystem
from mgtools.predictors.alloy.temperatures import reconcile_temperatures
from mgtools.records.record import Measurement, Record
from mgtools.training.alloy.element_tables import build_element_tables

ALLOYS = [parse_composition(formula) for formula in ("Zr50Cu40Al10", "Zr52Cu37Al11", "Cu47Zr45Al8", "Mg65Cu25Y10")]
BATCH = CompositionBatch.from_compositions(ALLOYS)


def test_standard_normal_matches_scipy():
    z_scores = np.array([-80, -30, -5, -0.3, 0, 2, 7])
    assert standard_normal.compute_cdf(z_scores) == pytest.approx(stats.norm.cdf(z_scores), rel=1e-10, abs=0)
    assert standard_normal.compute_pdf(z_scores) == pytest.approx(stats.norm.pdf(z_scores))
    assert standard_normal.compute_log_cdf(z_scores) == pytest.approx(stats.norm.logcdf(z_scores), rel=1e-6)
    assert standard_normal.compute_quantile([1e-9, 0.1, 0.5]) == pytest.approx(stats.norm.ppf([1e-9, 0.1, 0.5]))


def test_kernel_matches_its_formula():
    rng, weights = np.random.default_rng(0), np.array([0.5, 0.3, 0.2])
    first, second = ([rng.normal(0, 0.3, (count, width)) for width in (4, 3, 20)] for count in (5, 7))
    first[2][:, 2:] = 0
    expected = sum(
        weight * np.exp(SOFTENING - np.sqrt(cdist(left, right, "sqeuclidean") + SOFTENING**2))
        for weight, left, right in zip(weights, first, second, strict=True)
    )
    actual = AdditiveMaternKernel({"weights": weights}).compute_matrix(first, prepare_points(second))
    assert actual == pytest.approx(expected, abs=1e-5)


def test_rank_features_match_linear_interpolation(posterior):
    features = posterior.model.featurizer.featurize(BATCH)
    cdfs = np.sort(np.random.default_rng(0).random((features.descriptors.shape[1], 9)), axis=1).astype(np.float32)
    columns = zip(features.descriptors.T, cdfs, strict=True)
    ranks = np.column_stack([np.interp(z_scores, np.arange(-4, 5), cdf) for z_scores, cdf in columns])
    expected = np.hstack([np.cos(np.pi * ranks), np.cos(2 * np.pi * ranks) / 2, np.cos(3 * np.pi * ranks) / 3])
    assert compute_kernel_inputs(features, cdfs)["descriptor_ranks"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("lower", "upper"), [(-np.inf, 0), (1.5, np.inf), (-0.2, 0.6), (-np.inf, -6), (5, 5.5)])
def test_site_matches_moments_from_quadrature(lower, upper):
    mean, variance, noise_sd = 0.4, 0.3, 0.2
    grid = np.linspace(-12, 12, 200_001)
    likelihood = stats.norm.cdf(upper, grid, noise_sd) - stats.norm.cdf(lower, grid, noise_sd)
    weights = stats.norm.pdf(grid, mean, variance**0.5) * likelihood
    expected_mean = np.average(grid, weights=weights)

    sites = match_moments(*(np.array([value], float) for value in (mean, variance, lower, upper, noise_sd**2)))
    actual_variance = 1 / (1 / variance + sites.precisions[0])
    assert actual_variance == pytest.approx(np.average((grid - expected_mean) ** 2, weights=weights), rel=1e-3)
    assert actual_variance * (mean / variance + sites.precision_means[0]) == pytest.approx(expected_mean, abs=1e-3)


def test_site_is_finite_far_in_the_tail():
    sites = match_moments(*(np.array([value]) for value in (0.0, 0.01, -np.inf, -50.0, 0.01)))
    assert sites.precision_means / sites.precisions == pytest.approx(-50, rel=0.01)


def test_exact_update_matches_gaussian_conditioning(posterior):
    prior = posterior.predict(BATCH).get_distribution(DMAX)
    covariance, rows, sizes = prior.compute_covariance(slice(None)), [0, 0, 2], np.array([3.0, 4.0, 6.0])
    noisy_covariance = covariance[np.ix_(rows, rows)] + prior.noise_variance * np.eye(3)
    gain = covariance[:, rows] @ np.linalg.inv(noisy_covariance)

    records = [
        Record(ALLOYS[row], "glass", "cast", measurements=(Measurement(DMAX, size),))
        for row, size in zip(rows, sizes, strict=True)
    ]
    actual = posterior.condition(records).predict(BATCH).get_distribution(DMAX)
    # The tolerances allow for the jitter of 0.001 signal variances.
    assert actual.log_mean == pytest.approx(prior.log_mean + gain @ (np.log(sizes) - prior.log_mean[rows]), abs=1e-2)
    assert actual.compute_covariance(slice(None)) == pytest.approx(covariance - gain @ covariance[rows], abs=3e-3)
    assert np.diag(actual.compute_covariance(slice(None))) == pytest.approx(actual.latent_variance, abs=1e-4)


def test_censored_update_matches_importance_sampling(posterior):
    prior, rng = posterior.predict(BATCH).get_distribution(DMAX), np.random.default_rng(0)
    samples = rng.multivariate_normal(prior.log_mean, prior.compute_covariance(slice(None)), 400_000, tol=1e-5)
    noise_sd = prior.noise_variance**0.5
    weights = stats.norm.sf(np.log(3), samples[:, 0], noise_sd) * stats.norm.cdf(np.log(4), samples[:, 1], noise_sd)

    records = [Record(ALLOYS[0], "glass", "cast", 3), Record(ALLOYS[1], "crystal", "cast", 5)]
    actual = posterior.condition(records).predict(BATCH).get_distribution(DMAX)
    assert actual.log_mean == pytest.approx(np.average(samples, 0, weights), abs=0.01)
    assert actual.latent_variance == pytest.approx(np.diag(np.cov(samples.T, aweights=weights)), rel=0.05)


def test_inducing_point_solver_matches_dense_conditioning():
    rng, alloys = np.random.default_rng(0), np.array([0, 0, 1, 2, 2, 2, 3])
    features, studies, residual_variances = rng.normal(size=(4, 3)), rng.normal(size=(7, 2)), rng.random(4)
    precisions, targets = rng.uniform(1, 9, 7), rng.normal(size=7)
    design = np.hstack([features[alloys], studies])
    prior = design @ design.T + np.diag(residual_variances)[np.ix_(alloys, alloys)]
    inverse = np.linalg.inv(prior + np.diag(1 / precisions))

    system = _LinearSystem(features, studies, residual_variances, np.array([0, 2, 3, 6]), alloys)
    weight_mean, weight_covariance, means, variances = system.solve(GaussianSites(precisions, precisions * targets))
    assert weight_mean == pytest.approx(design.T @ inverse @ targets)
    assert weight_covariance == pytest.approx(np.eye(5) - design.T @ inverse @ design)
    assert means == pytest.approx(prior @ inverse @ targets)
    assert variances == pytest.approx(np.diag(prior - prior @ inverse @ prior))


@pytest.mark.parametrize("size", [1, 32, 33, 151])
def test_triangular_inverse_matches_scipy(size):
    matrix = np.tril(np.random.default_rng(size).normal(size=(size, size))) + 8 * np.eye(size)
    expected = solve_triangular(matrix, np.eye(size), lower=True)
    assert _invert_lower_triangular(matrix) == pytest.approx(expected, abs=1e-12)


def test_reconciliation_matches_weighted_least_squares():
    medians = {"tg_k": 690, "tx_k": 770, "supercooled_range_k": 50, "tl_k": 1200, "liquidus_gap_k": 420}
    sds = {"tg_k": 10, "tx_k": 20, "supercooled_range_k": 20, "tl_k": 1e-3, "liquidus_gap_k": 40}
    actual = reconcile_temperatures(lambda name: (np.log([medians[name]]), np.square([sds[name] / medians[name]])))
    # The 30 K by which Tx - Tg exceeds the gap are shared 100 : 400 : 400 / 4, and the measured Tl stays.
    assert [actual[name][0] for name in ("tg_k", "tx_k", "supercooled_range_k", "tl_k")] == pytest.approx(
        [695, 750, 55, 1200]
    )


def test_pair_terms_match_sums_over_atoms():
    tables = build_element_tables()
    alloy = parse_composition("Zr55Cu30Al10Ni5")
    batch = CompositionBatch.from_compositions([alloy, parse_composition("Vitreloy 1")])
    pair_sums, triple_sums, _ = Featurizer(tables)._compute_pair_terms(batch)

    def compute_unlikeness(first, second):
        return np.tanh(abs(np.log(ELEMENTS[first].radius_pm / ELEMENTS[second].radius_pm)) / 0.12)

    fractions = {symbol: percent / 100 for symbol, percent in alloy.atomic_percent.items()}
    for atom_count, actual in ((2, pair_sums), (3, triple_sums)):
        expected = sum(
            prod(map(fractions.get, atoms)) * prod(compute_unlikeness(*pair) for pair in combinations(atoms, 2))
            for atoms in product(fractions, repeat=atom_count)
        )
        assert actual[0, 0] == pytest.approx(expected, rel=1e-4)


def test_liquidus_equals_direct_prediction_unless_gap_is_small():
    def compute_tl_k(tl_k):
        medians = {"tg_k": 600, "tx_k": 650, "tl_k": tl_k, "supercooled_range_k": 50, "liquidus_gap_k": 400}
        return reconcile_temperatures(lambda name: (np.log([medians[name]]), np.full(1, 1e-3)))["tl_k"][0]

    assert [compute_tl_k(tl_k) for tl_k in (1500, 900)] == pytest.approx([1500, 900])
    assert 650 < compute_tl_k(500) < compute_tl_k(700) < 850
