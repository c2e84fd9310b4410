"""The ensemble's networks in torch: their parameters, and a forward pass that computes each distinct pair once.

`mgtools.predictors.recommender.layers` has the equations.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, silu

from mgtools.predictors.recommender.feature_groups import FeatureColumns, FeatureGroup
from mgtools.predictors.recommender.features import get_pair_indices
from mgtools.predictors.recommender.layers import RecommenderLayers
from mgtools.predictors.recommender.system_index import N_ELEMENTS
from mgtools.training.ensemble.episodes import Episode
from mgtools.training.ensemble.settings import EnsembleSettings

_STANDARD_DEVIATION_OFFSET = 0.1
"""Added to a column's standard deviation, so that standardisation does not amplify a column that is mostly zero."""


class EpisodeBatch(NamedTuple):
    """An episode's candidates as tensors."""

    elements: Tensor
    first_elements: Tensor
    """[ordered pair]: the first element's index, for the distinct pairs in forward and then in reverse order."""
    second_elements: Tensor
    pairs: Tensor
    pair_indices: Tensor
    """[candidate, pair]: indices into the distinct pairs."""
    systems: Tensor

    @classmethod
    def from_episode(cls, episode: Episode) -> EpisodeBatch:
        pair_codes = episode.rows[:, get_pair_indices(episode.rows.shape[1])] @ [N_ELEMENTS, 1]
        distinct_codes, pair_indices = np.unique(pair_codes, return_inverse=True)
        low, high = np.divmod(distinct_codes, N_ELEMENTS)
        first_elements, second_elements = np.r_[low, high], np.r_[high, low]

        pairs = episode.pairs.values[first_elements, second_elements]
        arrays = (
            episode.elements.values,
            first_elements,
            second_elements,
            pairs,
            pair_indices.reshape(pair_codes.shape),
            episode.systems.values,
        )
        return cls(*(torch.from_numpy(np.ascontiguousarray(array)) for array in arrays))


class _TorchLayers(RecommenderLayers):
    def __init__(self, networks: EnsembleNetworks, dropout: float, generator: torch.Generator) -> None:
        super().__init__(networks.state_dict(keep_vars=True))
        self._keep_probability, self._generator = 1 - dropout, generator

    def apply_silu(self, x: Tensor) -> Tensor:
        return silu(x)

    def split_into_thirds(self, x: Tensor) -> Sequence[Tensor]:
        return [third.contiguous() for third in x.chunk(3, dim=-1)]

    def sample_dropout_mask(self, like: Tensor) -> Tensor:
        return (
            torch.empty_like(like).bernoulli_(self._keep_probability, generator=self._generator)
            / self._keep_probability
        )


class _InputLayer(nn.Module):
    """Input layer parameters. Columns are standardised with `example`; those of `excluded_kinds` get a scale of 0."""

    def __init__(
        self,
        example: FeatureColumns,
        excluded_kinds: Collection[FeatureGroup],
        network_count: int,
        output_width: int,
        generator: torch.Generator,
    ) -> None:
        super().__init__()
        input_width = len(example.groups)
        values = torch.from_numpy(example.values.reshape(-1, input_width))
        is_included = torch.tensor([kind not in excluded_kinds for kind in example.groups])

        self.register_buffer("mean", values.mean(dim=0))
        self.register_buffer("scale", is_included / (values.std(dim=0) + _STANDARD_DEVIATION_OFFSET))
        self.weight = _create_weight(generator, input_width, input_width, network_count, output_width)
        self.bias = _create_weight(generator, input_width, network_count, output_width)


def _create_weight(generator: torch.Generator, fan_in: int, *shape: int) -> nn.Parameter:
    """Return a parameter of `shape`, initialised uniformly in ±1 / sqrt(fan_in)."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5, generator=generator))


def _gather_rows(states: Tensor, indices: Tensor) -> Tensor:
    """Return `states[indices]`. The backward pass of `embedding` is several times faster than that of indexing."""
    return embedding(indices, states.flatten(1)).view(-1, *states.shape[1:])


class EnsembleNetworks(nn.Module):
    """Independent networks in one batch. They are used only in training, so dropout is always enabled.

    `seed` initializes a private generator, so that concurrent fits do not affect each other's random numbers.
    """

    def __init__(self, example: Episode, settings: EnsembleSettings, seed: int = 0) -> None:
        super().__init__()
        network_count, width, excluded_kinds = settings.networks, settings.width, settings.excluded_kinds
        generator = torch.Generator().manual_seed(seed)
        used_pairs = example.pairs._replace(values=EpisodeBatch.from_episode(example).pairs.numpy())

        self.read_elements = _InputLayer(example.elements, excluded_kinds, network_count, width, generator)
        self.to_states = _create_weight(generator, width, network_count, width, 3 * width)
        self.read_pairs = _InputLayer(used_pairs, excluded_kinds, network_count, width, generator)
        self.to_system = _create_weight(generator, width, network_count, width, width)
        self.read_systems = _InputLayer(example.systems, excluded_kinds, network_count, width, generator)
        self.out = _create_weight(generator, width, network_count, width)
        self._layers = _TorchLayers(self, settings.input_dropout, generator)

    def forward(self, batch: EpisodeBatch) -> Tensor:
        """Return the logits from the known glasses, without the chemistry term: [candidate, network]."""
        first_states, second_states, factor = self._layers.compute_element_states(batch.elements)
        messages = self._layers.compute_pair_messages(
            _gather_rows(first_states, batch.first_elements),
            _gather_rows(second_states, batch.second_elements),
            _gather_rows(factor, batch.first_elements) * _gather_rows(factor, batch.second_elements),
            batch.pairs,
        )
        symmetric_messages = messages.view(2, -1, *messages.shape[1:]).mean(dim=0)
        mean_message = embedding_bag(batch.pair_indices, symmetric_messages.flatten(1), mode="mean")
        scores: Tensor = self._layers.compute_analogy_logits(mean_message.view(-1, *messages.shape[1:]), batch.systems)
        return scores
