import gpytorch
import numpy as np
import pytest
import torch
from scipy import stats
from torch_geometric.nn import DenseGraphConv

import mgtools
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import parse_composition
from mgtools.errors import InputError, ModelError
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.predictors.alloy.alloy_model import AlloyModel, OutputHyperparameters
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.graph_network import NetworkEnsemble
from mgtools.predictors.alloy.kernels import AdditiveMaternKernel, prepare_points
from mgtools.predictors.alloy.posterior import AlloyPosterior
from mgtools.predictors.alloy.prior_mean import PriorTerms
from mgtools.predictors.alloy.published_posterior import PublishedPosterior
from mgtools.predictors.checkpoints.spec import TrainingSpec
from mgtools.records.record import Record
from mgtools.training import dispatch
from mgtools.training.alloy import baseline, evaluate, protocols
from mgtools.training.alloy import train as trainer
from mgtools.training.alloy.conditioning import condition_process
from mgtools.training.alloy.dataset import ObservationTable
from mgtools.training.alloy.fitting import FORMATION_GROUPS, AlloyFitter, build_unsaved_model
from mgtools.training.alloy.hyperparameters import SoftenedMaternKernel
from mgtools.training.alloy.matbench import read_matbench
from mgtools.training.alloy.network_training import AlloyGraphNetwork
from mgtools.training.alloy.scoring import HeldOutScores, ScoredCase
from mgtools.training.alloy.settings import AlloySettings
from mgtools.training.evaluation.metric_tables import load_sections
from mgtools.training.progress import ignore_progress

SMALL_SETTINGS = {"networks": 2, "graph_steps": 10, "graph_width": 16, "crystals": 40, "kernel_steps": 1}
BATCH = CompositionBatch.from_compositions(list(map(parse_composition, ("Vitreloy 1", "Fe80B20", "Cu"))))


def read_records(where):
    return get_catalog().select_records(f"doubt IS NULL AND ({where})")


def read_few_records():
    return read_records("origin = 'user' OR (list_contains(elements, 'Zr') AND basis = 'experiment' AND id % 5 = 0)")


def test_numpy_network_matches_pytorch_geometric():
    featurizer = load_posterior(get_catalog()).model.featurizer
    features, vectors = featurizer.featurize(BATCH), torch.tensor(featurizer.tables["element_vectors"])
    members = [AlloyGraphNetwork(vectors.shape[1], features.descriptors.shape[1], 3, AlloySettings()) for _ in range(2)]
    assert any(isinstance(layer, DenseGraphConv) for layer in members[0].modules())
    expected = torch.stack([member(vectors, *map(torch.tensor, features[:4])) for member in members])

    exported = [member.export_weights(vectors) for member in members]
    weights = {name: np.stack([member[name] for member in exported]) for name in exported[0]}
    actual = NetworkEnsemble(weights | {"head_mean": 0, "head_scale": 1}).predict_members(features)
    assert actual == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_numpy_kernel_matches_gpytorch():
    points = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)
    kernel = SoftenedMaternKernel(ard_num_dims=3).initialize(lengthscale=torch.tensor([1.0, 2.0, 4.0]))
    assert isinstance(kernel, gpytorch.kernels.Kernel)
    embedding = [points / [1, 2, 4]]
    actual = AdditiveMaternKernel({"weights": np.ones(1)}).compute_matrix(embedding, prepare_points(embedding))
    assert actual == pytest.approx(kernel(torch.tensor(points)).to_dense().detach().numpy(), abs=1e-4)


