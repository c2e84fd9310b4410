"""Features of a composition. Each is continuous in the amounts and independent of the order of the elements."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats, Integers
from mgtools.chemistry.descriptors import compute_liquid_enthalpy_kj_mol, compute_mixing_entropy_over_r
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.checkpoints import Arrays

HULL_STEP_COUNT = 25
"""The binary convex hulls are tabulated at this many steps of composition."""
INOUE_CLASS_COUNT = 3
"""The leading tables of `pair_classes`: unlike size, attraction, and both."""
MAX_DESCRIPTOR_Z_SCORE = 4
BASELINE_NAMES = ("density", "melting_point", "cohesive_energy_density", "polarization")

_FUSION_ENTROPY_OVER_R = 1.14
"""Richard's rule."""
_GAS_CONSTANT_KJ_MOL_K = 8.314e-3
_SIZE_BIN_CENTERS = np.linspace(-0.35, 0.35, 8, dtype=np.float32)
_SIZE_BIN_WIDTH = 0.07
_MAX_SIZE_DEVIATION, _MAX_DEMIXING_KJ_MOL = 0.35, 20.0
"""Soft limits, so that a trace of a very large or immiscible atom cannot dominate a descriptor."""
_HALF_PRESENCE_FRACTION = 0.15
_MAJOR_ROOT_FLOOR, _MINOR_ROOT_FLOOR = 0.15, 0.03
"""A lower floor of a square root resolves smaller fractions."""
_AMOUNT_KNOTS = np.array([0, 1.5, 5, 11, 20, 33, 50, 70, 100]) / 100
_SP_MOMENT_BOHR = 0.6
"""Twice the number of majority-spin sp electrons per atom, in the generalized Slater-Pauling rule."""
_POLARIZATION_T_CM3_MOL = 7.018
"""μ₀ μ_B N_A: the polarization of one Bohr magneton per atom at a molar volume of 1 cm³."""


class AlloyFeatures(NamedTuple):
    """The inputs of the networks and the kernels, with one row per alloy."""

    elements: Integers
    fractions: Floats
    adjacency: Floats
    """[alloys, 2, slots, slots]: pair enthalpy and log size ratio, times the fraction of the source element."""
    descriptors: Floats
    """Standardized physical terms and statistics of elemental properties."""
    element_amounts: Floats
    """Σᵢ tent_k(cᵢ) vᵢ for each tent function k of the amount, where vᵢ are principal components of the element."""
    root_fractions: Floats
    """[alloys, all elements]. Their Euclidean distance is a Hellinger distance, which resolves small additions."""
    baselines: Floats
    """[alloys, BASELINE_NAMES]: logarithms of estimates from rules of mixtures."""


