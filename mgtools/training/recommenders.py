"""Training of any recommender: hold-out, fitting, evaluation, and writing the checkpoint."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean
from typing import cast

import numpy as np

from mgtools import registry
from mgtools.chemistry.elements import ELEMENTS, SUPPORTED_ELEMENTS
from mgtools.chemistry.systems import System, parse_system
from mgtools.errors import InputError
from mgtools.predictors.checkpoints import Arrays, Card
from mgtools.predictors.checkpoints.spec import FOLD_COUNT, ProgressCallback, RecommenderTask, TrainingSpec
from mgtools.predictors.recommender.dataset import SystemDataset
from mgtools.predictors.recommender.system_index import decode_systems, encode_systems, enumerate_systems
from mgtools.training.cards import build_card
from mgtools.training.ensemble import recommender as ensemble
from mgtools.training.evaluation.baselines import build_popularity_scorer
from mgtools.training.evaluation.folds import split_folds
from mgtools.training.evaluation.harness import Scorer, evaluate_scorer, list_elements
from mgtools.training.fitted import SYSTEM_SIZE, FitFunction, FittedRecommender
from mgtools.training.paper import recommender as paper
from mgtools.training.paper.settings import ARCHITECTURES as PAPER_ARCHITECTURES
from mgtools.training.progress import rescale_progress, split_progress
from mgtools.training.recommender_inputs import load_system_dataset


def _fit_popularity(
    task: RecommenderTask, dataset: SystemDataset, spec: TrainingSpec, progress: ProgressCallback
) -> FittedRecommender:
    if spec.settings or spec.embedding:
        raise InputError(
            "Architecture 'popularity' only counts glasses and accepts no settings or embedding; "
            f"got settings={spec.settings}, embedding={spec.embedding!r}. Omit both."
        )

    size = SYSTEM_SIZE[task]
    systems = decode_systems(enumerate_systems(size).tolist())
    return FittedRecommender(build_popularity_scorer(dataset.list_glass_systems(size))(systems).astype(np.float32))


DEFAULT_ARCHITECTURE = "ensemble"
ARCHITECTURES: dict[str, FitFunction] = {
    "ensemble": ensemble.fit_recommender,
    **dict.fromkeys(PAPER_ARCHITECTURES, paper.fit_recommender),
    "popularity": _fit_popularity,
}


def train(spec: TrainingSpec, progress: ProgressCallback) -> Card:
    """Train and store the model that `spec` describes, and return its card. All metrics are on held-out systems."""
    spec = spec.model_copy(update={"architecture": spec.architecture or DEFAULT_ARCHITECTURE})
    return _TrainingRun(spec, progress).train_and_store()


def store_recommender(
    fitted: FittedRecommender,
    spec: TrainingSpec,
    dataset: SystemDataset,
    *,
    metrics: dict[str, float],
    metrics_method: str,
    fold: Sequence[System] = (),
) -> Card:
    """Write the checkpoint of `fitted`, which was trained on `dataset`, and return its card."""
    card = build_card(
        spec,
        settings=fitted.settings,
        fold=fold,
        data_fingerprint=dataset.fingerprint,
        metrics=metrics,
        metrics_method=metrics_method,
    )
    trained_on = encode_systems(dataset.list_glass_systems(SYSTEM_SIZE[cast(RecommenderTask, spec.task)])).astype(
        np.int16
    )
    atomic_numbers = np.array([ELEMENTS[symbol].number for symbol in SUPPORTED_ELEMENTS], np.uint8)
    scores: Arrays = {"score": fitted.scores, "trained_on": trained_on, "atomic_numbers": atomic_numbers}
    registry.write_checkpoint(
        card, arrays={**fitted.arrays, **fitted.build_deferred_arrays(), "scores": scores}, onnx={}
    )
    return card


class _TrainingRun:
    """The fits for one card: the stored model, and the cross-validation models that give its metrics."""

    def __init__(self, spec: TrainingSpec, progress: ProgressCallback) -> None:
        self.spec, self.progress = spec, progress
        self.task = cast(RecommenderTask, spec.task)
        self.hold_out_systems = [parse_system(name) for name in spec.hold_out]

        self.full_dataset, self.shipped_dataset = (
            load_system_dataset(),
            load_system_dataset(user_records=False),
        )
        self.has_user_records = self.full_dataset.fingerprint != self.shipped_dataset.fingerprint
        self.glasses = self.full_dataset.list_glass_systems(SYSTEM_SIZE[self.task])
        if len(set(self.glasses).difference(self.hold_out_systems)) < 2 * FOLD_COUNT:
            raise InputError(
                f"Fewer than {2 * FOLD_COUNT} glasses remain to train a {self.task} model. Hold out fewer systems."
            )

        evaluated_fold_count = FOLD_COUNT if spec.fold == "all" else 1
        fit_count = evaluated_fold_count * (1 + self.has_user_records) + (spec.fold == "all")
        self._fitting_fraction = fit_count / (fit_count + 1)
        self._progress_callbacks = split_progress(rescale_progress(progress, 0, self._fitting_fraction), fit_count)

    def train_and_store(self) -> Card:
        # Split only the shipped glasses, so that user records do not change the folds.
        folds = split_folds(self.shipped_dataset.list_glass_systems(SYSTEM_SIZE[self.task]), self.spec.seed)
        if self.spec.fold == "all":
            fold_metrics = [
                self._evaluate_fold(fold, self._fit_without_fold(self.full_dataset, fold)) for fold in folds
            ]
            metrics = {
                name: fmean(metrics_of_fold[name] for metrics_of_fold in fold_metrics) for name in fold_metrics[0]
            }
            method = f"Mean of {FOLD_COUNT} folds, each scored by a model made in the same way without it."
            fold: list[System] = []
            fitted = self._fit_without_fold(self.full_dataset, fold)
        else:
            fold = folds[self.spec.fold]
            fitted = self._fit_without_fold(self.full_dataset, fold)
            # With user records the evaluation fits a second model, which can run beside the checkpoint's fits.
            with ThreadPoolExecutor(1) as executor:
                deferred_arrays = executor.submit(fitted.build_deferred_arrays)
                metrics = self._evaluate_fold(fold, fitted)
                self.progress(self._fitting_fraction, "writing the model")
            fitted = replace(fitted, build_deferred_arrays=deferred_arrays.result)
            method = f"Fold {self.spec.fold} of {FOLD_COUNT}: {len(fold)} systems that this model never saw."

        if self.has_user_records:
            method += " Only shipped systems are held out, so the scores with and without your records compare."
        if hold_out_glasses := sorted(set(self.hold_out_systems) & set(self.glasses)):
            metrics |= self._compute_metrics(hold_out_glasses, fitted, "hold_out_{}")
            method += (
                f" hold_out_*: this model on the {len(hold_out_glasses)} known glasses that were named to be held out."
            )

        self.progress(self._fitting_fraction, "writing the model")
        dataset = self.full_dataset.exclude_systems(fold + self.hold_out_systems)
        return store_recommender(fitted, self.spec, dataset, metrics=metrics, metrics_method=method, fold=fold)

    def _fit_without_fold(self, dataset: SystemDataset, fold: list[System]) -> FittedRecommender:
        fit = ARCHITECTURES[str(self.spec.architecture)]
        return fit(
            self.task, dataset.exclude_systems(fold + self.hold_out_systems), self.spec, next(self._progress_callbacks)
        )

    def _evaluate_fold(self, fold: list[System], fitted: FittedRecommender) -> dict[str, float]:
        training = set(self.glasses).difference(fold, self.hold_out_systems)
        metrics = self._compute_metrics(fold, fitted, "{}") | self._compute_metrics(
            fold, build_popularity_scorer(training), "popularity_{}"
        )
        if self.has_user_records:
            metrics |= self._compute_metrics(
                fold, self._fit_without_fold(self.shipped_dataset, fold), "{}_without_user_records"
            )
        return metrics

    def _compute_metrics(self, held_out: list[System], scorer: Scorer, name_template: str) -> dict[str, float]:
        # Exclude every other known glass from the candidates, even if it was not in training: it is not a negative.
        known_glasses = set(self.glasses).difference(held_out)
        metrics = evaluate_scorer(
            known_glasses, held_out, list_elements(self.glasses), scorer, self.spec.seed
        ).compute_metrics()
        return {name_template.format(name): value for name, value in metrics.items()}
