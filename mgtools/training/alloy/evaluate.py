"""`mgtools evaluate alloy`: every figure of the alloy model, beside extra trees and the previous release."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter
from tqdm import tqdm

from mgtools.catalog.snapshot import get_catalog
from mgtools.errors import InputError
from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.registry import SHIPPED_DEFAULTS, load_checkpoint
from mgtools.results import Result, make_optional_field
from mgtools.training.alloy import protocols
from mgtools.training.alloy.fitting import read_shipped_records
from mgtools.training.alloy.matbench import read_matbench, score_matbench_fold
from mgtools.training.alloy.protocols import EXTRA_TREES, MODEL, ScoresByPredictor
from mgtools.training.alloy.report import (
    ABLATION_METRICS,
    RELEASED,
    Metrics,
    ProtocolRuns,
    build_section,
    compute_metrics,
)
from mgtools.training.alloy.settings import AlloySettings
from mgtools.training.evaluation.metric_tables import RESULTS_DIRECTORY, save_section
from mgtools.training.threads import limit_threads

RELEASED_METRICS_FILE = RESULTS_DIRECTORY.parent / "baselines" / "alloy-0.2.0.json"
"""In a clone: the previous release's metrics by protocol, measured with its own code."""


class AlloyFigure(Result):
    figure: str
    model: float
    extra_trees: float | None = make_optional_field()
    released: float | None = make_optional_field()


class AblationRow(Result):
    without: str
    dmax_mm_mae: float | None = make_optional_field()
    order_within_paper: float | None = make_optional_field()
    training_large_rods: float | None = make_optional_field()
    half_size_lab: float | None = make_optional_field()
    disputed_sizes: float | None = make_optional_field()
    coercivity_a_m_mae: float | None = make_optional_field()
    melt_spun_roc_auc: float | None = make_optional_field()
    crystals_called_glass: float | None = make_optional_field()


class AlloyEvaluation(Result):
    systems_held_out: list[AlloyFigure] = []
    papers_held_out: list[AlloyFigure] = []
    later_sources: list[AlloyFigure] = []
    matbench: list[AlloyFigure] = []
    training_fit: list[AlloyFigure] = []
    ablation: list[AblationRow] = []
    counts: dict[str, int] = {}
    saved: str | None = make_optional_field()
    catalog: str


def evaluate_alloy(
    matbench: Annotated[
        Path | None,
        Field(description="Matbench's glass task as a CSV: composition, gfa, fold. Left out, it is skipped."),
    ] = None,
    *,
    only: Annotated[
        Literal["", "matbench", "systems", "papers", "later", "fit"], Field(description="Run one part alone.")
    ] = "",
    seed: Annotated[int, Field(ge=0, lt=2**31, description="Of the first split into folds, and of the fits.")] = 0,
    splits: Annotated[int, Field(ge=1, le=20, description="How often to split into five folds.")] = 1,
    ablation: Annotated[bool, Field(description="On the first split of systems, omit each component.")] = True,
    save: Annotated[bool, Field(description="In a clone, keep the figures for the documentation.")] = False,
) -> AlloyEvaluation:
    """Score the alloy model on unseen systems and papers, the later sources and Matbench. It takes 40 minutes."""
    if not matbench and (only == "matbench" or save):
        raise InputError("Name the file with Matbench's folds: --matbench FILE.")
    if save and only:
        raise InputError("Only a whole evaluation can be saved. Leave out --only.")
    entries = read_matbench(matbench) if matbench else []
    records, settings, seeds = read_shipped_records(), AlloySettings(), range(seed, seed + splits)

    results: dict[str, dict[str, list[Metrics]]] = {}
    with limit_threads():
        if only in ("", "systems"):
            results["systems"] = _collect_metrics(
                protocols.evaluate_unseen_systems(records, settings, split_seed, ablate=ablation and split_seed == seed)
                for split_seed in seeds
            )
        if only in ("", "papers"):
            results["papers"] = _collect_metrics(
                protocols.evaluate_unseen_papers(records, settings, split_seed) for split_seed in seeds
            )
        if only in ("", "later"):
            results["later"] = _collect_metrics([protocols.evaluate_later_sources(records, settings, seed)])
        if only in ("", "matbench") and entries:
            folds = tqdm(sorted({entry.fold for entry in entries}), "Matbench", disable=None)
            by_fold = [score_matbench_fold(entries, fold, settings, seed) for fold in folds]
            results["matbench"] = dict(zip((MODEL, EXTRA_TREES), map(list, zip(*by_fold, strict=True)), strict=True))
        if only in ("", "fit"):
            checkpoint = load_checkpoint(SHIPPED_DEFAULTS["alloy"], "alloy")
            model = AlloyModel(checkpoint.card, checkpoint.read_arrays)
            results["fit"] = {MODEL: [protocols.evaluate_large_rods(records, model)]}

    if RELEASED_METRICS_FILE.exists():
        released = TypeAdapter(dict[str, Metrics]).validate_json(RELEASED_METRICS_FILE.read_bytes())
        for protocol, runs in results.items():
            runs[RELEASED] = [released.get(protocol, {})]
    evaluation = _build_evaluation(results)
    if save:
        options = f"--splits {splits} --seed {seed} --save"
        save_section("alloys", build_section(results, f"mgtools evaluate alloy --matbench MATBENCH.csv {options}"))
        evaluation.saved = str(RESULTS_DIRECTORY / "alloys.json")
    return evaluation


def _collect_metrics(repetitions: Iterable[ScoresByPredictor]) -> dict[str, list[Metrics]]:
    runs = defaultdict(list)
    for scores_by_predictor in repetitions:
        for name, scores in scores_by_predictor.items():
            runs[name].append(compute_metrics(scores))
    return dict(runs)


def _build_evaluation(results: dict[str, dict[str, list[Metrics]]]) -> AlloyEvaluation:
    systems = results.get("systems", {})
    first_split = systems.get(MODEL, [{}])[0]
    return AlloyEvaluation(
        systems_held_out=_list_figures(systems),
        papers_held_out=_list_figures(results.get("papers", {})),
        later_sources=_list_figures(results.get("later", {})),
        matbench=_list_figures(results.get("matbench", {})),
        training_fit=_list_figures(results.get("fit", {})),
        ablation=[
            AblationRow(without=name, **{key: round(metrics[key], 4) for key in ABLATION_METRICS if key in metrics})
            for name, (metrics, *_) in systems.items()
            if name not in (MODEL, EXTRA_TREES, RELEASED)
        ],
        counts={name.removesuffix("_count"): int(value) for name, value in first_split.items() if "_count" in name},
        catalog=get_catalog().fingerprint,
    )


def _list_figures(runs: ProtocolRuns) -> list[AlloyFigure]:
    """Return the mean of each metric over the repetitions."""

    def compute_mean(predictor: str, metric: str) -> float | None:
        values = [metrics[metric] for metrics in runs.get(predictor, ()) if metric in metrics]
        return round(fmean(values), 4) if values else None

    return [
        AlloyFigure.model_validate(
            {"figure": metric} | {name: compute_mean(name, metric) for name in (MODEL, EXTRA_TREES, RELEASED)}
        )
        for metric in runs.get(MODEL, [{}])[0]
        if not metric.endswith("_count")
    ]
