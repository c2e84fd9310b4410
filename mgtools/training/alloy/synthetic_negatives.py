"""Alloys that nobody quenches because they are known to crystallize. The literature on glasses omits them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from mgtools.catalog.snapshot import get_catalog
from mgtools.catalog.training_queries import select_compound_formulas
from mgtools.chemistry.compositions import Composition, parse_stoichiometry
from mgtools.chemistry.descriptors import compute_liquid_enthalpy_kj_mol, compute_size_mismatch
from mgtools.chemistry.elements import ELEMENTS, SUPPORTED_ELEMENTS
from mgtools.chemistry.systems import System
from mgtools.predictors.alloy.applicability import (
    MAX_SOLUTION_SIZE_MISMATCH,
    MIN_DEMIXING_ENTHALPY_KJ_MOL,
    MIN_SOLUTION_ENTHALPY_KJ_MOL,
    MIN_SOLVENT_FRACTION,
)
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.training.alloy.element_tables import build_element_tables
from mgtools.training.alloy.labels import WEAK_WEIGHT, Label

MIN_GLASS_DISTANCE_PERCENT = 8
"""A compound nearer than this to a known glass may be one too, as CuZr is."""

_MAX_HULL_ENERGY_EV_ATOM = 0.005
_CHUNK_SIZE = 1000


def sample_negatives(
    glasses: Sequence[Composition], is_held_out: Callable[[System], bool], count: int, rng: np.random.Generator
) -> Iterator[tuple[Composition, dict[str, Label]]]:
    """Yield up to `count` stable compounds, up to `count` solutions, and the pure elements, with their labels."""
    if not count:
        return
    compounds = _list_stable_compounds()
    # Binaries are few and often queried, so they come first.
    order = np.argsort(rng.random(len(compounds)) + [len(compound.system) > 2 for compound in compounds])
    compound_labels = {"glass_former": Label(0, WEAK_WEIGHT)}
    solution_labels = compound_labels | dict.fromkeys(("deposited", "milled"), Label(0, WEAK_WEIGHT / 6))
    glass_fractions = CompositionBatch.from_compositions(glasses).dense_fractions
    glass_norms = (glass_fractions**2).sum(axis=1)

    for candidates, labels in (
        ([compounds[index] for index in order[:count]], compound_labels),
        (_sample_solutions(count, rng), solution_labels),
    ):
        candidates = [candidate for candidate in candidates if not is_held_out(candidate.system)]
        for start in range(0, len(candidates), _CHUNK_SIZE):
            chunk = candidates[start : start + _CHUNK_SIZE]
            fractions = CompositionBatch.from_compositions(chunk).dense_fractions
            squared = (glass_norms - 2 * fractions @ glass_fractions.T).min(axis=1) + (fractions**2).sum(axis=1)
            # Replacing a fraction d of the atoms by another element is a Euclidean distance of d √2.
            is_distant = squared >= 2 * (MIN_GLASS_DISTANCE_PERCENT / 100) ** 2
            yield from ((chunk[index], labels) for index in np.flatnonzero(is_distant))

    element_labels = dict.fromkeys(solution_labels, Label(0))
    for symbol in SUPPORTED_ELEMENTS:
        if not is_held_out((symbol,)):
            yield Composition((symbol,), (100.0,)), element_labels


@cache
def _list_stable_compounds() -> list[Composition]:
    formulas = select_compound_formulas(get_catalog(), _MAX_HULL_ENERGY_EV_ATOM)
    return [Composition.from_amounts(parse_stoichiometry(formula)) for formula in formulas]


def _sample_solutions(count: int, rng: np.random.Generator) -> list[Composition]:
    """Return random dilute alloys, solid solutions of similar atoms, and alloys whose melts demix."""
    draw_count = 12 * count
    stable_indices = [index for index, symbol in enumerate(SUPPORTED_ELEMENTS) if not ELEMENTS[symbol].radioactive]
    elements = rng.choice(stable_indices, (draw_count, 6))
    element_counts = rng.choice([2, 2, 2, 3, 3, 4, 5, 6], (draw_count, 1))
    amounts = rng.exponential(size=elements.shape) * (np.arange(6) < element_counts)
    is_dilute = np.arange(draw_count) < count // 4
    solvent_fractions = rng.uniform(MIN_SOLVENT_FRACTION, 1, is_dilute.sum())
    amounts[is_dilute, 0] = amounts[is_dilute, 1:].sum(axis=1) * solvent_fractions / (1 - solvent_fractions)
    batch = CompositionBatch.from_amounts(elements, amounts)

    tables = build_element_tables()
    pair_enthalpies = tables["enthalpy_kj_mol"][batch.elements[:, :, None], batch.elements[:, None]]
    enthalpy = compute_liquid_enthalpy_kj_mol(batch.fractions, pair_enthalpies)
    mismatch = compute_size_mismatch(batch.fractions, tables["radius_pm"][batch.elements])
    is_solution = ~is_dilute & (mismatch < MAX_SOLUTION_SIZE_MISMATCH) & (enthalpy > MIN_SOLUTION_ENTHALPY_KJ_MOL)
    is_demixing = ~is_dilute & ~is_solution & (enthalpy > MIN_DEMIXING_ENTHALPY_KJ_MOL)

    quotas = ((is_dilute, count // 4), (is_solution, count // 2), (is_demixing, count // 4))
    selected = batch.select(np.concatenate([np.flatnonzero(mask)[:quota] for mask, quota in quotas]))
    return [selected.get_composition(row) for row in range(len(selected))]
