"""Conversion of a record to observations of the model's outputs. Training and serving both use it."""

import hashlib
import math
from collections.abc import Iterator
from typing import NamedTuple

from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.traces import remove_traces
from mgtools.predictors.alloy.applicability import has_excess_impurities
from mgtools.predictors.alloy.outputs import (
    DMAX,
    LIQUIDUS_GAP,
    MAX_RIBBON_THICKNESS_MM,
    MEASURED_PROPERTIES,
    RIBBON,
    ROUTE_OUTPUTS,
    SUPERCOOLED_RANGE,
)
from mgtools.records.evidence import EVIDENCE_GRADES, get_evidence_grade, get_flux_status, is_usually_fluxed
from mgtools.records.properties import PROPERTIES
from mgtools.records.record import Measurement, Record, is_annealed
from mgtools.records.sample_state import is_glassy_sample
from mgtools.records.vocabulary import BULK_THRESHOLD_MM, FAILURE_OUTCOMES, MELT_ROUTES

LAB_STUDY, UNKNOWN_STUDY = -1, 0
"""Other study ids are those of citations."""

_MELT_PROPERTIES = ("tl_k", "critical_cooling_rate_k_s")
"""These do not depend on the structure of the solid."""
_DEFAULT_AMORPHOUS_FRACTION = 0.5
"""Of a partly glassy sample whose fraction is not given."""
_MIN_ROD_MM = 0.3
"""A failed ribbon is a failed rod of this size. Thinner sizes are the ribbon output's."""
_BEST_CASE_RATIO = 0.5
"""A best-case Dmax is an upper estimate: the Dmax lies between this fraction of it and its value."""
_MAX_FLUX_GAIN = 8.0
"""An assumption for the usually fluxed family. Its alloys that are on record both ways differ by a factor of 2 to 4."""
_MIN_GAP_K = 5.0
"""Smaller gaps between two onsets are within the error of reading them."""


class Observation(NamedTuple):
    """The statement lower ≤ output ≤ upper about one sample, in the output's unit.

    Equal bounds are an exact value, and 0 and inf are open ends. The value of a route is its outcome score.
    """

    output: str
    lower: float
    upper: float
    composition: Composition
    study: int
    grade: int
    """Index in `EVIDENCE_GRADES`."""
    record_id: int
    is_implied: bool = False
    """Whether it is inferred from a sample of another size, or from a casting with no stated size."""

    @property
    def latent_bounds(self) -> tuple[float, float]:
        """The bounds on the scale of the Gaussian process."""
        if self.output in ROUTE_OUTPUTS:
            return self.lower, self.upper
        return math.log(self.lower) if self.lower else -math.inf, math.log(self.upper)

    @property
    def offset_study(self) -> int:
        """The study whose offset it informs. A failed ribbon says nothing about how well a lab casts rods."""
        return UNKNOWN_STUDY if self.is_implied else self.study

    @property
    def fingerprint(self) -> int:
        """Equal for two reports of one value for one alloy."""
        return hash_text(f"{self.composition.formula} {self.output} {self.lower:.4g} {self.upper:.4g}")


class _Bounds(NamedTuple):
    output: str
    lower: float
    upper: float
    is_implied: bool = False


def hash_text(text: str) -> int:
    """Return a 64-bit hash that is equal in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def extract_observations(record: Record) -> list[Observation]:
    """Return what `record` states about each output. A doubtful record states nothing."""
    if record.doubt:
        return []
    composition, is_lab_record = remove_traces(record.composition), record.origin == "user" and not record.literature
    observations = []
    for output, lower, upper, is_implied in (*_iter_formation_bounds(record), *_iter_property_bounds(record)):
        source = _get_source_property(record, output)
        grade = get_evidence_grade(record, source)
        # A compilation or a data set mixes many labs, so it is no study.
        study = record.get_citation(source or "").id if grade == "primary" else UNKNOWN_STUDY
        provenance = (LAB_STUDY if is_lab_record else study, EVIDENCE_GRADES.index(grade), record.id)
        observations.append(Observation(output, lower, upper, composition, *provenance, is_implied))
    return observations


def _get_source_property(record: Record, output: str) -> str | None:
    """Return the property whose citation supports `output`, or None for the record's own citation."""
    if output in ROUTE_OUTPUTS:
        return None
    if output not in PROPERTIES:
        return "tx_k" if output == LIQUIDUS_GAP else "tg_k"
    return output


def _iter_formation_bounds(record: Record) -> Iterator[_Bounds]:
    if record.outcome == "glass":
        if record.route in MELT_ROUTES:
            yield from _iter_glass_bounds(record)
        else:
            yield _Bounds(record.route, 1, 1)
    # Oxygen nucleates crystals, so a contaminated failure is no evidence against the clean alloy.
    elif record.outcome in FAILURE_OUTCOMES and not has_excess_impurities(record.composition, record.oxygen_ppm):
        yield from _iter_failure_bounds(record)


