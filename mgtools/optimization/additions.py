"""For a bulk ranking: the composition with the largest predicted Dmax in each of many systems that extend one base."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.systems import System, make_system
from mgtools.optimization.bounds import AmountBound
from mgtools.optimization.design_space import DesignSpace
from mgtools.optimization.sampling import project_to_space, sample_compositions
from mgtools.optimization.scores import CompositionScores, select_diverse
from mgtools.optimization.search import MIN_SEPARATION_PERCENT, Evaluator, find_first_row_per_system, run_local_search
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.predictors.alloy.posterior import AlloyPosterior

MIN_ADDED_PERCENT = 5
"""Of each added element. With less, the alloy would be the base with a trace."""
MAX_ADDED_PERCENT = 40
"""Of the added elements together. With more, the alloy would have another base."""
RECOMMENDER_WEIGHT = 0.35
"""Weight of the recommender's score against ln(Dmax)."""

_BASE_FLOOR_PERCENT = 22
"""Split equally, this is the minimum of each base element, so that an addition cannot reduce one to a trace."""
_BASE_SAMPLE_COUNT = 80
_START_COUNT = 3
"""Distinct optima of the base to start from, since an addition may favor any of them."""
_INITIAL_ADDED_PERCENTS = {1: [[6], [15], [30]], 2: [[10, 10], [8, 24], [24, 8]]}
"""By the number of added elements: starting amounts that span the allowed range."""
_MOVES_PERCENT = (8, 4, 2)
"""Coarser than a search of one system, since about fifty systems share the time of one answer."""


class SystemOptimum(NamedTuple):
    """The alloy of one system with the largest predicted Dmax."""

    composition: Composition
    log_dmax: float
    """The posterior mean of ln(Dmax / mm)."""


def compute_ranking_score(optimum: SystemOptimum, recommender_score: float) -> float:
    """Return ln(Dmax) + w · score. The score offsets the optimism of a maximum in a system with few data."""
    return optimum.log_dmax + RECOMMENDER_WEIGHT * recommender_score


def optimize_additions(
    posterior: AlloyPosterior, base: System, additions: Sequence[System], seeds: Sequence[Composition] = ()
) -> tuple[SystemOptimum, list[SystemOptimum]]:
    """Return the optimum of `base` alone, and of `base` with each of `additions`, which have equal lengths.

    `seeds` are further starting alloys in those systems. A peak around measured alloys is only a few at.% wide.
    """
    min_base_percent = _BASE_FLOOR_PERCENT // len(base)
    base_bounds = tuple(AmountBound((symbol,), min_base_percent) for symbol in base)
    base_space = DesignSpace(base, base_bounds, max_element_count=len(base))
    samples = np.array([[100.0]])
    if len(base) > 1:
        samples = sample_compositions(base_space, _BASE_SAMPLE_COUNT, 1, np.random.default_rng(0))
    # The base gets a finer search, so that no addition wins only by improving its ratio.
    base_result = run_local_search(base_space, _make_evaluator(posterior, base_space), samples, (*_MOVES_PERCENT, 1))
    base_optimum = SystemOptimum(base_space.to_composition(base_result.percents[0]), float(base_result.values[0]))
    if not additions:
        return base_optimum, []

    # All systems share their bounds and their starting amounts, so one system's projection serves for all.
    bounds = (*base_bounds, AmountBound(base, 100 - MAX_ADDED_PERCENT))
    element_count = len(base) + len(additions[0])
    starts = [
        [*(start * (100 - sum(added_percents)) / 100), *added_percents]
        for start in base_result.percents[select_diverse(base_result.percents, _START_COUNT, MIN_SEPARATION_PERCENT)]
        for added_percents in _INITIAL_ADDED_PERCENTS[len(additions[0])]
    ]
    template = DesignSpace(base + additions[0], bounds, max_element_count=element_count, min_percent=MIN_ADDED_PERCENT)
    template_starts = project_to_space(template, np.array(starts), 1)

    symbols = base + make_system(symbol for added in additions for symbol in added)
    space = DesignSpace(symbols, bounds, False, max_element_count=element_count, min_percent=MIN_ADDED_PERCENT)
    initial = np.zeros((len(additions), len(template_starts), len(symbols)))
    for rows, added in zip(initial, additions, strict=True):
        rows[:, [symbols.index(symbol) for symbol in base + added]] = template_starts
    seed_percents = project_to_space(space, space.to_percents(seeds), 1)
    result = run_local_search(
        space,
        _make_evaluator(posterior, space),
        np.concatenate([initial.reshape(-1, len(symbols)), seed_percents]),
        _MOVES_PERCENT,
        neighbors_per_system=element_count + 1,
    )
    optima = [
        SystemOptimum(space.to_composition(result.percents[row]), float(result.values[row]))
        for row in find_first_row_per_system(result.percents)
    ]
    optimum_by_system = {optimum.composition.system: optimum for optimum in optima}
    return base_optimum, [optimum_by_system[make_system(base + added)] for added in additions]


def _make_evaluator(posterior: AlloyPosterior, space: DesignSpace) -> Evaluator:
    def evaluate(percents: Floats) -> CompositionScores:
        return CompositionScores(posterior.predict(space.to_batch(percents)).get_distribution(DMAX).log_mean)

    return evaluate
