"""The trainer of the `alloy` task."""

import hashlib

from mgtools import registry
from mgtools.catalog.snapshot import get_catalog
from mgtools.catalog.training_queries import select_training_records
from mgtools.chemistry.systems import parse_system
from mgtools.predictors.alloy.outputs import PREDICTED_QUANTITIES
from mgtools.predictors.checkpoints import Card
from mgtools.predictors.checkpoints.spec import ProgressCallback, TrainingSpec
from mgtools.records.rows import compute_digest
from mgtools.training.alloy.dataset import group_by_alloy
from mgtools.training.alloy.fitting import ARCHITECTURE, AlloyFitter, build_unsaved_model
from mgtools.training.alloy.scoring import SCORED_ROUTES, HeldOutScores, PosteriorPredictor
from mgtools.training.alloy.settings import AlloySettings
from mgtools.training.cards import build_card, require_architecture
from mgtools.training.evaluation.folds import split_folds
from mgtools.training.progress import split_progress


def train(spec: TrainingSpec, progress: ProgressCallback) -> Card:
    """Fit, score and store one model. A model of all folds is scored by a holdout model that lacks fold 0."""
    spec = require_architecture(spec, ARCHITECTURE)
    settings = AlloySettings.from_overrides(spec.settings)
    uses_all_folds, fold = (True, 0) if spec.fold == "all" else (False, spec.fold)

    records = select_training_records(get_catalog())
    # Folds of the shipped systems alone, so that a user's records never reshuffle them.
    test_systems = set(
        split_folds({record.system for record in records if record.origin == "shipped"}, spec.seed)[fold]
    )
    excluded_systems = set(map(parse_system, spec.hold_out))
    records = [record for record in records if record.system not in excluded_systems]
    training_records = [record for record in records if record.system not in test_systems]
    test_alloys = group_by_alloy(record for record in records if record.system in test_systems)

    runs = {"": training_records}
    if uses_all_folds and any(record.origin == "user" for record in records):
        runs["_without_user_records"] = [record for record in training_records if record.origin == "shipped"]
    steps = split_progress(progress, len(runs) + uses_all_folds)

    metrics, fitter = {}, None
    for suffix, run_records in runs.items():
        # Kernels are fitted on shipped observations, so the runs share them. That also pairs the comparison.
        fitter = AlloyFitter(run_records, (excluded_systems | test_systems).__contains__, settings, spec.seed, fitter)
        files, scores = fitter.fit(progress=next(steps)), HeldOutScores()
        predictor = PosteriorPredictor(build_unsaved_model(files))
        scores.add_targets(predictor, test_alloys, (*SCORED_ROUTES, *PREDICTED_QUANTITIES))
        metrics[suffix] = scores.compute_card_metrics()
    if uses_all_folds:
        training_records = records
        files = AlloyFitter(records, excluded_systems.__contains__, settings, spec.seed).fit(progress=next(steps))

    card = build_card(
        spec,
        settings=settings.model_dump(mode="json"),
        fold=() if uses_all_folds else test_systems,
        data_fingerprint=hashlib.sha256(str(sorted(map(compute_digest, training_records))).encode()).hexdigest()[:12],
        metrics={name + suffix: values[name] for name in metrics[""] for suffix, values in metrics.items()},
        metrics_method=(
            f"On the {len(test_systems)} systems of fold {fold}, held out whole"
            f"{' from a second model with the same settings' if uses_all_folds else ''}. "
            "The intervals should cover 0.8. `mgtools evaluate alloy` gives all five folds."
        ),
    )
    registry.write_checkpoint(card, arrays=files, onnx={})
    return card
