"""Fits an alloy model: networks first, then a Gaussian process on each output's residuals."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np

from mgtools.arrays import Floats
from mgtools.catalog.snapshot import get_catalog
from mgtools.catalog.training_queries import select_training_records
from mgtools.chemistry.systems import System
from mgtools.predictors.alloy.alloy_model import CHECKPOINT_STEMS, AlloyModel
from mgtools.predictors.alloy.featurizer import AlloyFeatures
from mgtools.predictors.alloy.graph_network import NetworkEnsemble
from mgtools.predictors.alloy.outputs import DMAX, KERNEL_GROUPS, PROPERTY_OUTPUTS, RIBBON, ROUTE_OUTPUTS
from mgtools.predictors.checkpoints import Arrays, Card
from mgtools.predictors.checkpoints.spec import ProgressCallback
from mgtools.records.record import Record
from mgtools.records.rows import serialize_record
from mgtools.training.alloy.coverage_counts import compute_coverage
from mgtools.training.alloy.dataset import AlloyDataset, build_dataset
from mgtools.training.alloy.network_training import train_ensemble
from mgtools.training.alloy.process_fitting import FittedKernel, fit_process_group
from mgtools.training.alloy.settings import QUICK_SETTINGS, AlloySettings
from mgtools.training.progress import ignore_progress, rescale_progress
from mgtools.training.threads import limit_threads

ARCHITECTURE = "ensemble"
ALL_GROUPS = tuple(KERNEL_GROUPS)
FORMATION_GROUPS = (DMAX, RIBBON)

_DONOR_GROUPS = dict.fromkeys(ROUTE_OUTPUTS[1:], RIBBON) | {"magnetic": "properties"}
"""The earlier group whose kernel a group with few observations takes."""
_CHUNK_SIZE = 2048

type CheckpointArrays = dict[str, Arrays]
"""By file stem."""


class AlloyFitter:
    """Fits models to one training set. Each network is trained once, so that an ablation can reuse it."""

    def __init__(
        self,
        records: Sequence[Record],
        is_held_out: Callable[[System], bool],
        settings: AlloySettings,
        seed: int,
        kernel_source: AlloyFitter | None = None,
    ) -> None:
        """`kernel_source` has fitted the same shipped records. Its kernels and its descriptor scaling are reused."""
        self._settings, self._seed = settings, seed
        self._user_records = [
            record for record in records if record.origin == "user" and not is_held_out(record.system)
        ]
        with limit_threads():
            rng, featurizer = np.random.default_rng(seed), kernel_source.dataset.featurizer if kernel_source else None
            self.dataset: AlloyDataset = build_dataset(records, is_held_out, settings.crystals, rng, featurizer)
        self.kernels: dict[str, FittedKernel] = {}
        """By group, from the latest fit."""
        self._source_kernels = kernel_source.kernels if kernel_source else {}
        self._networks: dict[str, tuple[Arrays, Floats]] = {}

    @limit_threads()
    def fit(
        self,
        groups: Collection[str] = ALL_GROUPS,
        settings: AlloySettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> CheckpointArrays:
        """Fit the kernel groups `groups`. `settings` overrides those of the Gaussian processes."""
        files: CheckpointArrays = {stem: {} for stem in CHECKPOINT_STEMS}
        coverage = dict(compute_coverage(self.dataset))
        for index, group in enumerate(groups):
            group_progress = rescale_progress(progress, index / len(groups), (index + 1) / len(groups))
            network = "properties" if KERNEL_GROUPS[group][0] in PROPERTY_OUTPUTS else "formation"
            files[f"network-{network}"], member_heads = self._get_network(network, group_progress)
            group_progress(0.9, f"fitting the Gaussian process of {group}")
            donor_arrays = files[f"process-{_DONOR_GROUPS[group]}"] if group in _DONOR_GROUPS else None
            rng, kernel = np.random.default_rng(self._seed), self._source_kernels.get(group)
            fitted = fit_process_group(
                group, self.dataset, member_heads, settings or self._settings, rng, donor_arrays, kernel
            )
            files[f"process-{group}"], self.kernels[group] = fitted.arrays, fitted.kernel
            coverage |= {f"{output}.is_predicted": np.ones(1, bool) for output in (DMAX, *fitted.predicted_outputs)}

        lines = "\n".join(map(serialize_record, self._user_records)).encode()
        coverage |= {"fingerprints": self.dataset.fingerprints, "user_records": np.frombuffer(lines, np.uint8)}
        return files | {"elements": self.dataset.featurizer.tables, "coverage": coverage}

    def _get_network(self, name: str, progress: ProgressCallback) -> tuple[Arrays, Floats]:
        """Return an ensemble's weights, and its members' outputs for every row of the dataset."""
        if name not in self._networks:
            weights = train_ensemble(name, self.dataset, self._settings, self._seed, rescale_progress(progress, 0, 0.9))
            features = self.dataset.features
            chunks = (
                AlloyFeatures._make(column[start : start + _CHUNK_SIZE] for column in features)
                for start in range(0, len(features.elements), _CHUNK_SIZE)
            )
            self._networks[name] = (
                weights,
                np.concatenate(list(map(NetworkEnsemble(weights).predict_members, chunks)), 1),
            )
        return self._networks[name]


def build_unsaved_model(files: CheckpointArrays) -> AlloyModel:
    """Return a model that serves `files` from memory."""
    card = Card(name="unsaved", task="alloy", architecture=ARCHITECTURE, seed=0, data_fingerprint="", command="")
    return AlloyModel(card, files.__getitem__)


def fit_holdout_model(is_held_out: Callable[[System], bool], *, quick: bool = False, seed: int = 0) -> AlloyModel:
    """Return a model of the shipped records that has seen no held-out system.

    With `quick`, the networks are smaller, and only Dmax and the ribbon probability are fitted.
    """
    fitter = AlloyFitter(read_shipped_records(), is_held_out, QUICK_SETTINGS if quick else AlloySettings(), seed)
    return build_unsaved_model(fitter.fit(FORMATION_GROUPS if quick else ALL_GROUPS))


@cache
def read_shipped_records() -> list[Record]:
    """Return the shipped records that are not doubtful."""
    return select_training_records(get_catalog(), shipped_only=True)
