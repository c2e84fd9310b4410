"""The alloy model conditioned on any records."""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from math import exp
from typing import NamedTuple

from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.inducing_prior import InducingPrior
from mgtools.predictors.alloy.observations import LAB_STUDY, Observation, extract_observations
from mgtools.predictors.alloy.outputs import DMAX, GROUP_BY_OUTPUT
from mgtools.predictors.alloy.posterior_update import PosteriorUpdate
from mgtools.predictors.alloy.predictions import AlloyPrediction
from mgtools.predictors.alloy.published_posterior import PublishedPosterior, VagueSizePrior
from mgtools.predictors.alloy.standard_normal import Z_80
from mgtools.records.record import Record


class LabOffset(NamedTuple):
    """The ratio of the lab's values to published values of the same alloys, with its 80% interval."""

    ratio: float
    low: float
    high: float
    observation_count: int

    @property
    def is_significant(self) -> bool:
        return not self.low <= 1 <= self.high


class AlloyPosterior:
    """An immutable posterior. Each output is conditioned on first use."""

    def __init__(self, model: AlloyModel) -> None:
        self.model = model
        self._prior_type = PublishedPosterior
        self._observations: dict[str, tuple[Observation, ...]] = {}
        self._updates: dict[str, PosteriorUpdate] = {}
        self._inducing_priors: dict[str, InducingPrior] = {}
        """That of the latest update of each output, in this posterior or the one that it was derived from."""
        self._add_records(model.list_user_training_records())

    def condition(self, records: Iterable[Record]) -> AlloyPosterior:
        """Return a new posterior that has also observed `records`."""
        posterior = copy(self)
        posterior._add_records(records)
        return posterior

    def build_vague_prior(self) -> AlloyPosterior:
        """Return the same model with no record and a vague prior for Dmax, against which a conflict is measured."""
        posterior = copy(self)
        posterior._prior_type, posterior._observations, posterior._updates = VagueSizePrior, {}, {}
        posterior._inducing_priors = {}
        return posterior

    def predict(self, batch: CompositionBatch) -> AlloyPrediction:
        """Return the predictions for `batch`. Each output is computed on first use."""
        return AlloyPrediction(self._prior_type(self.model, batch), self._get_update)

    def get_lab_offset(self, name: str = DMAX) -> LabOffset:
        """Return the ratio of the lab's values of `name` to the published ones."""
        if update := self._get_update(name):
            mean, sd = update.lab_offset
        else:
            mean, sd = (
                0,
                self.model.get_process_group(GROUP_BY_OUTPUT[name]).hyperparameters[name].study_variance ** 0.5,
            )
        count = sum(observation.offset_study == LAB_STUDY for observation in self._observations.get(name, ()))
        return LabOffset(exp(mean), exp(mean - Z_80 * sd), exp(mean + Z_80 * sd), count)

    def _add_records(self, records: Iterable[Record]) -> None:
        """Rebind the dictionaries, which a copy shares with its original."""
        added: dict[str, list[Observation]] = defaultdict(list)
        for record in records:
            for observation in extract_observations(record):
                if not self._is_published(observation):
                    added[observation.output].append(observation)
        self._observations = self._observations | {
            output: (*self._observations.get(output, ()), *observations) for output, observations in added.items()
        }
        self._updates = {output: update for output, update in self._updates.copy().items() if output not in added}
        self._inducing_priors = self._inducing_priors.copy()

    def _is_published(self, observation: Observation) -> bool:
        """Return whether a value from the literature is one that the checkpoint has already counted."""
        if observation.study == LAB_STUDY:
            return False
        fingerprints, fingerprint = self.model.published_fingerprints, observation.fingerprint
        return bool(fingerprints.take(fingerprints.searchsorted(fingerprint), mode="clip") == fingerprint)

    def _get_update(self, output: str) -> PosteriorUpdate | None:
        if output in self._observations and output not in self._updates:
            update = PosteriorUpdate(
                self.model, self._prior_type, output, self._observations[output], self._inducing_priors.get(output)
            )
            self._updates[output], self._inducing_priors[output] = update, update.inducing_prior
        return self._updates.get(output)
