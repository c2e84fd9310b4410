"""Fits the Gaussian processes of one kernel group: hyperparameters, calibration, and conditioning."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mgtools.arrays import Floats, Integers
from mgtools.errors import InputError
from mgtools.predictors.alloy.alloy_model import OutputHyperparameters
from mgtools.predictors.alloy.featurizer import AlloyFeatures
from mgtools.predictors.alloy.kernels import KERNEL_TERMS, AdditiveMaternKernel, prepare_points
from mgtools.predictors.alloy.outputs import DMAX, KERNEL_GROUPS, RIBBON, ROUTE_OUTPUTS
from mgtools.predictors.alloy.prior_mean import PriorTerms, compute_prior_terms
from mgtools.predictors.alloy.published_posterior import CHUNK_SIZE, compute_signal_sd
from mgtools.predictors.checkpoints import Arrays
from mgtools.records.evidence import EVIDENCE_GRADES
from mgtools.training.alloy.calibration import HeldOutPredictions, is_better_than_constant, scale_variances
from mgtools.training.alloy.conditioning import ConditionedProcess, condition_process
from mgtools.training.alloy.dataset import AlloyDataset, ObservationTable
from mgtools.training.alloy.hyperparameters import RegressionData, fit_hyperparameters
from mgtools.training.alloy.settings import INNER_FOLD_COUNT, AlloySettings, Component

_INDUCING_COUNTS = {DMAX: 512, RIBBON: 384}
_DEFAULT_INDUCING_COUNT = 256
_NETWORK_SLOPES = {DMAX: 0.25, RIBBON: 0.25, "magnetic": 0.5}
_DEFAULT_NETWORK_SLOPE = 0.75
"""The weight of the network in the prior mean, chosen on development splits. The marginal likelihood would overstate
it, because the process is conditioned on residuals of alloys that the served network has seen."""
_TERM_WEIGHTS = {
    DMAX: {"descriptors": 0.45, "descriptor_ranks": 0.4, "element_amounts": 0.15},
    "magnetic": {"descriptors": 0.3, "descriptor_ranks": 0.3, "root_fractions": 0.4},
}
_DEFAULT_TERM_WEIGHTS = {"descriptors": 0.5, "descriptor_ranks": 0.5}
_OMITTED_COMPONENTS: dict[str, tuple[Component, ...]] = {RIBBON: ("study_offsets",)}
"""An outcome record merges many papers, so it has no study."""
_MIN_OBSERVATION_COUNT = 20
_UNFITTED_HYPERPARAMETERS = OutputHyperparameters(0, 1, 1, 0, np.full(len(EVIDENCE_GRADES), 0.1))
"""For a property with fewer observations than that. It is never reported."""
_CALIBRATION_ALLOY_COUNT = 1000
"""Inner folds are added to the calibration until it has this many held-out alloys."""
_NOVELTY_QUANTILES = (0.95, 0.5)


class FittedKernel(NamedTuple):
    arrays: Arrays
    """What an `AdditiveMaternKernel` reads."""
    hyperparameters: dict[str, OutputHyperparameters]
    """By output, before calibration."""


class FittedGroup(NamedTuple):
    arrays: Arrays
    """What a `ProcessGroup` reads."""
    predicted_outputs: list[str]
    kernel: FittedKernel


def fit_process_group(
    group: str,
    dataset: AlloyDataset,
    member_heads: Floats,
    settings: AlloySettings,
    rng: np.random.Generator,
    donor_arrays: Arrays | None = None,
    kernel: FittedKernel | None = None,
) -> FittedGroup:
    """Fit the outputs of `group`. `member_heads` is [members, rows, heads], from the group's network.

    A group with too few observations for a kernel takes that of `donor_arrays`, a fitted group of the same network.
    The routes other than ribbons always do, and take its variances too. A given `kernel` is not fitted again.
    """
    outputs = KERNEL_GROUPS[group]
    observation_count = max(dataset.observations[output].is_exact.sum() for output in outputs)
    if group not in ROUTE_OUTPUTS and observation_count >= _MIN_OBSERVATION_COUNT:
        donor_arrays = None
    if donor_arrays:
        term_keys = (f"{term}.{part}" for term in KERNEL_TERMS for part in ("projection", "center"))
        kernel_keys = ("weights", "descriptor_cdfs", *term_keys)
        kernel_arrays: Arrays = {key: donor_arrays[key] for key in kernel_keys}
        fitted = dict.fromkeys(outputs, _UNFITTED_HYPERPARAMETERS)
        if group in ROUTE_OUTPUTS:
            fitted[group] = OutputHyperparameters.from_array(donor_arrays[f"{RIBBON}.hyperparameters"])
    else:
        kernel_arrays, fitted = kernel or _fit_out_of_fold(group, dataset, member_heads, settings, rng)

    rows = np.unique(np.concatenate([dataset.observations[output].rows for output in outputs]))
    fitter = _GroupFitter(AdditiveMaternKernel(kernel_arrays), dataset, rows, member_heads[:, rows], settings)
    arrays: dict[str, NDArray[Any]] = dict(kernel_arrays)
    arrays |= {f"{term}.points": points for term, points in zip(KERNEL_TERMS, fitter.points, strict=True)}
    # The other routes take the median, since far fewer systems back their predictions.
    units = donor_arrays["novelty_unit"][1:] if donor_arrays else fitter.compute_novelty_units(outputs[0])
    arrays["novelty_unit"] = units

    processes, predicted_outputs = [], []
    for output in outputs:
        hyperparameters = fitted[output]
        if output not in ROUTE_OUTPUTS and (held_out := fitter.predict_held_out(output, hyperparameters)):
            hyperparameters = scale_variances(hyperparameters, held_out)
            predicted_outputs += [output] * is_better_than_constant(held_out)
        processes.append(fitter.condition(output, hyperparameters))
        arrays[f"{output}.hyperparameters"] = hyperparameters.to_array()
        arrays[f"{output}.factor"] = processes[-1].factor.astype(np.float32)
    inducing_points = np.unique(np.concatenate([process.inducing_points for process in processes]))
    for output, process in zip(outputs, processes, strict=True):
        arrays[f"{output}.inducing_columns"] = inducing_points.searchsorted(process.inducing_points)
    mean_weights = np.column_stack([process.mean_weights for process in processes]).astype(np.float32)
    arrays |= {"inducing_points": inducing_points, "mean_weights": mean_weights * ("process" not in settings.without)}
    return FittedGroup(arrays, predicted_outputs, FittedKernel(kernel_arrays, fitted))


def _fit_out_of_fold(
    group: str,
    dataset: AlloyDataset,
    member_heads: Floats,
    settings: AlloySettings,
    rng: np.random.Generator,
) -> FittedKernel:
    """Fit the hyperparameters on the residuals of the member that did not see each alloy's system.

    The folds that no member holds out take the last member. More alloys improve the kernel by more than that costs,
    and the calibration uses held-out folds alone.
    """
    heads = member_heads[dataset.folds.clip(max=len(member_heads) - 1), np.arange(len(dataset.folds))]
    data, fitted = {}, {}
    for output in KERNEL_GROUPS[group]:
        table = dataset.observations[output]
        table = table.select(table.is_exact)
        terms = compute_prior_terms(output, heads[table.rows], dataset.features.baselines[table.rows])
        # The observed sizes are those of rods, so the penalty for forming no rod does not apply to them.
        targets = table.lower - (0 if output == DMAX else terms.fixed)
        slope = _NETWORK_SLOPES.get(group, _DEFAULT_NETWORK_SLOPE) * ("network" not in settings.without)
        if len(targets) >= _MIN_OBSERVATION_COUNT:
            data[output] = RegressionData(table, targets - slope * terms.gate * terms.regressor, terms.gate, slope)
        fitted[output] = _UNFITTED_HYPERPARAMETERS
    if not data:
        raise InputError(f"Too few observations of {group} are left to train on. Hold out fewer systems.")

    settings = settings.model_copy(update={"without": settings.without + _OMITTED_COMPONENTS.get(group, ())})
    all_weights = _TERM_WEIGHTS.get(group, _DEFAULT_TERM_WEIGHTS)
    weights = {term: weight for term, weight in all_weights.items() if term not in settings.without}
    kernel_arrays, hyperparameters = fit_hyperparameters(dataset, list(data.values()), weights, settings, rng)
    if "process" in settings.without:
        hyperparameters = [entry._replace(intercept=0, slope=1) for entry in hyperparameters]
    return FittedKernel(kernel_arrays, fitted | dict(zip(data, hyperparameters, strict=True)))


class _GroupFitter:
    """Holds the kernel matrix of a group's points, which are the dataset's `rows`."""

    def __init__(
        self,
        kernel: AdditiveMaternKernel,
        dataset: AlloyDataset,
        rows: Integers,
        member_heads: Floats,
        settings: AlloySettings,
    ) -> None:
        self._dataset, self._rows, self._member_heads = dataset, rows, member_heads
        self._folds, self._settings = dataset.folds[rows], settings
        # Rounded as the checkpoint stores them.
        embedding = kernel.embed(AlloyFeatures._make(column[rows] for column in dataset.features))
        self.points = [coordinates.astype(np.float16) for coordinates in embedding]
        points = prepare_points(self.points)
        self._correlations = np.empty((len(rows), len(rows)), np.float32)
        for start in range(0, len(rows), CHUNK_SIZE):
            chunk = [coordinates[start : start + CHUNK_SIZE].astype(np.float32) for coordinates in self.points]
            self._correlations[start : start + CHUNK_SIZE] = kernel.compute_matrix(chunk, points)

    def condition(self, output: str, hyperparameters: OutputHyperparameters) -> ConditionedProcess:
        prior = self._compute_prior(output, self._member_heads.mean(axis=0))
        return self._condition(output, self._get_table(output), prior, hyperparameters)

    def predict_held_out(self, output: str, hyperparameters: OutputHyperparameters) -> HeldOutPredictions | None:
        """Return the predictions for inner folds, or None if they have too few alloys for a calibration."""
        parts: list[HeldOutPredictions] = []
        for part in self._iter_held_out_predictions(output, hyperparameters):
            parts.append(part)
            if sum(len(part.truths) for part in parts) >= _CALIBRATION_ALLOY_COUNT:
                break
        if sum(len(part.truths) for part in parts) < _MIN_OBSERVATION_COUNT:
            return None
        return HeldOutPredictions._make(map(np.concatenate, zip(*parts, strict=True)))

    def compute_novelty_units(self, output: str) -> Floats:
        """Return the kernel distances to the other inner folds within which 95% and 50% of the glasses lie."""
        table = self._get_table(output)
        glasses = np.unique(table.rows[table.lower > 0] if output in ROUTE_OUTPUTS else table.rows)
        distances = [
            1 - self._correlations[glasses[self._folds[glasses] == fold]].max(1, where=self._folds != fold, initial=0)
            for fold in range(INNER_FOLD_COUNT)
        ]
        return np.quantile(np.concatenate(distances), _NOVELTY_QUANTILES)

    def _iter_held_out_predictions(
        self, output: str, hyperparameters: OutputHyperparameters
    ) -> Iterator[HeldOutPredictions]:
        """Predict each inner fold's alloys from the other folds, with the member that did not see it."""
        table = self._get_table(output)
        for fold, heads in enumerate(self._member_heads):
            is_held_out = self._folds[table.rows] == fold
            training, test = table.select(~is_held_out), table.select(is_held_out & table.is_exact)
            if not (training.is_exact.any() and len(test.rows)):
                continue
            prior, points = self._compute_prior(output, heads), np.unique(test.rows)
            process = self._condition(output, training, prior, hyperparameters)
            correlations, scale = self._correlations[points], prior.scale[points]
            means = prior.compute_mean(hyperparameters.intercept, hyperparameters.slope)[points]
            reduction = correlations[:, process.inducing_points] @ process.factor
            signal_sd = compute_signal_sd(
                output, hyperparameters, reduction, correlations[:, training.rows].max(axis=1)
            )
            latent_variances = (signal_sd * scale) ** 2 * (1 - (reduction**2).sum(axis=1))
            yield HeldOutPredictions(
                np.array([np.median(test.lower[test.rows == point]) for point in points]),
                means + scale * (correlations @ process.mean_weights.astype(np.float32)),
                latent_variances,
                np.full(len(points), np.median(training.lower[training.is_exact])),
            )

    def _condition(
        self, output: str, table: ObservationTable, prior: PriorTerms, hyperparameters: OutputHyperparameters
    ) -> ConditionedProcess:
        inducing_count = _INDUCING_COUNTS.get(output, _DEFAULT_INDUCING_COUNT)
        is_skewed = output == DMAX and "skewed_errors" not in self._settings.without
        return condition_process(self._correlations, table, prior, hyperparameters, inducing_count, is_skewed=is_skewed)

    def _compute_prior(self, output: str, heads: Floats) -> PriorTerms:
        return compute_prior_terms(output, heads, self._dataset.features.baselines[self._rows])

    def _get_table(self, output: str) -> ObservationTable:
        table = self._dataset.observations[output]
        return table._replace(rows=self._rows.searchsorted(table.rows))
