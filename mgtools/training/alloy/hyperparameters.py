"""Fits the kernel, the study variance and the noise by marginal likelihood, with GPyTorch.

Each kernel term is fitted on its own, and the fits are averaged. A joint fit gives nearly all the weight to one term,
and predicts held-out systems less well.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gpytorch
import numpy as np
import torch
from gpytorch.constraints import Positive
from scipy.special import ndtr
from torch import Tensor, nn

from mgtools.arrays import Floats, Integers
from mgtools.predictors.alloy.alloy_model import OutputHyperparameters
from mgtools.predictors.alloy.featurizer import MAX_DESCRIPTOR_Z_SCORE, AlloyFeatures
from mgtools.predictors.alloy.kernels import KERNEL_TERMS, SOFTENING, compute_kernel_inputs
from mgtools.predictors.alloy.observations import UNKNOWN_STUDY
from mgtools.predictors.checkpoints import Arrays
from mgtools.records.evidence import EVIDENCE_GRADES
from mgtools.training.alloy.dataset import AlloyDataset, ObservationTable
from mgtools.training.alloy.settings import AlloySettings

_MAX_DIMENSION_COUNT = 64
"""Principal components of a term that are kept after scaling."""
_LEARNING_RATE = 0.1
_SUBSET_SIZE, _MULTI_OUTPUT_SUBSET_SIZE = 500, 160
_SUBSET_MIXING = 0.3
"""Subsets are drawn mostly by system, so that they contain the near pairs that identify the noise."""
_MIN_NOISE_RATIO = 0.005
"""Of the signal variance. It keeps the covariance well conditioned in float32."""
_CDF_KNOT_COUNT, _CDF_BANDWIDTH = 81, 0.2
"""The bandwidth, in z-scores, bounds the slope of a rank where many alloys share one value of a descriptor."""


class RegressionData(NamedTuple):
    """Exact observations of one output: residual = gate intercept + f + offset + noise."""

    table: ObservationTable
    residuals: Floats
    """After `slope` times the network's out-of-fold prediction is subtracted."""
    gate: Floats
    slope: float


class SoftenedMaternKernel(gpytorch.kernels.Kernel):  # type: ignore[misc]
    """k(x, x') = exp(ε - √(‖(x - x') / lengthscale‖² + ε²)): Matérn-1/2 with its cusp rounded."""

    has_lengthscale = True

    def forward(self, x1: Tensor, x2: Tensor, **params: Any) -> Tensor:
        squared = self.covar_dist(x1 / self.lengthscale, x2 / self.lengthscale, square_dist=True, **params)
        return torch.exp(SOFTENING - torch.sqrt(squared + SOFTENING**2))


class _TermFit(NamedTuple):
    """The result of fitting one kernel term."""

    length_scales: Floats
    hyperparameters: Floats
    """[outputs, values of `OutputHyperparameters.to_array`]"""