def _iter_glass_bounds(record: Record) -> Iterator[_Bounds]:
    dmax = record.get_measurement(DMAX)
    size_mm = record.glassy_mm or (dmax.value if dmax else 0)
    is_casting = size_mm > MAX_RIBBON_THICKNESS_MM or (record.route == "cast" and not size_mm)
    yield _Bounds(RIBBON, 1, 1, is_implied=is_casting)

    is_clean = not has_excess_impurities(record.composition, record.oxygen_ppm)
    if dmax and dmax.bound == "at most" and is_clean:
        yield _Bounds(DMAX, 0, max(dmax.value, _MIN_ROD_MM))
    # A flux can multiply the size, and predictions are for unfluxed rods.
    if get_flux_status(record) != "unfluxed":
        if is_usually_fluxed(record) and size_mm >= BULK_THRESHOLD_MM:
            yield _Bounds(DMAX, size_mm / _MAX_FLUX_GAIN, size_mm if dmax and dmax.bound == "exact" else math.inf)
        return
    if dmax and record.has_best_case_dmax:
        yield _Bounds(DMAX, _BEST_CASE_RATIO * dmax.value, dmax.value)
    elif dmax and dmax.bound == "exact" and dmax.value <= MAX_RIBBON_THICKNESS_MM:
        yield _Bounds(DMAX, 0, _MIN_ROD_MM)
        return
    elif dmax and dmax.bound == "exact" and is_clean:
        yield _Bounds(DMAX, dmax.value, dmax.value)
        return
    if record.glassy_mm and is_casting:
        yield _Bounds(DMAX, record.glassy_mm, math.inf)
    elif is_casting and not dmax:
        yield _Bounds(DMAX, BULK_THRESHOLD_MM, math.inf, is_implied=True)


def _iter_failure_bounds(record: Record) -> Iterator[_Bounds]:
    """Both bounds rise with the amorphous fraction, so a partly glassy rod leaves a larger Dmax than a crystal."""
    fraction = record.amorphous_fraction
    if fraction is None:
        fraction = _DEFAULT_AMORPHOUS_FRACTION if record.outcome == "partial" else 0
    score = 0.8 * fraction - 1
    size_mm = record.failed_mm or (BULK_THRESHOLD_MM if record.route == "cast" else 0)
    if record.route not in MELT_ROUTES:
        yield _Bounds(record.route, score, score)
    elif size_mm > MAX_RIBBON_THICKNESS_MM:
        yield _Bounds(DMAX, 0.9 * fraction * size_mm, (0.8 + 0.2 * fraction) * size_mm, not record.failed_mm)
    # A published crystal with neither a route nor a size may have been an ingot.
    elif record.route == RIBBON or size_mm or record.origin == "user":
        yield _Bounds(RIBBON, score, score)
        yield _Bounds(DMAX, 0, _MIN_ROD_MM, is_implied=True)


def _iter_property_bounds(record: Record) -> Iterator[_Bounds]:
    for measurement in record.measurements:
        if measurement.property in MEASURED_PROPERTIES and _is_modelled_state(record, measurement):
            lower = 0 if measurement.bound == "at most" else measurement.value
            yield _Bounds(
                measurement.property, lower, math.inf if measurement.bound == "at least" else measurement.value
            )

    tg_k, tx_k, tl_k = map(record.get_exact_value, ("tg_k", "tx_k", "tl_k"))
    derived_values = {
        SUPERCOOLED_RANGE: tg_k and tx_k and max(tx_k - tg_k, _MIN_GAP_K),
        LIQUIDUS_GAP: tx_k and tl_k and max(tl_k - tx_k, _MIN_GAP_K),
        "reduced_tg": tg_k and tl_k and tg_k / tl_k,
        "gamma": tg_k and tx_k and tl_k and tx_k / (tg_k + tl_k),
    }
    yield from (_Bounds(name, value, value) for name, value in derived_values.items() if value)


def _is_modelled_state(record: Record, measurement: Measurement) -> bool:
    """Return whether `measurement` is of the state that the model predicts: the glass, or for coercivity an anneal."""
    name = measurement.property
    if name in ("saturation_t", "curie_k"):
        return is_glassy_sample(record, measurement)
    if name in _MELT_PROPERTIES or PROPERTIES[name].implies_glass:
        return True
    if name == "coercivity_a_m":
        is_modelled = not (measurement.conditions or "").lower().startswith(("as ", "as-"))
    else:
        is_modelled = not is_annealed(measurement)
    return is_modelled and record.outcome not in FAILURE_OUTCOMES
