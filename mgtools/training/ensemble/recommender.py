"""Fitting of the ensemble on a dataset, and conversion to the arrays that its checkpoint stores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mgtools.arrays import Floats
from mgtools.predictors.checkpoints import Arrays
from mgtools.predictors.checkpoints.spec import ProgressCallback, RecommenderTask, TrainingSpec
from mgtools.predictors.embeddings import sets
from mgtools.predictors.recommender.dataset import SystemDataset
from mgtools.predictors.recommender.head import EnsembleHead
from mgtools.predictors.recommender.hypergraph import Hypergraph
from mgtools.predictors.recommender.static_features import Priors
from mgtools.predictors.recommender.system_index import enumerate_systems
from mgtools.training.cards import get_embedding_settings
from mgtools.training.ensemble.calibration import MIN_GLASS_COUNT, calibrate_hit_rates
from mgtools.training.ensemble.fitting import fit_head
from mgtools.training.ensemble.settings import LARGER, EnsembleSettings
from mgtools.training.fitted import SYSTEM_SIZE, FittedRecommender
from mgtools.training.recommender_inputs import load_priors
from mgtools.training.threads import limit_threads


@dataclass(frozen=True)
class EnsembleTrainer:
    """Every input of an ensemble fit except the dataset."""

    task: RecommenderTask
    settings: EnsembleSettings
    seed: int
    embedding: str | None = None

    @cached_property
    def priors(self) -> Priors:
        return self.settings.ablate_priors(load_priors(self.embedding))

    def fit(self, dataset: SystemDataset, size: int | None = None) -> EnsembleHead:
        """Fit a head that ranks systems of `size` elements, by default the system size of the task."""
        size = size or SYSTEM_SIZE[self.task]
        targets = Hypergraph.from_dataset(dataset)
        return fit_head(targets, self.select_input_graph(targets, size), self.priors, size, self.settings, self.seed)

    def select_input_graph(self, graph: Hypergraph, size: int) -> Hypergraph:
        """Return the subgraph of `graph` from which the model may compute features."""
        if self.task == "b2t":
            return self.settings.ablate_graph(graph.select_systems(graph.sizes == 2), 2)
        return self.settings.ablate_graph(graph, size)

    def fit_hit_rates(self, dataset: SystemDataset, size: int) -> Floats:
        """Return the knots of the hit-rate curve for systems of `size` elements, [(score, hit rate), knot]."""
        # Half as many networks give scores on the same scale and train faster.
        halved_settings = self.settings.model_copy(update={"networks": (self.settings.networks + 1) // 2})
        return calibrate_hit_rates(
            dataset, size, lambda earlier_dataset: replace(self, settings=halved_settings).fit(earlier_dataset, size)
        )


def fit_recommender(
    task: RecommenderTask, dataset: SystemDataset, spec: TrainingSpec, progress: ProgressCallback
) -> FittedRecommender:
    """Fit the ensemble on `dataset`, and score every system of the task's size."""
    trainer, size = (
        EnsembleTrainer(task, EnsembleSettings.from_overrides(spec.settings), spec.seed, spec.embedding),
        SYSTEM_SIZE[task],
    )
    progress(0.0, "training on masked glasses")
    head = trainer.fit(dataset)
    progress(0.6, "scoring every system")
    scores = head.compute_member_scores(enumerate_systems(size))

    embedding = get_embedding_settings(sets.load_embedding_set(spec.embedding)) if spec.embedding else {}
    return FittedRecommender(
        scores.mean(axis=1),
        settings=trainer.settings.model_dump(mode="json") | embedding,
        arrays={
            "members": {"scores": scores.astype(np.float16)},
            "hypergraph": _cast_to_float16(
                trainer.select_input_graph(Hypergraph.from_dataset(dataset), size)._asdict()
            ),
            "priors": _cast_to_float16(trainer.priors._asdict()),
            "vectors": {"final": head.compute_element_vectors()},
        },
        build_deferred_arrays=lambda: _fit_checkpoint_arrays(trainer, dataset, head),
    )


def _cast_to_float16(arrays: Arrays) -> Arrays:
    return {name: array.astype(np.float16) if array.dtype == np.float32 else array for name, array in arrays.items()}


@limit_threads()
def _fit_checkpoint_arrays(trainer: EnsembleTrainer, dataset: SystemDataset, head: EnsembleHead) -> dict[str, Arrays]:
    """Return the arrays that only a checkpoint needs: the heads, including any for larger systems, and hit rates.

    These fits take most of a fold's time. They are independent and torch releases the GIL, so each has its own thread.
    """
    heads, sizes = {"head": head}, {"head": SYSTEM_SIZE[trainer.task]}
    # All heads use one stored hypergraph, but the "other-sizes" ablation would need one per size.
    can_reuse_graph = trainer.task == "t2t" and "other-sizes" not in trainer.settings.without
    if can_reuse_graph and len(dataset.list_glass_systems(LARGER)) >= MIN_GLASS_COUNT:
        sizes["larger"] = LARGER

    with ThreadPoolExecutor(len(sizes)) as executor:
        calibrations = {stem: executor.submit(trainer.fit_hit_rates, dataset, size) for stem, size in sizes.items()}
        if "larger" in sizes:
            heads["larger"] = trainer.fit(dataset, LARGER)
    return {
        "calibration": {stem: future.result() for stem, future in calibrations.items()},
        **{stem: fitted_head.layers.weights for stem, fitted_head in heads.items()},
    }
