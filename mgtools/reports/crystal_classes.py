"""Classes of alloy that crystallize from the melt. They support a low probability where no similar alloy is on record.

The network is trained on synthetic negatives of these classes. Of the catalog's 1,900 bulk glasses, four are in one.
"""

from typing import NamedTuple

from mgtools.chemistry.compositions import Composition
from mgtools.predictors.alloy import applicability
from mgtools.reports.competing_phases import find_competing_crystals
from mgtools.reports.empirical_rules import compute_mixing_enthalpy_kj_mol, compute_size_mismatch_percent

_MAX_COMPOUND_DISTANCE_PERCENT = 0.5


class CrystalClass(NamedTuple):
    reason: str
    """Why the alloy is in the class, as the start of a sentence."""
    excludes_ribbon: bool = True
    """False if only a rod is unlikely."""


def find_crystal_class(alloy: Composition) -> CrystalClass | None:
    """Return the class of the trace-free `alloy`, or None if it is in none."""
    if max(alloy.percents) >= 100 * applicability.MIN_SOLVENT_FRACTION:
        return CrystalClass("It is a nearly pure element")
    if (enthalpy := compute_mixing_enthalpy_kj_mol(alloy)) is not None:
        has_similar_sizes = compute_size_mismatch_percent(alloy) < 100 * applicability.MAX_SOLUTION_SIZE_MISMATCH
        if has_similar_sizes and enthalpy > applicability.MIN_SOLUTION_ENTHALPY_KJ_MOL:
            return CrystalClass("Its atoms are of similar size and attract one another weakly or not at all")
        if enthalpy > applicability.MIN_DEMIXING_ENTHALPY_KJ_MOL:
            return CrystalClass("Its tabulated mixing enthalpy is positive")
    [phase] = find_competing_crystals(alloy, count=1)
    if phase.away_at_percent <= _MAX_COMPOUND_DISTANCE_PERCENT:
        # Many compounds, such as NiZr2, can be melt-spun to a glass.
        return CrystalClass(f"It has the composition of the compound {phase.formula}", excludes_ribbon=False)
    return None
