"""The evaluation's metrics, and their tables for the documentation."""

from collections.abc import Mapping, Sequence

import numpy as np

from mgtools.predictors.alloy.outputs import DMAX, LIKELY_PROBABILITY, PREDICTED_QUANTITIES, RIBBON
from mgtools.records.properties import ALL_PROPERTIES
from mgtools.training.alloy.protocols import (
    CRYSTALS,
    EXTRA_TREES,
    GLASSES,
    LARGE_ROD_TEST_MM,
    LARGE_RODS,
    MODEL,
    NO_NEGATIVES,
)
from mgtools.training.alloy.scoring import (
    DISPUTED_SIZES,
    HALF_SIZE_LAB,
    LOG_SCORED_QUANTITIES,
    PAPER_SIZES,
    ROD_SIZE,
    HeldOutScores,
)
from mgtools.training.evaluation.metric_tables import AccuracySection, MetricTable

RELEASED = "released"

type Metrics = dict[str, float]
type ProtocolRuns = Mapping[str, Sequence[Metrics]]
"""By the name of the predictor, the metrics of each repetition."""

_MIN_CASE_COUNT = 20
_METRIC_LABELS = {
    f"{DMAX}_mae": "Dmax: error in log10",
    f"{ROD_SIZE}_mae": "Dmax, given that it forms a rod: error in log10",
    "order_within_paper": "Order of Dmax within a paper",
    "order_within_system": "Order of Dmax within a system",
    "melt_spun_roc_auc": "Ribbons: ROC-AUC",
    "calibration_error": "Ribbons: calibration error",
    "crystals_called_glass": "Well-known crystals that get 0.5 or more",
    "glasses_found": "Glasses from the melt that get 0.5 or more",
    "deposited_roc_auc": "Films: ROC-AUC",
    "milled_roc_auc": "Milled powders: ROC-AUC",
    "training_large_rods": "Unfluxed training rods of 15 mm or more that get 10 mm",
    HALF_SIZE_LAB: "Error in a lab that casts at half size, after ten known alloys",
    DISPUTED_SIZES: "Error from the cited size of training alloys with another, uncited size",
    "coercivity_a_m_mae": "Coercivity: error in log10",
    "balanced_accuracy": "Balanced accuracy",
    "roc_auc": "ROC-AUC",
    "large_rods": "Alloys on record only at 15 mm or more that get 0.5 at 10 mm",
    "unfluxed_large_rods": "The same, without those that were or may have been fluxed",
}
_PROTOCOL_LABELS = {
    "systems": "Unseen systems",
    "papers": "Unseen papers",
    "later": "Later sources",
    "matbench": "Matbench",
    "fit": "Training data",
}
_ABLATION_LABELS = {
    MODEL: "nothing",
    "network": "the network's regression",
    "process": "the Gaussian process",
    "descriptors": "the kernel on descriptors",
    "descriptor_ranks": "the kernel on the descriptors' ranks",
    "element_amounts": "the kernel on elements by amount",
    "root_fractions": "the kernel on the roots of the amounts",
    "study_offsets": "study offsets",
    "evidence_grades": "noise by evidence grade",
    "skewed_errors": "skewed errors of sizes",
    NO_NEGATIVES: "synthetic negatives",
}
_ABLATION_ONLY_METRICS = ("training_large_rods", HALF_SIZE_LAB, DISPUTED_SIZES, "coercivity_a_m_mae")
ABLATION_METRICS = (
    f"{DMAX}_mae",
    "order_within_paper",
    *_ABLATION_ONLY_METRICS,
    "melt_spun_roc_auc",
    "crystals_called_glass",
)


def compute_metrics(scores: HeldOutScores) -> Metrics:
    """Return every metric that `scores` has enough cases for."""
    metrics = {
        "order_within_paper": scores.compute_rank_correlation(PAPER_SIZES),
        "calibration_error": scores.compute_calibration_error(RIBBON),
        "crystals_called_glass": scores.compute_fraction_from(CRYSTALS, LIKELY_PROBABILITY),
        "glasses_found": scores.compute_fraction_from(GLASSES, LIKELY_PROBABILITY),
        "training_large_rods": scores.compute_fraction_from(LARGE_RODS, LARGE_ROD_TEST_MM),
        **{name: scores.compute_mean_error(name) for name in (HALF_SIZE_LAB, DISPUTED_SIZES)},
    }
    if scores.cases[GLASSES]:
        metrics["order_within_system"] = scores.compute_rank_correlation(DMAX)
    for route in (RIBBON, "deposited", "milled"):
        if len(scores.cases[route]) >= _MIN_CASE_COUNT:
            metrics[f"{route.replace('-', '_')}_roc_auc"] = scores.compute_roc_auc(route)
            metrics[f"{route}_count"] = len(scores.cases[route])
    for name in (ROD_SIZE, *PREDICTED_QUANTITIES):
        if (count := len(scores.cases[name])) >= _MIN_CASE_COUNT:
            metrics |= {f"{name}_mae": scores.compute_mean_error(name), f"{name}_count": count}
            metrics[f"{name}_coverage"] = scores.compute_coverage(name) or np.nan
    return {name: value for name, value in metrics.items() if np.isfinite(value)}