class _MarginalLikelihood(gpytorch.Module):  # type: ignore[misc]
    """Outputs that share a kernel. Residuals are in units of their standard deviation."""

    def __init__(self, feature_count: int, length_scale: float, output_count: int, without: Sequence[str]) -> None:
        super().__init__()
        self.kernel = SoftenedMaternKernel(
            ard_num_dims=feature_count, lengthscale_constraint=Positive(transform=torch.exp, inv_transform=torch.log)
        ).initialize(lengthscale=length_scale)
        self.log_variances = nn.Parameter(torch.log(torch.tensor([1.5, 0.1, 0.12])).repeat(output_count, 1))
        self.log_noise_increments = nn.Parameter(torch.full((len(EVIDENCE_GRADES) - 1,), -1.0))
        self.intercepts = nn.Parameter(torch.zeros(output_count))
        self._without = without

    def get_variances(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the signal and study variances, [outputs], and the noise, [outputs, grades], rising with the grade."""
        signal, study, noise = self.log_variances.exp().T
        increments = self.log_noise_increments.exp() * ("evidence_grades" not in self._without)
        multipliers = torch.cat([torch.ones(1), increments]).cumsum(0)
        noise = (noise + _MIN_NOISE_RATIO * signal)[:, None] * multipliers
        return signal, study * ("study_offsets" not in self._without), noise

    def forward(self, inputs: Tensor, columns: Tensor, same_study: Tensor, grades: Tensor) -> Tensor:
        """Return the log marginal likelihood. `columns` is [3, outputs, points]: residual, gate and mask."""
        residuals, gate, mask = columns
        correlation = self.kernel.forward(inputs, inputs)
        signal, study, noise = self.get_variances()
        covariance = signal[:, None, None] * correlation + study[:, None, None] * same_study
        # Padding points are independent standard normals at zero, which add a constant.
        diagonal = torch.where(mask > 0, noise.gather(1, grades), 1)
        covariance = covariance * (mask[:, :, None] * mask[:, None]) + torch.diag_embed(diagonal)
        distribution = gpytorch.distributions.MultivariateNormal(gate * self.intercepts[:, None] * mask, covariance)
        return torch.as_tensor(distribution.log_prob(residuals * mask).sum())


def fit_hyperparameters(
    dataset: AlloyDataset,
    outputs: Sequence[RegressionData],
    term_weights: Mapping[str, float],
    settings: AlloySettings,
    rng: np.random.Generator,
) -> tuple[Arrays, list[OutputHyperparameters]]:
    """Return the arrays of an `AdditiveMaternKernel`, and the hyperparameters of each of `outputs`.

    `term_weights` has the relative weight of each kernel term in the average.
    """
    rows = np.unique(np.concatenate([data.table.rows for data in outputs]))
    outputs = [data._replace(table=data.table._replace(rows=rows.searchsorted(data.table.rows))) for data in outputs]
    features = AlloyFeatures._make(column[rows] for column in dataset.features)
    cdfs = _tabulate_cdfs(features.descriptors)
    inputs = compute_kernel_inputs(features, cdfs)

    fits = {term: _fit_term(inputs[term], dataset.system_ids[rows], outputs, settings, rng) for term in term_weights}
    hyperparameters = np.average([fit.hyperparameters for fit in fits.values()], 0, list(term_weights.values()))
    weights = np.array([term_weights.get(term, 0) for term in KERNEL_TERMS]) / sum(term_weights.values())

    arrays = {"weights": weights, "descriptor_cdfs": cdfs}
    for term, values in inputs.items():
        projection: Floats = np.zeros((values.shape[1], 0))
        if term in fits:
            projection = _compute_projection(values, fits[term].length_scales)
        center = values.mean(axis=0) @ projection
        arrays |= {f"{term}.projection": projection.astype(np.float32), f"{term}.center": center.astype(np.float32)}
    return arrays, list(map(OutputHyperparameters.from_array, hyperparameters))


def compute_same_study_matrix(studies: Integers) -> Floats:
    """Return 1 where two observations share an offset. One of an unknown study shares it only with itself."""
    is_same = (studies[:, None] == studies) & (studies != UNKNOWN_STUDY)
    np.fill_diagonal(is_same, True)
    return np.asarray(is_same, np.float32)


def _fit_term(
    features: Floats,
    system_ids: Integers,
    outputs: Sequence[RegressionData],
    settings: AlloySettings,
    rng: np.random.Generator,
) -> _TermFit:
    """Take Adam steps on random subsets. The tables' rows index `features` and `system_ids`."""
    # A typical pair of alloys starts one length scale apart.
    length_scale = float(np.sqrt(2 * features.var(axis=0).sum())) + 1e-3
    model = _MarginalLikelihood(features.shape[1], length_scale, len(outputs), settings.without)
    means = [np.average(data.residuals, weights=data.gate) for data in outputs]
    centered = [data.residuals - data.gate * mean for data, mean in zip(outputs, means, strict=True)]
    units = [max(float(residuals.std()), 1e-3) for residuals in centered]

    optimizer = torch.optim.Adam(model.parameters())
    subset_size = _SUBSET_SIZE if len(outputs) == 1 else _MULTI_OUTPUT_SUBSET_SIZE
    # Early stopping: with fewer alloys than a subset, the length scales would overfit.
    step_count = math.ceil(settings.kernel_steps * min(len(features) / _SUBSET_SIZE, 1))
    for step in range(step_count):
        # The rate falls to zero over the last 40% of the steps, which averages out the noise of the subsets.
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min(2.5 * (1 - step / step_count), 1)
        columns, tables = np.zeros((3, len(outputs), subset_size), np.float32), []
        for index, data in enumerate(outputs):
            subset = _sample_subset(system_ids[data.table.rows], subset_size, rng)
            columns[:2, index, : len(subset)] = centered[index][subset] / units[index], data.gate[subset]
            columns[2, index, : len(subset)] = 1
            tables.append(data.table.select(np.resize(subset, subset_size)))
        rows, _, _, studies, grades = (np.stack(column) for column in zip(*tables, strict=True))
        same_study = torch.from_numpy(np.stack([compute_same_study_matrix(ids) for ids in studies]))
        inputs = torch.from_numpy(features[rows])
        optimizer.zero_grad()
        (-model.forward(inputs, torch.from_numpy(columns), same_study, torch.from_numpy(grades))).backward()  # type: ignore[no-untyped-call]
        optimizer.step()

    with torch.no_grad():
        fitted = zip(outputs, means, units, model.intercepts.tolist(), *model.get_variances(), strict=True)
        hyperparameters = [
            [mean + unit * intercept, data.slope, *(unit**2 * np.hstack([signal, study, noise]))]
            for data, mean, unit, intercept, signal, study, noise in fitted
        ]
        return _TermFit(np.ravel(np.asarray(model.kernel.lengthscale)), np.array(hyperparameters))


def _sample_subset(system_ids: Integers, size: int, rng: np.random.Generator) -> Integers:
    keys = rng.random(int(system_ids.max()) + 1)[system_ids] + _SUBSET_MIXING * rng.random(len(system_ids))
    return np.argsort(keys)[:size]


def _tabulate_cdfs(descriptors: Floats) -> Floats:
    """Return the kernel-smoothed distribution function of each descriptor, [descriptors, knots]."""
    knots = np.linspace(-MAX_DESCRIPTOR_Z_SCORE, MAX_DESCRIPTOR_Z_SCORE, _CDF_KNOT_COUNT)
    quantiles = np.quantile(descriptors, np.linspace(0, 1, 200), axis=0)
    return np.asarray(ndtr((knots - quantiles[:, :, None]) / _CDF_BANDWIDTH).mean(axis=0), np.float32)


def _compute_projection(features: Floats, length_scales: Floats) -> Floats:
    """Return the matrix that divides by `length_scales` and keeps the leading principal components."""
    eigenvectors = np.linalg.eigh(np.cov(features / length_scales, rowvar=False))[1]
    return np.asarray(eigenvectors[:, -_MAX_DIMENSION_COUNT:] / length_scales[:, None])
