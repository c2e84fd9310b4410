"""The evaluation's protocols. Each returns pooled held-out scores, by the name of the predictor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import median
from typing import get_args

import numpy as np
from tqdm import tqdm

from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.distances import compute_distance_percent
from mgtools.chemistry.systems import System
from mgtools.chemistry.traces import remove_traces
from mgtools.predictors.alloy.alloy_model import AlloyModel
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.outputs import DMAX, KERNEL_GROUPS, LIKELY_PROBABILITY, PREDICTED_QUANTITIES, RIBBON
from mgtools.predictors.alloy.posterior import AlloyPosterior
from mgtools.predictors.checkpoints.spec import FOLD_COUNT
from mgtools.records.evidence import CITED_GRADES, EVIDENCE_GRADES, get_flux_status
from mgtools.records.record import Measurement, Record
from mgtools.training.alloy.baseline import ExtraTreesPredictor
from mgtools.training.alloy.dataset import group_by_alloy
from mgtools.training.alloy.fitting import FORMATION_GROUPS, AlloyFitter, build_unsaved_model
from mgtools.training.alloy.labels import AlloyReports
from mgtools.training.alloy.scoring import (
    DISPUTED_SIZES,
    HALF_SIZE_LAB,
    PAPER_SIZES,
    ROD_SIZE,
    SCORED_ROUTES,
    AlloyPredictor,
    HeldOutScores,
    PosteriorPredictor,
    ScoredCase,
    list_cases,
    list_paper_cases,
)
from mgtools.training.alloy.settings import AlloySettings, Component
from mgtools.training.alloy.well_known_crystals import list_well_known_crystals
from mgtools.training.evaluation.folds import split_folds

MODEL, EXTRA_TREES, NO_NEGATIVES = "model", "extra_trees", "synthetic_negatives"
CRYSTALS, GLASSES, LARGE_RODS = "crystals", "glasses", "large_rods"
ABLATED_COMPONENTS = get_args(Component)
LARGE_ROD_MM, LARGE_ROD_TEST_MM = 15, 10

_ABLATED_GROUPS = {
    **dict.fromkeys(("network", "process", "descriptors", "descriptor_ranks", NO_NEGATIVES), FORMATION_GROUPS),
    "root_fractions": ("magnetic",),
}
"""The kernel groups that are fitted without a component. The default is Dmax alone."""
_OLDER_SOURCES = {"borg", "forrest", "landolt", "mdf-v5", "mdf-v7", "ren", "sun", "ward"}
_LATER_SOURCES = {
    *("aimatdesign", "bmgcalc", "fe-based-rods", "hardness"),
    *("high-entropy", "saturation", "soft-magnets", "zhou"),
}
_KNOWN_CASTING_COUNT = 10
_MIN_NEW_DISTANCE_PERCENT = 0.5
"""An alloy of the later sources is new if no older record is this near."""

type ScoresByPredictor = dict[str, HeldOutScores]


def evaluate_unseen_systems(
    records: Sequence[Record], settings: AlloySettings, seed: int, *, ablate: bool = False
) -> ScoresByPredictor:
    """Hold out each of five folds of systems. With `ablate`, also score the model without each component."""
    crystals = list_well_known_crystals()
    systems = {record.system for record in records} | {crystal.system for crystal in crystals}
    scores: ScoresByPredictor = defaultdict(HeldOutScores)
    for fold in tqdm(split_folds(systems, seed), f"systems, seed {seed}", disable=None):
        is_held_out = set(fold).__contains__
        alloys = group_by_alloy(record for record in records if is_held_out(record.system))
        fold_crystals = [crystal for crystal in crystals if is_held_out(crystal.system)]
        fitter = _score_all_targets(scores, records, is_held_out, alloys, fold_crystals, settings, seed)
        for name in (*ABLATED_COMPONENTS, NO_NEGATIVES) if ablate else ():
            if name == NO_NEGATIVES:
                fitter = AlloyFitter(records, is_held_out, settings.model_copy(update={"crystals": 0}), seed)
            variant = settings.model_copy(update={"without": () if name == NO_NEGATIVES else (name,)})
            groups = _ABLATED_GROUPS.get(name, (DMAX,))
            predictor = PosteriorPredictor(model := build_unsaved_model(fitter.fit(groups, variant)))
            if DMAX in groups:
                _score_evidence(scores[name], model, alloys, fitter.dataset.reports)
                _score_sizes(scores[name], predictor, alloys, fitter.dataset.reports)
            if "magnetic" in groups:
                scores[name].add_targets(predictor, alloys, KERNEL_GROUPS["magnetic"])
            if RIBBON in groups:
                _score_ribbons(scores[name], predictor, alloys, fold_crystals)
    return scores


def evaluate_unseen_papers(records: Sequence[Record], settings: AlloySettings, seed: int) -> ScoresByPredictor:
    """Hold out each of five folds of the primary papers that report a Dmax, with every record of their alloys."""
    cases = list_paper_cases(group_by_alloy(records))
    papers = np.random.default_rng(seed).permutation(sorted({int(str(case.group)) for case in cases})).tolist()
    scores: ScoresByPredictor = defaultdict(HeldOutScores)
    for fold in tqdm(range(FOLD_COUNT), f"papers, seed {seed}", disable=None):
        fold_cases = [case for case in cases if case.group in papers[fold::FOLD_COUNT]]
        formulas = {case.alloy.formula for case in fold_cases}
        training_records = [record for record in records if remove_traces(record.composition).formula not in formulas]
        fitter = AlloyFitter(training_records, lambda system: False, settings, seed)
        for name, predictor in _list_predictors(fitter, build_unsaved_model(fitter.fit([DMAX])), seed):
            for test_set, target in ((DMAX, DMAX), (ROD_SIZE, ROD_SIZE), (PAPER_SIZES, DMAX)):
                scores[name].add(test_set, predictor, target, fold_cases)
    return scores


def evaluate_later_sources(records: Sequence[Record], settings: AlloySettings, seed: int) -> ScoresByPredictor:
    """Train on the records of the older data sets, and test on the alloys that the later ones add."""
    training_records = [record for record in records if _OLDER_SOURCES.intersection(record.sources)]
    known: dict[System, set[Composition]] = defaultdict(set)
    for record in training_records:
        known[record.system].add(record.composition)
    alloys = [
        alloy
        for alloy in group_by_alloy(record for record in records if _LATER_SOURCES.intersection(record.sources))
        if all(
            compute_distance_percent(alloy.composition, other) > _MIN_NEW_DISTANCE_PERCENT
            for other in known[alloy.composition.system]
        )
    ]
    scores: ScoresByPredictor = defaultdict(HeldOutScores)
    _score_all_targets(
        scores, training_records, lambda system: False, alloys, list_well_known_crystals(), settings, seed
    )
    return scores


def evaluate_large_rods(records: Sequence[Record], model: AlloyModel) -> dict[str, float]:
    """Return the fraction of the alloys on record only at 15 mm or more that `model` finds likely at 10 mm.

    The model has seen them, so this measures its agreement with its own data, not its generalization.
    """
    alloys = list(filter(_is_large_rod, group_by_alloy(records)))
    is_unfluxed = list(map(_is_unfluxed, alloys))
    batch = CompositionBatch.from_compositions([alloy.composition for alloy in alloys])
    prediction = AlloyPosterior(model).predict(batch)
    is_likely = prediction.get_glass_probability_at(LARGE_ROD_TEST_MM) >= LIKELY_PROBABILITY
    return {"large_rods": float(is_likely.mean()), "unfluxed_large_rods": float(is_likely[is_unfluxed].mean())}


def _list_predictors(fitter: AlloyFitter, model: AlloyModel, seed: int) -> list[tuple[str, AlloyPredictor]]:
    return [(MODEL, PosteriorPredictor(model)), (EXTRA_TREES, ExtraTreesPredictor(fitter.dataset.reports, seed))]


def _score_all_targets(
    scores: ScoresByPredictor,
    records: Sequence[Record],
    is_held_out: Callable[[System], bool],
    alloys: Sequence[AlloyReports],
    crystals: Sequence[Composition],
    settings: AlloySettings,
    seed: int,
) -> AlloyFitter:
    fitter = AlloyFitter(records, is_held_out, settings, seed)
    model = build_unsaved_model(fitter.fit())
    _score_evidence(scores[MODEL], model, alloys, fitter.dataset.reports)
    for name, predictor in _list_predictors(fitter, model, seed):
        _score_sizes(scores[name], predictor, alloys, fitter.dataset.reports)
        _score_ribbons(scores[name], predictor, alloys, crystals)
        scores[name].add_targets(predictor, alloys, (*SCORED_ROUTES[1:], *PREDICTED_QUANTITIES[1:]))
    return fitter


def _score_sizes(
    scores: HeldOutScores,
    predictor: AlloyPredictor,
    alloys: Sequence[AlloyReports],
    training_alloys: Sequence[AlloyReports],
) -> None:
    scores.add_targets(predictor, alloys, (DMAX, ROD_SIZE))
    scores.add(PAPER_SIZES, predictor, DMAX, list_paper_cases(alloys))
    large_rods = [alloy for alloy in training_alloys if _is_large_rod(alloy) and _is_unfluxed(alloy)]
    scores.add(LARGE_RODS, predictor, DMAX, [ScoredCase(alloy.composition, LARGE_ROD_MM) for alloy in large_rods])


def _score_evidence(
    scores: HeldOutScores, model: AlloyModel, alloys: Sequence[AlloyReports], training_alloys: Sequence[AlloyReports]
) -> None:
    """Score what the study offsets and the evidence grades are for, which held-out published sizes do not show."""
    known_cases = list_cases(training_alloys, DMAX)
    lab_records = [
        Record(case.alloy, "glass", "cast", measurements=(Measurement(DMAX, case.truth / 2),))
        for case in known_cases[:: len(known_cases) // _KNOWN_CASTING_COUNT + 1]
    ]
    halved_cases = [case._replace(truth=case.truth / 2) for case in list_cases(alloys, DMAX)]
    scores.add(HALF_SIZE_LAB, PosteriorPredictor(model, lab_records), DMAX, halved_cases)

    disputed_cases = []
    for alloy in training_alloys:
        sizes = [entry for entry in alloy.observations.get(DMAX, ()) if entry.lower == entry.upper]
        cited_mm = {entry.lower for entry in sizes if EVIDENCE_GRADES[entry.grade] in CITED_GRADES}
        if cited_mm and any(entry.lower not in cited_mm for entry in sizes):
            disputed_cases.append(ScoredCase(alloy.composition, median(cited_mm)))
    scores.add(DISPUTED_SIZES, PosteriorPredictor(model), DMAX, disputed_cases)


def _is_large_rod(alloy: AlloyReports) -> bool:
    sizes = [record.glassy_mm or 0 for record in alloy.records if record.glassy_mm or record.failed_mm]
    return min(sizes, default=0) >= LARGE_ROD_MM


def _is_unfluxed(alloy: AlloyReports) -> bool:
    return any(record.glassy_mm and get_flux_status(record) == "unfluxed" for record in alloy.records)


def _score_ribbons(
    scores: HeldOutScores, predictor: AlloyPredictor, alloys: Sequence[AlloyReports], crystals: Sequence[Composition]
) -> None:
    scores.add_targets(predictor, alloys, [RIBBON])
    scores.add(CRYSTALS, predictor, RIBBON, [ScoredCase(crystal, 0) for crystal in crystals])
    scores.add(GLASSES, predictor, RIBBON, [ScoredCase(a.composition, 1) for a in alloys if a.is_melt_glass])