def build_section(results: Mapping[str, ProtocolRuns], command: str) -> AccuracySection:
    """Build the documentation's tables from `results`, which is by protocol."""
    systems, predictors = results["systems"], (MODEL, EXTRA_TREES, RELEASED)
    headline_rows = [
        [_PROTOCOL_LABELS[protocol], label, *(_format_metric(runs, name, metric) for name in predictors)]
        for protocol, runs in results.items()
        for metric, label in _METRIC_LABELS.items()
        if metric in runs[MODEL][0] and metric not in _ABLATION_ONLY_METRICS
    ]
    ablation_rows = [
        [label, *(_format_metric({name: systems[name][:1]}, name, metric) for metric in ABLATION_METRICS)]
        for name, label in _ABLATION_LABELS.items()
        if name in systems
    ]
    return AccuracySection(
        title="Alloys",
        place=30,
        method=(
            "*Unseen systems:* five folds of systems, each hidden whole with its synthetic negatives. *Unseen papers:* "
            "five folds of the primary papers that report a Dmax, each hidden with every record of its alloys. *Later "
            "sources:* one model learns from the older data sets, and is tested on the alloys that the later ones add. "
            "*Matbench:* the five official folds of its glass task. An order is the mean Spearman correlation over "
            "groups of five or more diameters. The baseline is 100 extra trees on the model's descriptors. A ± is the "
            "standard deviation over splits, or for Matbench over folds."
        ),
        tables=[
            MetricTable(
                caption="Glass formation and size. Errors should be low, and orders and ROC-AUCs high.",
                columns=["test", "figure", "model", "extra trees", "release 0.2.0"],
                rows=headline_rows,
            ),
            _build_property_table(systems, "Mean absolute errors in unseen systems. The interval should cover 0.80."),
            _build_property_table(results["later"], "Mean absolute errors in the later sources."),
            MetricTable(
                caption="Ablation in unseen systems, on the first split. The kernel is fitted again each time.",
                columns=["without", *(_METRIC_LABELS[metric] for metric in ABLATION_METRICS)],
                rows=ablation_rows,
            ),
        ],
        limits=[
            "These are development figures: the design was chosen on splits of the same systems and papers, with "
            "the list of well-known crystals in view. That list is model-labelled.",
            "The figures of release 0.2.0 were measured with its own code, catalog and folds. Its Dmax was always "
            "conditional on a rod, and its saturations included nanocrystalline samples.",
            "The trees learn sizes from rods alone, so they cannot say that an alloy forms no rod.",
            "Failed castings are hardly published, so no figure tests the probability of a glass at a size.",
            "The best sound entry on Matbench's leaderboard is XStack, with a balanced accuracy of 0.873 and a ROC-AUC "
            "of 0.961. MODNet v0.1.12 lists 0.960, but we infer a leak: its stored predictions score 0.847 on the "
            "1,145 rows whose fold is the same in an unstratified split with the official seed, and 0.990 on the rest.",
        ],
        command=command,
    )


def _build_property_table(runs: ProtocolRuns, caption: str) -> MetricTable:
    rows = []
    for name in PREDICTED_QUANTITIES:
        if f"{name}_mae" in runs[EXTRA_TREES][0]:
            definition = ALL_PROPERTIES[name]
            unit = "log10" if name in LOG_SCORED_QUANTITIES else definition.unit
            rows.append(
                [
                    definition.label if name in ("reduced_tg", "gamma") else f"{definition.label}, {unit}",
                    f"{runs[MODEL][0][f'{name}_count']:,.0f}",
                    *(_format_metric(runs, predictor, f"{name}_mae") for predictor in (MODEL, EXTRA_TREES, RELEASED)),
                    _format_metric(runs, MODEL, f"{name}_coverage"),
                ]
            )
    columns = ["property", "alloys", "model", "extra trees", "release 0.2.0", "inside the interval"]
    return MetricTable(caption=caption, columns=columns, rows=rows)


def _format_metric(runs: ProtocolRuns, predictor: str, metric: str) -> str:
    """Format the mean over the repetitions, with their standard deviation if there are several."""
    if not (values := [metrics[metric] for metrics in runs.get(predictor, ()) if metric in metrics]):
        return ""
    mean = float(np.mean(values))
    decimals = 3 if mean < 1 else 2 if mean < 10 else 1
    return f"{mean:.{decimals}f}" + (f" ± {np.std(values, ddof=1):.{decimals}f}" if len(values) > 1 else "")