@dataclass(frozen=True)
class Featurizer:
    """Computes features from the element tables that are stored in a checkpoint."""

    tables: Arrays

    def featurize(self, batch: CompositionBatch) -> AlloyFeatures:
        """Return the inputs of the networks and the kernels for `batch`."""
        tables, elements, fractions = self.tables, batch.elements, batch.fractions
        descriptors = (self.compute_descriptors(batch) - tables["descriptor_mean"]) / tables["descriptor_scale"]
        edges = tables["edges"][:, elements[:, :, None], elements[:, None]]
        knot_positions = np.interp(fractions, _AMOUNT_KNOTS, np.arange(len(_AMOUNT_KNOTS))).astype(np.float32)
        knots = np.arange(1, len(_AMOUNT_KNOTS), dtype=np.float32)
        tents = np.maximum(1 - np.abs(knot_positions[:, None] - knots[:, None]), 0)
        element_amounts = tents @ tables["principal_components"][elements]
        return AlloyFeatures(
            elements,
            fractions,
            np.multiply(edges.swapaxes(0, 1), fractions[:, None, None, :], order="C"),
            descriptors.clip(-MAX_DESCRIPTOR_Z_SCORE, MAX_DESCRIPTOR_Z_SCORE),
            element_amounts.reshape(len(batch), len(knots) * element_amounts.shape[2]),
            _compute_root(batch.dense_fractions, _MINOR_ROOT_FLOOR),
            self._compute_baselines(batch),
        )

    def compute_descriptors(self, batch: CompositionBatch) -> Floats:
        """Return the unscaled descriptors, [alloys, descriptors]."""
        fractions, properties = batch.fractions, self.tables["properties"]
        mean = batch.dense_fractions @ properties
        # Continuous substitutes for the indicator of the major element and for the set of elements present.
        dominance = fractions**3 / (fractions**3).sum(axis=1, keepdims=True)
        presence = fractions / (fractions + _HALF_PRESENCE_FRACTION)
        columns = [
            *self._compute_size_terms(batch, dominance),
            *self._compute_bonding_terms(batch, dominance, presence),
            *self._compute_pair_terms(batch),
            compute_mixing_entropy_over_r(fractions),
            presence.sum(axis=1),
            (fractions * dominance).sum(axis=1),
            batch.dense_fractions @ self.tables["families"],
            _compute_root(batch.dense_fractions, _MAJOR_ROOT_FLOOR) @ self.tables["families"],
            mean,
            _compute_soft_sqrt(batch.dense_fractions @ properties**2 - mean**2, 0.3),
            batch.scatter_to_dense(dominance) @ properties - mean,
            batch.scatter_to_dense(presence / presence.sum(axis=1, keepdims=True)) @ properties - mean,
        ]
        return np.column_stack(columns).astype(np.float32)

    def _compute_baselines(self, batch: CompositionBatch) -> Floats:
        """The polarization follows the generalized Slater-Pauling rule: moment = mean magnetic valence + 0.6 μ_B."""
        mass, volume, melting_k, magnetic_valence = (batch.dense_fractions @ self.tables["mixture_properties"]).T
        moment_bohr = np.logaddexp(0, 5 * (magnetic_valence + _SP_MOMENT_BOHR).clip(-1)) / 5
        polarization_t = _POLARIZATION_T_CM3_MOL * moment_bohr / volume
        return np.asarray(np.log(np.column_stack([mass / volume, melting_k, melting_k / volume, polarization_t])))

    def _compute_size_terms(self, batch: CompositionBatch, dominance: Floats) -> list[Floats]:
        fractions, radii = batch.fractions, self.tables["radius_pm"][batch.elements]
        deviations = radii / (fractions * radii).sum(axis=1, keepdims=True) - 1
        mismatch = _compute_soft_sqrt((fractions * deviations**2).sum(axis=1), 0.04)
        volume_strains = (radii / (dominance * radii).sum(axis=1, keepdims=True)) ** 3 - 1
        size_bins = np.exp(-(((deviations[:, :, None] - _SIZE_BIN_CENTERS) / _SIZE_BIN_WIDTH) ** 2))
        return [
            mismatch,
            (fractions * _saturate(deviations, _MAX_SIZE_DEVIATION) ** 3).sum(axis=1) / mismatch**2,
            (fractions * np.abs(volume_strains)).sum(axis=1),  # Egami and Waseda's criterion
            (fractions * np.maximum(volume_strains, 0)).sum(axis=1),
            (dominance * deviations).sum(axis=1),
            (fractions[:, None] @ size_bins)[:, 0],
        ]

    def _compute_bonding_terms(self, batch: CompositionBatch, dominance: Floats, presence: Floats) -> list[Floats]:
        elements, fractions = batch.elements, batch.fractions
        pair_matrix = self.tables["enthalpy_kj_mol"][elements[:, :, None], elements[:, None]]
        enthalpy = compute_liquid_enthalpy_kj_mol(fractions, pair_matrix)
        partial_enthalpies = 4 * (pair_matrix @ fractions[:, :, None])[:, :, 0] - enthalpy[:, None]

        # Temperature at which each pure element starts to freeze out of a regular solution.
        melting_k = self.tables["mixture_properties"][elements, 2]
        mean_melting_k = (fractions * melting_k).sum(axis=1)
        entropies = _FUSION_ENTROPY_OVER_R - np.log(np.maximum(fractions, 1e-12))
        freezing_k = (melting_k * _FUSION_ENTROPY_OVER_R + partial_enthalpies / _GAS_CONSTANT_KJ_MOL_K) / entropies
        liquidus_k = (freezing_k * presence).max(axis=1, initial=0)

        first, second = np.nonzero(~np.tri(elements.shape[1], dtype=bool))
        products, pair_enthalpies = fractions[:, first] * fractions[:, second], pair_matrix[:, first, second]
        pair_weights = products / (products.sum(axis=1, keepdims=True) + 0.08)
        pair_mean = (pair_weights * pair_enthalpies).sum(axis=1)

        # Kohler's extrapolation of the binary convex hulls of computed compounds.
        pair_fractions = fractions[:, first] + fractions[:, second]
        position = HULL_STEP_COUNT * fractions[:, first] / (pair_fractions + 1e-6)
        step = np.minimum(position.astype(np.intp), HULL_STEP_COUNT - 1)
        curves, remainder = self.tables["binary_curves"], (position - step).astype(np.float32)[..., None]
        left, right = (curves[elements[:, first], elements[:, second], step + side] for side in (0, 1))
        interpolated = left * (1 - remainder) + right * remainder
        hull_energy = -(interpolated[..., 0] * pair_fractions**2).sum(axis=1)

        return [
            enthalpy,
            enthalpy / mean_melting_k,
            pair_mean,
            _compute_soft_sqrt((pair_weights * (pair_enthalpies - pair_mean[:, None]) ** 2).sum(axis=1), 6),
            4 * (products * _saturate(np.maximum(pair_enthalpies, 0), _MAX_DEMIXING_KJ_MOL)).sum(axis=1),
            (dominance * partial_enthalpies).sum(axis=1),
            liquidus_k,
            liquidus_k / mean_melting_k,
            hull_energy,
            hull_energy / mean_melting_k,
            (pair_weights * interpolated[..., 1]).sum(axis=1),
        ]

    def _compute_pair_terms(self, batch: CompositionBatch) -> list[Floats]:
        """Return the fraction of the pairs of atoms in each class, and of the triples that obey Inoue's rules.

        The last term weighs each pair by √(cᵢ cⱼ), so that it also resolves minor additions.
        """
        fractions = batch.fractions
        classes = self.tables["pair_classes"][:, batch.elements[:, :, None], batch.elements[:, None]]
        products, paths = fractions[:, :, None] * fractions[:, None], classes[:INOUE_CLASS_COUNT] * fractions[:, None]
        return [
            np.einsum("kaij,aij->ak", classes, products),
            np.einsum("kaij,kaji->ak", paths @ paths, paths),
            np.einsum("kaij,aij->ak", classes, _compute_root(products, _MINOR_ROOT_FLOOR)),
        ]


def _saturate(values: Floats, limit: float) -> Floats:
    return np.asarray(limit * np.tanh(values / limit))


def _compute_root(values: Floats, floor: float) -> Floats:
    """Return a square root that is zero at zero, with a finite slope."""
    return _compute_soft_sqrt(values, floor) - floor


def _compute_soft_sqrt(variance: Floats, floor: float) -> Floats:
    """Return √(variance + floor²), whose slope is finite at zero variance."""
    return np.asarray(np.sqrt(np.maximum(variance, 0) + floor**2))
