import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from mgtools import registry
from mgtools.predictors.checkpoints.spec import TrainingSpec
from mgtools.predictors.recommender.dataset import SystemDataset
from mgtools.predictors.recommender.features import SystemFeaturizer
from mgtools.predictors.recommender.head import EnsembleHead
from mgtools.predictors.recommender.hypergraph import Hypergraph
from mgtools.predictors.recommender.layers import RecommenderLayers
from mgtools.predictors.recommender.system_index import ELEMENT_INDEX, decode_systems, enumerate_systems
from mgtools.training import recommenders
from mgtools.training.ensemble.calibration import CandidateOutcomes, fit_hit_rate_curve
from mgtools.training.ensemble.checks import measure_faithfulness
from mgtools.training.ensemble.episodes import FAMILY_EPISODE_FRACTION, make_episodes
from mgtools.training.ensemble.fitting import compute_listwise_loss
from mgtools.training.ensemble.network import EnsembleNetworks, EpisodeBatch
from mgtools.training.ensemble.recommender import EnsembleTrainer
from mgtools.training.ensemble.settings import EnsembleSettings
from mgtools.training.evaluation.baselines import build_popularity_scorer
from mgtools.training.evaluation.folds import split_folds
from mgtools.training.evaluation.harness import evaluate_scorer, list_elements
from mgtools.training.recommender_inputs import load_system_dataset
from mgtools.training.threads import limit_threads

SMALL_SETTINGS = {"networks": 2, "episodes": 6, "steps": 30}


@pytest.fixture(scope="module")
def fold():
    full_dataset = load_system_dataset(user_records=False)
    held_out = split_folds(full_dataset.list_glass_systems(3), 0)[1]
    dataset = full_dataset.exclude_systems(held_out)
    return dataset, held_out, EnsembleTrainer("t2t", EnsembleSettings(**SMALL_SETTINGS), 0).fit(dataset)


def test_listwise_loss_equals_softmax_cross_entropy():
    scores = torch.tensor([[2.0], [1.0], [0.0], [5.0]])
    loss = compute_listwise_loss(
        scores, torch.tensor([[0, 1, 2, -1], [1, 3, -1, -1]]), torch.tensor([True, False, False, False])
    )
    assert loss.item() == pytest.approx(-math.log(math.e**2 / (math.e**2 + math.e + 1)))


def make_binary_episodes(**settings):
    graph, trainer = (
        Hypergraph.from_dataset(load_system_dataset()),
        EnsembleTrainer("b2b", EnsembleSettings(**settings), 0),
    )
    return list(make_episodes(graph, graph, trainer.priors, 2, trainer.settings, np.random.default_rng(0)))


def sum_hidden_pair_features(episode, kind):
    """Return the sum of the hidden pairs' feature columns of `kind`."""
    columns = [index for index, column_kind in enumerate(episode.pairs.groups) if column_kind == kind]
    return episode.pairs.values[tuple(episode.rows[episode.is_hidden].T)][:, columns].sum()


def test_episodes_mask_each_glass_once_and_exclude_it_from_features():
    episodes = make_binary_episodes(episodes=6, families=False)
    hidden_systems = [system for episode in episodes for system in decode_systems(episode.rows[episode.is_hidden])]

    assert sorted(hidden_systems) == load_system_dataset().list_glass_systems(2)
    assert not any(sum_hidden_pair_features(episode, "sub-systems that are glasses") for episode in episodes)


def test_family_episodes_mask_larger_glasses_that_contain_the_pair():
    is_in_larger_glass = [
        sum_hidden_pair_features(episode, "its pairs in other glasses") > 0 for episode in make_binary_episodes()
    ]
    assert is_in_larger_glass.count(False) == len(is_in_larger_glass) * FAMILY_EPISODE_FRACTION[2]


def test_rare_element_episode_hides_only_glasses_with_a_rare_element():
    dataset, trainer = load_system_dataset(), EnsembleTrainer("t2t", EnsembleSettings(episodes=2), 0)
    graph, glasses = Hypergraph.from_dataset(dataset), dataset.list_glass_systems(3)
    glass_counts = Counter(symbol for glass in glasses for symbol in glass)

    def has_only_rare_glasses(episode):
        hidden = decode_systems(episode.rows[episode.is_hidden])
        return all(min(map(glass_counts.get, glass)) <= len(glasses) / 20 for glass in hidden)

    episodes = make_episodes(graph, graph, trainer.priors, 3, trainer.settings, np.random.default_rng(0))
    assert list(map(has_only_rare_glasses, episodes)) == [False, True]


def test_ensemble_outperforms_popularity_on_held_out_glasses(fold):
    dataset, held_out, head = fold
    training = dataset.list_glass_systems(3)
    ensemble_ranking, popularity_ranking = (
        evaluate_scorer(training, held_out, list_elements(training + held_out), scorer)
        for scorer in (head, build_popularity_scorer(training))
    )
    assert ensemble_ranking.compute_ndcg() > popularity_ranking.compute_ndcg() + 0.15


