"""Fitting of the ensemble for one system size: the networks, and a logistic regression on chemistry features."""

from collections.abc import Sequence
from math import log

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from mgtools.predictors.checkpoints import Arrays
from mgtools.predictors.recommender.features import CHEMISTRY_COLUMN_COUNT, SystemFeaturizer
from mgtools.predictors.recommender.head import EnsembleHead
from mgtools.predictors.recommender.hypergraph import Hypergraph
from mgtools.predictors.recommender.layers import RecommenderLayers
from mgtools.predictors.recommender.static_features import Priors
from mgtools.training.ensemble.episodes import Episode, make_episodes
from mgtools.training.ensemble.network import EnsembleNetworks, EpisodeBatch
from mgtools.training.ensemble.settings import LARGER, EnsembleSettings
from mgtools.training.threads import limit_threads

_POINTWISE_WEIGHT = 0.5
_WEIGHT_DECAY = 0.1
_MASKED_LOGIT = -1e4
"""A finite substitute for a logit of -inf."""


@limit_threads()
def fit_head(
    targets: Hypergraph, graph: Hypergraph, priors: Priors, size: int, settings: EnsembleSettings, seed: int
) -> EnsembleHead:
    """Fit a head that ranks the glasses of `size` in `targets`, with features from the systems in `graph`."""
    episodes = list(make_episodes(targets, graph, priors, size, settings, np.random.default_rng(seed)))
    weights = _fit_networks(episodes, settings, seed)

    # A larger system nearly always has related glasses, so the chemistry term would only add noise to its ranking.
    chemistry_arrays = _fit_chemistry(episodes, settings.chemistry if size < LARGER else 0)
    return EnsembleHead(SystemFeaturizer(graph, priors), RecommenderLayers({**weights, **chemistry_arrays}))


def compute_listwise_loss(scores: Tensor, candidate_lists: Tensor, is_hidden: Tensor) -> Tensor:
    """Return the softmax cross-entropy of each hidden glass g against its base's negative candidates r, [network].

    loss = -ln(exp s_g / (exp s_g + Σ_r exp s_r))

    It is averaged within each base and then over bases. `scores` is [candidate, network], `is_hidden` is [candidate],
    and `candidate_lists` is [base, element] of candidate indices, padded with -1.
    """
    list_scores = scores[candidate_lists]
    is_positive = (is_hidden[candidate_lists] & (candidate_lists >= 0))[..., None]
    negative_logsumexp = list_scores.masked_fill(
        is_positive | (candidate_lists < 0)[..., None], _MASKED_LOGIT
    ).logsumexp(dim=1, keepdim=True)
    loss_by_base = (softplus(negative_logsumexp - list_scores) * is_positive).sum(dim=1) / is_positive.sum(dim=1).clamp(
        min=1
    )
    return loss_by_base.sum(dim=0) / is_positive.any(dim=1).sum()


def _fit_networks(episodes: Sequence[Episode], settings: EnsembleSettings, seed: int) -> Arrays:
    batches = [EpisodeBatch.from_episode(episode) for episode in episodes]
    networks = EnsembleNetworks(episodes[0], settings, seed)
    optimiser = torch.optim.AdamW(networks.parameters(), settings.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, total_steps=settings.steps, pct_start=0.15, cycle_momentum=False
    )

    for step in range(settings.steps):
        episode, scores = episodes[step % len(episodes)], networks(batches[step % len(episodes)])
        is_hidden = torch.from_numpy(episode.is_hidden)

        # The listwise loss determines the order within a list; the pointwise loss puts all lists on one scale.
        listwise_loss = compute_listwise_loss(scores, torch.from_numpy(episode.candidate_lists), is_hidden).sum()
        targets = is_hidden[:, None].float().expand_as(scores)
        pointwise_loss = binary_cross_entropy_with_logits(scores, targets, reduction="sum") / is_hidden.sum()

        optimiser.zero_grad()
        torch.autograd.backward(listwise_loss + _POINTWISE_WEIGHT * pointwise_loss)
        optimiser.step()
        schedule.step()
    return {name: weight.numpy() for name, weight in networks.state_dict().items()}


def _fit_chemistry(episodes: Sequence[Episode], chemistry_weight: float) -> Arrays:
    """Fit the logit of a hidden glass on the chemistry features, and multiply its odds by `chemistry_weight`.

    The model is deliberately small: with more features it memorises the known families, as the networks do.
    """
    columns = np.concatenate([episode.systems.values[:, -CHEMISTRY_COLUMN_COUNT:] for episode in episodes])
    regression = LogisticRegression().fit(columns, np.concatenate([episode.is_hidden for episode in episodes]))
    bias = regression.intercept_ + (log(chemistry_weight) if chemistry_weight else _MASKED_LOGIT)
    return {"chemistry.weight": regression.coef_[0].astype(np.float32), "chemistry.bias": bias.astype(np.float32)}
