"""Element and pair features that do not depend on glass records: physical properties and crystalline compounds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats, Integers, Mask
from mgtools.chemistry.compositions import parse_stoichiometry
from mgtools.chemistry.element_similarity import (
    compute_pairwise_distances,
    compute_physical_features,
    compute_similarity,
)
from mgtools.chemistry.elements import ELEMENTS, SUPPORTED_ELEMENTS, get_mixing_enthalpy_kj_mol
from mgtools.chemistry.systems import System
from mgtools.predictors.recommender.feature_groups import round_to_half_precision
from mgtools.predictors.recommender.system_index import ELEMENT_INDEX, N_ELEMENTS

_ENTHALPY_SCALE_KJ_MOL = 20

CrystalSummaries = Mapping[System, tuple[int, int, float]]
"""By system: the number of compounds, the largest atom count in a cell, and the lowest formation energy in eV/atom."""


class Priors(NamedTuple):
    """The static features. The field names are array keys in checkpoints."""

    physics: Floats
    """[element, property], standardised."""
    enthalpy: Floats
    """[element, element]: asinh(mixing enthalpy / 20 kJ/mol)."""
    size_ratio: Floats
    """[element, element]: ln of the ratio of their radii."""
    electronegativity_gap: Floats
    binary_crystals: Floats
    """[element, element, (ln(1 + compounds), ln(1 + atoms in the largest cell), lowest formation energy)]"""
    ternary_crystals: Floats
    """[element, element]: ln(1 + the number of ternary compounds that contain the pair)."""
    physical_likeness: Floats
    """[measure, element, element]: similarity in [0, 1] of the properties, and of the mixing enthalpy profiles."""
    crystal_likeness: Floats
    """[1, element, element]: similarity of the elements' substitution profiles in crystals."""
    vector_likeness: Floats
    """[1, element, element]: similarity of the element embeddings, or [0, element, element] without embeddings."""

    @property
    def similarities(self) -> Floats:
        """[measure, element, element]: all similarity measures."""
        return np.concatenate([self.physical_likeness, self.crystal_likeness, self.vector_likeness])

    @property
    def mean_similarity(self) -> Floats:
        """[element, element]: the mean of the similarity measures, excluding those that an ablation set to zero."""
        measures = self.similarities
        return np.asarray(measures.sum(axis=0) / max(int(measures.any(axis=(1, 2)).sum()), 1), np.float32)


def build_priors(
    crystals: CrystalSummaries, structures: Iterable[tuple[str, int]], vectors: Floats | None = None
) -> Priors:
    """Compute the static features from the `crystals` and their (formula, space group) `structures`.

    `vectors`, centered unit embeddings [element, dimension], add a similarity.
    """
    physics, physical_distance = compute_physical_features()
    elements = [ELEMENTS[symbol] for symbol in SUPPORTED_ELEMENTS]
    radius = np.array([element.radius_pm for element in elements], float)
    electronegativity = np.array([element.electronegativity for element in elements], float)

    enthalpy = np.array(
        [[get_mixing_enthalpy_kj_mol(a, b) for b in SUPPORTED_ELEMENTS] for a in SUPPORTED_ELEMENTS], float
    )
    substitutes = _find_substitutes(np.isfinite(enthalpy).sum(axis=1) > 1, physical_distance)
    enthalpy = np.arcsinh(np.nan_to_num(enthalpy[np.ix_(substitutes, substitutes)]) / _ENTHALPY_SCALE_KJ_MOL)

    binary_crystals, ternary_crystals = _compute_crystal_features(crystals)
    substitutes = _find_substitutes(ternary_crystals.sum(axis=1) > 0, physical_distance)
    substitution_profiles = _compute_substitution_profiles(structures)
    embedding_similarities = [] if vectors is None else [compute_similarity(compute_pairwise_distances(vectors))]

    priors = {
        "physics": physics,
        "enthalpy": enthalpy,
        "size_ratio": np.log(radius[:, None] / radius),
        "electronegativity_gap": electronegativity[:, None] - electronegativity,
        "binary_crystals": binary_crystals[np.ix_(substitutes, substitutes)],
        "ternary_crystals": ternary_crystals[np.ix_(substitutes, substitutes)],
        "physical_likeness": np.array(
            [compute_similarity(physical_distance), compute_similarity(compute_pairwise_distances(enthalpy))]
        ),
        "crystal_likeness": compute_similarity(compute_pairwise_distances(substitution_profiles))[None],
        "vector_likeness": np.reshape(embedding_similarities, (-1, N_ELEMENTS, N_ELEMENTS)),
    }
    return Priors(**{name: round_to_half_precision(values) for name, values in priors.items()})


def _find_substitutes(is_covered: Mask, physical_distance: Floats) -> Integers:
    """Return, for each element, the index of the nearest element with `is_covered`: itself, if it is covered."""
    return np.asarray(np.where(is_covered, physical_distance, np.inf).argmin(axis=1))


def _compute_crystal_features(crystals: CrystalSummaries) -> tuple[Floats, Floats]:
    """Return `Priors.binary_crystals` and `Priors.ternary_crystals`, before substitution of missing elements."""
    binary, ternary = np.zeros((N_ELEMENTS, N_ELEMENTS, 3)), np.zeros((N_ELEMENTS, N_ELEMENTS))
    for symbols, (compound_count, atom_count, energy) in crystals.items():
        if not ELEMENT_INDEX.keys() >= set(symbols):
            continue

        for first, second in permutations(map(ELEMENT_INDEX.__getitem__, symbols), 2):
            if len(symbols) == 2:
                binary[first, second] = np.log1p(compound_count), np.log1p(atom_count), energy
            else:
                ternary[first, second] += compound_count
    return binary, np.log1p(ternary)


def _compute_substitution_profiles(structures: Iterable[tuple[str, int]]) -> Floats:
    """Return [element, element] counts of how often two elements occupy the same crystal site, with unit-norm rows."""
    elements_by_site: dict[object, set[int]] = defaultdict(set)
    for formula, space_group in structures:
        amounts = parse_stoichiometry(formula)
        for symbol in amounts.keys() & ELEMENT_INDEX.keys():
            other_amounts = frozenset(item for item in amounts.items() if item[0] != symbol)
            elements_by_site[space_group, amounts[symbol], other_amounts].add(ELEMENT_INDEX[symbol])

    substitution_counts = np.eye(N_ELEMENTS)
    element_pairs = [pair for elements in elements_by_site.values() for pair in product(elements, repeat=2)]
    np.add.at(substitution_counts, tuple(np.array(element_pairs, np.intp).reshape(-1, 2).T), 1)
    return np.asarray(substitution_counts / np.linalg.norm(substitution_counts, axis=1, keepdims=True))