def test_numpy_and_torch_scores_match():
    [episode] = make_binary_episodes(episodes=1, masking=False)
    networks = EnsembleNetworks(episode, EnsembleSettings(input_dropout=0))
    weights = {name: weight.numpy() for name, weight in networks.state_dict().items()}
    no_chemistry = {"chemistry.weight": np.zeros(2), "chemistry.bias": np.array([-1e4])}

    evidence = SystemFeaturizer(
        Hypergraph.from_dataset(load_system_dataset()), EnsembleTrainer("b2b", EnsembleSettings(), 0).priors
    )
    numpy_scores = EnsembleHead(evidence, RecommenderLayers(weights | no_chemistry)).compute_member_scores(episode.rows)
    assert numpy_scores == pytest.approx(networks(EpisodeBatch.from_episode(episode)).detach().numpy(), abs=1e-4)


def test_concurrent_fits_equal_sequential_fits(fold):
    def fit_weights(seed):
        return EnsembleTrainer("b2b", EnsembleSettings(**SMALL_SETTINGS), seed).fit(fold[0]).layers.weights

    expected = [fit_weights(seed) for seed in (0, 1)]
    with limit_threads(), ThreadPoolExecutor(2) as executor:
        np.testing.assert_equal(list(executor.map(fit_weights, (0, 1))), expected)
    assert not np.array_equal(expected[0]["out"], expected[1]["out"])


def test_adding_glasses_of_a_family_improves_rank_of_its_other_systems():
    full_dataset = load_system_dataset()
    family = [system for system in full_dataset.list_glass_systems(3) if {"Al", "Ni"} < set(system)]
    dataset_without_family = full_dataset.exclude_systems([("Al", "Ni")], strict=True)
    added_groups = tuple(group for group in full_dataset.outcome_groups if group.system in family[::6])
    hidden = [system for system in family if system not in family[::6]]

    def compute_median_rank(dataset):
        head = EnsembleTrainer("t2t", EnsembleSettings(**SMALL_SETTINGS), 0).fit(dataset)
        reference_scores = head.compute_member_scores(enumerate_systems(3)[::20]).mean(axis=1)
        return np.median([(reference_scores > score).sum() for score in head(hidden)])

    assert compute_median_rank(
        SystemDataset(dataset_without_family.outcome_groups + added_groups)
    ) < compute_median_rank(dataset_without_family)


def test_priors_include_vector_similarity_only_with_an_embedding():
    without_vectors, with_vectors = (
        EnsembleTrainer("b2b", EnsembleSettings(), 0, name).priors for name in (None, "mat2vec")
    )
    assert len(with_vectors.similarities) == len(without_vectors.similarities) + 1


def test_removing_attributed_glasses_lowers_score_more_than_control(fold):
    _, held_out, head = fold
    result = measure_faithfulness(head, held_out[::4])
    assert result.fall_without_named > 2 * result.fall_without_others


def test_hit_rate_curve_recovers_known_rate():
    rng = np.random.default_rng(0)
    scores = rng.normal(-3, 3, 50_000).astype(np.float32)

    def compute_true_rates(scores):
        return 0.6 / (1 + np.exp(-1.3 * scores - 0.5))

    knots = fit_hit_rate_curve(CandidateOutcomes(scores, rng.random(len(scores)) < compute_true_rates(scores)))
    probes = np.array([-4, -2, 0, 2, 6])
    assert np.interp(probes, *knots) == pytest.approx(compute_true_rates(probes), rel=0.15)
    assert (np.diff(knots[1]) > 0).all()


def test_checkpoint_is_independent_of_held_out_records(monkeypatch):
    """Modifying the records of a held-out system changes no checksum; modifying those of a training system does."""
    original_dataset = load_system_dataset()

    def train_and_get_checksums(name, modified_system):
        groups = [
            group._replace(composition_count=99, year=1970, form="film") if group.system == modified_system else group
            for group in original_dataset.outcome_groups
        ]
        monkeypatch.setattr(recommenders, "load_system_dataset", lambda **_: SystemDataset(tuple(groups)))
        spec = TrainingSpec(task="b2b", name=name, fold=0, hold_out=["Cu-Zr"], settings=SMALL_SETTINGS, command="")
        return recommenders.train(spec, lambda *_: None).checksums

    baseline_checksums = train_and_get_checksums("untouched", None)
    assert train_and_get_checksums("held-out-rewritten", ("Cu", "Zr")) == baseline_checksums
    assert train_and_get_checksums("other-rewritten", ("Al", "Cu", "Zr")) != baseline_checksums
    assert [ELEMENT_INDEX["Cu"], ELEMENT_INDEX["Zr"]] not in registry.load_checkpoint("untouched").get_arrays("scores")[
        "trained_on"
    ].tolist()