def test_conditioning_matches_importance_sampling():
    rng, positions = np.random.default_rng(0), np.array([0, 0.3, 1, 1.4])
    correlations = np.exp(-np.abs(positions[:, None] - positions)).astype(np.float32)
    table = ObservationTable(
        np.array([2, 0, 1]), np.array([1.0, 0.5, -0.2]), np.array([np.inf, 0.5, -0.2]), np.zeros(3, int), np.arange(3)
    )
    noise_variances, ones = np.array([0.1, 0.2, 0.4, 1]), np.ones(4)
    hyperparameters = OutputHyperparameters(0, 0, 0.5, 0, noise_variances)
    process = condition_process(correlations, table, PriorTerms(ones, 0 * ones, ones, ones), hyperparameters, 4)

    samples = rng.multivariate_normal(np.zeros(4), 0.5 * correlations, 500_000)
    weights = stats.norm.sf(1, samples[:, 2], 0.1**0.5) * stats.norm.pdf(0.5, samples[:, 0], 0.2**0.5)
    weights *= stats.norm.pdf(-0.2, samples[:, 1], 0.4**0.5)
    variances = 0.5 * (1 - ((correlations[:, process.inducing_points] @ process.factor) ** 2).sum(axis=1))
    assert correlations @ process.mean_weights == pytest.approx(np.average(samples, 0, weights), abs=0.015)
    assert variances == pytest.approx(np.diag(np.cov(samples.T, aweights=weights)), rel=0.05)


def test_records_of_a_held_out_system_change_nothing():
    records, held_out = read_few_records(), {("Al", "Cu", "Zr"), ("Cu", "Zr")}
    altered = [r._replace(outcome="crystal", measurements=()) if r.system in held_out else r for r in records]
    assert altered != records

    settings = AlloySettings(**SMALL_SETTINGS)
    first, second = (AlloyFitter(entry, held_out.__contains__, settings, 0).fit() for entry in (records, altered))
    for stem, arrays in first.items():
        for name, array in arrays.items():
            np.testing.assert_array_equal(array, second[stem][name])


def test_fitter_reuses_the_kernel_of_its_source_but_not_its_network():
    settings, records = AlloySettings(**SMALL_SETTINGS), read_few_records()
    user_record = Record(parse_composition("Mg65Cu25Gd10"), "glass", "cast", 5)
    source = AlloyFitter([*records, user_record], lambda system: False, settings, 0)
    expected = source.fit(["dmax_mm"])
    shared = AlloyFitter(records, lambda system: False, settings, 1, source).fit(["dmax_mm"])
    independent = AlloyFitter(records, lambda system: False, settings, 1).fit(["dmax_mm"])

    def is_equal(files, stem, key):
        return np.array_equal(files[stem][key], expected[stem][key])

    assert is_equal(shared, "process-dmax_mm", "descriptors.points")
    assert not is_equal(independent, "process-dmax_mm", "descriptors.points")
    assert not is_equal(shared, "network-formation", "head.weight")


def test_partial_model_survives_saving_and_names_what_it_lacks(tmp_path):
    fitter = AlloyFitter(read_few_records(), lambda system: False, AlloySettings(**SMALL_SETTINGS), 0)
    model = build_unsaved_model(fitter.fit(FORMATION_GROUPS))
    model.save(tmp_path / "partial")
    before, after = (AlloyPosterior(entry).predict(BATCH) for entry in (model, AlloyModel.load(tmp_path / "partial")))
    assert after.get_distribution("dmax_mm").median == pytest.approx(before.get_distribution("dmax_mm").median, 1e-4)
    with pytest.raises(ModelError, match="fitted without 'process-properties'"):
        after.get_distribution("tg_k")


def test_too_few_glasses_are_rejected():
    records = [Record(parse_composition("Cu50Zr50"), "glass", "melt-spun")]
    with pytest.raises(InputError, match="Only 1 glass-forming systems"):
        AlloyFitter(records, lambda system: False, AlloySettings(), 0)


