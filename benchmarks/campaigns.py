"""Count the melts to reach a goal Dmax with `plan_melts`, two ablations of it, BayBE and random selection.

Needs the [train] extra, and BayBE in a separate virtual environment (the install command is printed if it is missing).
The fitted models are cached in --cache: delete them when the training code changes.
--development runs the planner alone, on the problems on which its settings are chosen.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from campaign import truths
from campaign.peer import BaybeClient
from campaign.planned import Variant, build_cast_record, make_planner_selector
from campaign.problem import CampaignProblem, CastResult, count_melts_to_goal, make_random_selector
from check_results import exit_with_status, report_check

import mgtools
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import format_formula
from mgtools.chemistry.systems import parse_system
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.store import records
from mgtools.training.evaluation import metric_tables

PLANNER_VARIANTS: tuple[Variant, ...] = get_args(Variant)
METHODS = (*PLANNER_VARIANTS, "BayBE", "random")
MODEL_SEED_COUNT = 2
RANDOM_SEED_COUNT = 100
MAX_RATIOS_TO_BAYBE = {"13 families": 0.27, "prior right": 0.25, "prior wrong": 0.7, "noisy": 0.5}
MAX_TIME_RATIO = 0.1

METHOD_DESCRIPTION = (
    "Each method plans batches on hidden families of published rods, and on simulated hills of Dmax whose top is near "
    "a good published alloy (prior right) or far from it (prior wrong), until a rod reaches 80% of the best."
)


class ProblemGroup(NamedTuple):
    """Problems whose melt counts are averaged: one family, or the landscapes of one kind."""

    label: str
    planner_runs: list[tuple[CampaignProblem, AlloyModel]]
    baybe_runs: list[tuple[CampaignProblem, int]]


class GroupResult(NamedTuple):
    label: str
    mean_melts: dict[str, float]
    """The geometric mean, by method."""
    problem_means: list[float]
    """Of plan_melts, for each problem."""


def load_holdout_model(family: str, seed: int, cache_directory: Path) -> AlloyModel:
    """Return a small Dmax model trained without any system that contains all of `family`, fitting it if not cached."""
    model_directory = cache_directory / f"without-{family}-{seed}-{get_catalog().fingerprint}"
    if not model_directory.exists():
        from mgtools.training.alloy import fitting
        from mgtools.training.alloy.settings import QUICK_SETTINGS

        fitter = fitting.AlloyFitter(
            fitting.read_shipped_records(), set(parse_system(family)).issubset, QUICK_SETTINGS, seed
        )
        fitting.build_unsaved_model(fitter.fit([DMAX])).save(model_directory)
    return AlloyModel.load(model_directory)


def iter_families(
    names: Sequence[str], model_seed_count: int, baybe_seed_count: int, cache_directory: Path
) -> Iterator[ProblemGroup]:
    for name in names:
        problem = truths.build_family_problem(name)
        planner_runs = [(problem, load_holdout_model(name, seed, cache_directory)) for seed in range(model_seed_count)]
        yield ProblemGroup(name, planner_runs, [(problem, seed) for seed in range(baybe_seed_count)])


def iter_landscapes(landscapes: dict[str, float], model: AlloyModel) -> Iterator[ProblemGroup]:
    """Yield the four kinds: without and with noise, each with the prior right and wrong."""
    for prefix, build_problem, seed_count in (
        ("", truths.build_landscape_problem, 6),
        ("noisy, ", truths.build_noisy_problem, 3),
    ):
        for kind in ("right", "wrong"):
            runs = [
                (build_problem(formula, goal_mm, seed, prior_is_right=kind == "right"), seed)
                for formula, goal_mm in landscapes.items()
                for seed in range(seed_count)
            ]
            yield ProblemGroup(f"{prefix}prior {kind}", [(problem, model) for problem, _ in runs], runs)


def count_planner_melts(group: ProblemGroup, variant: Variant) -> list[int]:
    """Return the melt count of each run. The planner is deterministic, so it runs once per problem and model."""
    return [
        count_melts_to_goal(problem, make_planner_selector(problem, model, variant))
        for problem, model in group.planner_runs
    ]


def run_group(group: ProblemGroup, baybe_client: BaybeClient) -> GroupResult:
    counts = {variant: count_planner_melts(group, variant) for variant in PLANNER_VARIANTS}
    is_family = not group.baybe_runs[0][0].moulds_mm
    random_counts = [
        count_melts_to_goal(problem, make_random_selector(problem, seed))
        for problem, _ in group.planner_runs[: 1 if is_family else None]
        for seed in range(RANDOM_SEED_COUNT)
    ]
    means = {
        method: statistics.geometric_mean(values) for method, values in (counts | {"random": random_counts}).items()
    }
    means["BayBE"] = baybe_client.measure_mean_melts(group.label, group.baybe_runs)
    print(group.label, {method: round(mean, 1) for method, mean in means.items()}, flush=True)
    return GroupResult(group.label, means, [means["plan_melts"]] if is_family else counts["plan_melts"])


def pool_results(label: str, results: Sequence[GroupResult]) -> GroupResult:
    """Return the geometric means over `results`, which have equal numbers of problems."""
    means = {method: statistics.geometric_mean(result.mean_melts[method] for result in results) for method in METHODS}
    return GroupResult(label, means, [mean for result in results for mean in result.problem_means])


def compute_ratio_to_baybe(result: GroupResult) -> float:
    return result.mean_melts["plan_melts"] / result.mean_melts["BayBE"]


def format_interval(result: GroupResult) -> str:
    """Format a 90% bootstrap interval, over the problems, of the mean melt count of plan_melts."""
    log_means = np.log(result.problem_means)
    resampled = np.random.default_rng(0).choice(log_means, (4000, len(log_means))).mean(axis=1)
    low, high = np.exp(np.quantile(resampled, [0.05, 0.95]))
    return f"{low:.1f} to {high:.1f}"


def time_batches(baybe_client: BaybeClient) -> tuple[float, float]:
    """Return the median CPU seconds of plan_melts and of BayBE to select 5 of 4,000 quaternaries, given 20 results.

    Each repetition uses a different candidate list.
    """
    symbols, grid_percents = ["Al", "Cu", "Ni", "Zr"], truths.build_simplex_grid(4, 2)
    mgtools_seconds, baybe_seconds = [], []
    for seed in range(3):
        percents = np.random.default_rng(seed).permutation(grid_percents)[:4000]
        dmax_mm = 10 * np.exp(-((np.abs(percents - [10, 30, 10, 50]).sum(axis=1) / 40) ** 2))
        problem = CampaignProblem("", symbols, percents.tolist(), dmax_mm.clip(0.05).tolist(), 0, 5, 0, [])
        with tempfile.TemporaryDirectory() as os.environ["MGTOOLS_HOME"]:
            mgtools.plan_melts("Cu-Zr")
            for row in range(20):
                record = build_cast_record(problem, CastResult(row, 0, problem.dmax_mm[row]), row)
                records.add_record(record._replace(literature=False, id=0))

            candidates = [format_formula(symbols, row) for row in problem.percents]
            start = time.process_time()
            mgtools.plan_melts(candidates=candidates, batch=5)
            mgtools_seconds.append(time.process_time() - start)
        baybe_seconds.append(baybe_client.time_batch(problem, list(range(20))))
    return statistics.median(mgtools_seconds), statistics.median(baybe_seconds)


def check_batch_time(baybe_client: BaybeClient) -> None:
    mgtools_s, baybe_s = time_batches(baybe_client)
    report_check(
        f"a batch takes {mgtools_s:.2f} s, {mgtools_s / baybe_s:.3f} of BayBE's time (target {MAX_TIME_RATIO})",
        mgtools_s / baybe_s <= MAX_TIME_RATIO,
    )


def build_section(summary: Sequence[GroupResult], families: Sequence[GroupResult]) -> metric_tables.AccuracySection:
    def format_means(result: GroupResult) -> list[str]:
        return [f"{result.mean_melts[method]:.1f}" for method in METHODS]

    summary_table = metric_tables.MetricTable(
        caption="Melts until a rod reaches 80% of the best, as a geometric mean. Fewer is better.",
        columns=["truth", "problems", *METHODS, "plan_melts, 90% interval", "plan_melts / BayBE"],
        rows=[
            [
                *(result.label, str(len(result.problem_means)), *format_means(result)),
                *(format_interval(result), f"{compute_ratio_to_baybe(result):.2f}"),
            ]
            for result in summary
        ],
    )
    family_table = metric_tables.MetricTable(
        caption="The same for each family.",
        columns=["family", *METHODS],
        rows=[[result.label, *format_means(result)] for result in families],
    )
    return metric_tables.AccuracySection(
        title="Campaigns",
        place=40,
        method=METHOD_DESCRIPTION,
        tables=[summary_table, family_table],
        limits=[],
        command="python benchmarks/campaigns.py",
    )


def run_development(model: AlloyModel, cache_directory: Path) -> None:
    families = iter_families(truths.DEVELOPMENT_FAMILIES, 1, 0, cache_directory)
    for group in (*families, *iter_landscapes(truths.DEVELOPMENT_LANDSCAPES, model)):
        print(f"{group.label}: {statistics.geometric_mean(count_planner_melts(group, 'plan_melts')):.1f}", flush=True)


def run_benchmark(model: AlloyModel, cache_directory: Path) -> None:
    client = BaybeClient(cache_directory)
    families = [
        run_group(group, client) for group in iter_families(truths.FAMILIES, MODEL_SEED_COUNT, 5, cache_directory)
    ]
    checks = [run_group(group, client) for group in iter_families(truths.CHECK_FAMILIES, 1, 1, cache_directory)]
    landscapes = [run_group(group, client) for group in iter_landscapes(truths.LANDSCAPES, model)]
    summary = [
        pool_results(f"{len(families)} families", families),
        pool_results(f"{len(checks)} other families", checks),
        *landscapes,
        pool_results("noisy", landscapes[2:]),
    ]
    section = build_section(summary, families + checks)
    print(section.to_markdown(), end="\n\n")
    metric_tables.save_section("campaigns", section)

    for result in summary:
        if max_ratio := MAX_RATIOS_TO_BAYBE.get(result.label):
            report_check(
                f"{result.label}: at most {max_ratio:g} of BayBE's melts", compute_ratio_to_baybe(result) <= max_ratio
            )
    check_batch_time(client)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "mgtools-campaigns"))
    parser.add_argument("--development", action="store_true", help="Run the development problems, and save nothing.")
    parser.add_argument("--batch-time", action="store_true", help="Only time a batch, which needs an idle machine.")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as os.environ["MGTOOLS_HOME"]:
        if options.batch_time:
            check_batch_time(BaybeClient(options.cache))
        else:
            run = run_development if options.development else run_benchmark
            run(load_posterior(get_catalog()).model, options.cache)
    exit_with_status()