def test_retrained_model_keeps_a_failure_and_counts_it_once(monkeypatch, data_directory):
    monkeypatch.setattr(trainer, "select_training_records", lambda catalog: read_few_records())
    batch = CompositionBatch.from_compositions([parse_composition("Zr55Cu28Al11Ni6")])
    mgtools.record_experiment("Zr55Cu28Al11Ni6", "crystal", "cast", size_mm=1)
    spec = TrainingSpec(task="alloy", name="ours", settings=SMALL_SETTINGS, command="a test")
    card = dispatch.train(spec, ignore_progress)
    assert {"melt_spun_roc_auc", "tg_mae_k", "tg_mae_k_without_user_records", "log10_dmax_mae"} <= set(card.metrics)

    with_store = load_posterior(get_catalog(), "ours")
    without_store = AlloyPosterior(AlloyModel.load(data_directory / "models" / "ours"))
    sizes = [entry.predict(batch).get_distribution("dmax_mm").median[0] for entry in (with_store, without_store)]
    assert sizes[0] == sizes[1] and with_store.get_lab_offset().observation_count == 1
    published = PublishedPosterior(with_store.model, batch).compute_latent("dmax_mm")
    assert sizes[0] < 0.7 * np.exp(published.mean[0])


class FixedPredictor:
    def __init__(self, *rows):
        self._rows = np.array(rows, float)

    def predict(self, batch, target):
        return self._rows


def test_scores_match_values_worked_out_on_paper():
    alloy, scores = parse_composition("Cu50Zr50"), HeldOutScores()
    for target, truths, rows in (
        ("melt-spun", (1, 1, 0, 0), [[value] * 3 for value in (0.95, 0.35, 0.55, 0.15)]),
        ("dmax_mm", (10, 2), [(1, 0.5, 2), (2, 1, 3)]),
        ("tg_k", (700,), [(690, 680, 705)]),
        ("ranked", (1, 2, 3, 4, 5), [[value] * 3 for value in (2, 1, 3, 4, 5)]),
    ):
        scores.add(target, FixedPredictor(*rows), target, [ScoredCase(alloy, truth) for truth in truths])

    assert scores.compute_calibration_error("melt-spun") == pytest.approx((0.05 + 0.65 + 0.55 + 0.15) / 4)
    assert scores.compute_rank_correlation("ranked") == pytest.approx(1 - 6 * 2 / (5 * 24))
    assert scores.compute_card_metrics() == {
        "melt_spun_roc_auc": 0.75,
        "log10_dmax_mae": 0.5,
        "tg_mae_k": 10,
        "dmax_interval_coverage": 0.5,
        "tg_interval_coverage": 1,
    }


def test_whole_evaluation_runs_and_saves_its_tables(monkeypatch, tmp_path):
    records = read_records("origin = 'shipped' AND list_contains(elements, 'Zr') AND (id % 8 = 0 OR dmax_mm > 4)")
    monkeypatch.setattr(evaluate, "read_shipped_records", lambda: records)
    monkeypatch.setattr(evaluate, "AlloySettings", lambda: AlloySettings(**SMALL_SETTINGS | {"graph_steps": 2}))
    monkeypatch.setattr(protocols, "ABLATED_COMPONENTS", ("process",))
    monkeypatch.setattr(baseline, "TREE_COUNT", 2)
    monkeypatch.chdir(tmp_path)
    ribbons = [record for record in records if record.route == "melt-spun" and record.outcome != "unknown"]
    entries = read_records("origin = 'shipped' AND route = 'melt-spun' AND outcome != 'unknown' AND id % 15 = 0")
    lines = [f"{r.composition.formula},{r.outcome == 'glass'},{index % 2}" for index, r in enumerate(entries)]
    (table := tmp_path / "folds.csv").write_text("\n".join(["composition,gfa,fold", "Al2ZrN,False,0", *lines]))

    result = evaluate.evaluate_alloy(table, save=True)

    assert result.counts["melt-spun"] == len({record.composition.formula for record in ribbons})
    assert "order_within_paper" in {entry.figure for entry in result.papers_held_out}
    assert [row.without for row in result.ablation] == ["process", "synthetic_negatives"]
    [section] = load_sections()
    assert all(table.rows for table in section.tables)


def test_file_that_is_not_matbench_is_rejected(tmp_path):
    (table := tmp_path / "other.csv").write_text("alloy,result\nCu50Zr50,glass\n")
    with pytest.raises(InputError, match=r"other\.csv is not Matbench's"):
        read_matbench(table)
