"""Audit rules for mutually inconsistent values, within one record or among the records of one alloy."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from mgtools.catalog_build.audit.findings import AuditFinding
from mgtools.catalog_build.merge import AlloyKey, has_paper_citation, make_alloy_key
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.distances import compute_distance_percent
from mgtools.records.evidence import EVIDENCE_GRADES, get_evidence_grade
from mgtools.records.properties import PROPERTIES
from mgtools.records.record import Record

MAX_REDUCED_TG = 0.75
"""Upper bound on Tg / Tl. The best glass formers reach about 0.7."""
MODULI_TOLERANCE = 0.05
"""Relative tolerance on Young's modulus. Rounding errors are below 0.01."""
MAX_RATE_TIMES_SIZE_SQUARED = 300_000
"""In K mm²/s. A casting cools at about 1,000 / size² K/s, so this bound is 300 times that rate."""
MAX_TEMPERATURE_RATIO = 1.1
"""Between two reports of one alloy. A tenfold heating rate moves Tg or Tx by about 3%."""
MAX_DMAX_RATIO = 2.5
"""Dmax depends on the casting method, so only a large excess is flagged."""
MIN_NEIGHBOR_COUNT, MAX_NEIGHBOR_COUNT = 3, 5
MAX_NEIGHBOR_DISTANCE_PERCENT = 10

_TEMPERATURES = ("tg_k", "tx_k", "tl_k")
_MODULI = ("youngs_modulus_gpa", "shear_modulus_gpa", "bulk_modulus_gpa")


def flag_false_glass_transitions(records: Sequence[Record]) -> Iterator[AuditFinding]:
    """Flag a Tg that equals the alloy's Tx or exceeds `MAX_REDUCED_TG` * Tl.

    Tables often list Tx as the Tg of a glass that shows none. Later tables copy that Tg without the Tx, so every
    record of the alloy with that Tg is flagged.
    """
    for alloy_records in _group_glasses_by_alloy(records):
        copied_tx_values = {
            record.get_exact_value("tg_k")
            for record in alloy_records
            if record.get_exact_value("tg_k") == record.get_exact_value("tx_k")
        }
        for record in alloy_records:
            tg, tl = record.get_exact_value("tg_k"), record.get_exact_value("tl_k")
            if tg and tg in copied_tx_values:
                yield AuditFinding(record, "false Tg", f"Tg of {tg:g} K repeats the alloy's Tx", ("tg_k",))
            elif tg and tl and tg > MAX_REDUCED_TG * tl:
                reason = f"Tg of {tg:g} K is {tg / tl:.2f} of Tl, where the best glass formers reach about 0.7"
                yield AuditFinding(record, "false Tg", reason, ("tg_k",))


def flag_inconsistent_moduli(records: Sequence[Record]) -> Iterator[AuditFinding]:
    """Flag moduli that violate E = 9KG / (3K + G), which holds for an isotropic solid such as a glass.

    All three are flagged, because the rule cannot identify the wrong one.
    """
    for record in records:
        youngs, shear, bulk = map(record.get_exact_value, _MODULI)
        if youngs and shear and bulk:
            implied_youngs = 9 * bulk * shear / (3 * bulk + shear)
            if abs(youngs / implied_youngs - 1) > MODULI_TOLERANCE:
                reason = f"Young's modulus of {youngs:g} GPa, where its shear and bulk moduli give {implied_youngs:.0f}"
                yield AuditFinding(record, "misfit values", reason, _MODULI)


def flag_inconsistent_cooling_rates(records: Sequence[Record]) -> Iterator[AuditFinding]:
    """Flag a critical cooling rate that a casting of the record's glassy size cannot reach."""
    for record in records:
        rate, size_mm = record.get_exact_value("critical_cooling_rate_k_s"), record.glassy_mm
        if rate and size_mm and rate * size_mm**2 > MAX_RATE_TIMES_SIZE_SQUARED:
            reason = f"critical cooling rate of {rate:g} K/s, far faster than its {size_mm:g} mm casting can cool"
            yield AuditFinding(record, "misfit values", reason, ("critical_cooling_rate_k_s",))


def flag_contradicted_values(records: Sequence[Record]) -> Iterator[AuditFinding]:
    """Flag an uncited value from a single data set that differs greatly from all other values for the same alloy."""
    for alloy_records in _group_glasses_by_alloy(records):
        for record in alloy_records:
            if not _is_corroborated(record):
                others = [other for other in alloy_records if other is not record]
                yield from _flag_contradicted_temperatures(record, others)
                yield from _flag_contradicted_dmax(record, others)


def flag_conflicting_temperatures(records: Sequence[Record]) -> Iterator[AuditFinding]:
    """Flag a temperature that conflicts with every other report of its alloy, if near compositions support those.

    The value must lie outside the range of the nearest alloys. Another report, of at least the same evidence grade,
    must be less than half as far from their median.
    """
    for name in _TEMPERATURES:
        reports_by_alloy = [
            reports
            for alloy_records in _group_glasses_by_alloy(records)
            if (reports := [(kelvin, record) for record in alloy_records if (kelvin := record.get_exact_value(name))])
        ]
        for reports in reports_by_alloy:
            for value, record in reports:
                others = [(kelvin, other) for kelvin, other in reports if other is not record]
                if not others or not all(_is_conflict(value, kelvin) for kelvin, _ in others):
                    continue
                other_alloys = (candidate for candidate in reports_by_alloy if candidate is not reports)
                neighbor_values = _select_neighbor_values(record.composition, other_alloys)
                if len(neighbor_values) < MIN_NEIGHBOR_COUNT or min(neighbor_values) <= value <= max(neighbor_values):
                    continue
                median = statistics.median(neighbor_values)
                supported_values = [
                    kelvin
                    for kelvin, other in others
                    if abs(kelvin - median) < abs(value - median) / 2
                    and _get_grade_rank(other, name) <= _get_grade_rank(record, name)
                ]
                if supported_values:
                    reason = (
                        f"{PROPERTIES[name].label} of {value:g} K, against {supported_values[0]:g} K in another report "
                        f"and about {median:.0f} K in the nearest alloys"
                    )
                    yield AuditFinding(record, "outvoted", reason, (name,))


def _select_neighbor_values(alloy: Composition, reports_by_alloy: Iterable[list[tuple[float, Record]]]) -> list[float]:
    """Return the median reported value of each of the alloys nearest to `alloy`."""
    neighbors = sorted(
        (distance, statistics.median(kelvin for kelvin, _ in reports))
        for reports in reports_by_alloy
        if (distance := compute_distance_percent(alloy, reports[0][1].composition)) <= MAX_NEIGHBOR_DISTANCE_PERCENT
    )
    return [kelvin for _, kelvin in neighbors[:MAX_NEIGHBOR_COUNT]]


def _get_grade_rank(record: Record, property_name: str) -> int:
    """Return 0 for a primary report, and a higher rank for a less trusted grade."""
    return EVIDENCE_GRADES.index(get_evidence_grade(record, property_name))


def _is_conflict(first_k: float, second_k: float) -> bool:
    return max(first_k / second_k, second_k / first_k) > MAX_TEMPERATURE_RATIO


def _flag_contradicted_temperatures(record: Record, others: Sequence[Record]) -> Iterator[AuditFinding]:
    reasons = {}
    for name in _TEMPERATURES:
        value, other_values = (
            record.get_exact_value(name),
            [(kelvin, other) for other in others if (kelvin := other.get_exact_value(name))],
        )
        corroborated_values = [kelvin for kelvin, other in other_values if _is_corroborated(other)]
        if value and corroborated_values and all(_is_conflict(value, kelvin) for kelvin, _ in other_values):
            reasons[name] = (
                f"{PROPERTIES[name].label} of {value:g} K with no reference, against {corroborated_values[0]:g} K"
            )
    if reasons:
        yield AuditFinding(record, "outvoted", f"{next(iter(reasons.values()))} in other sources", tuple(reasons))


def _flag_contradicted_dmax(record: Record, others: Sequence[Record]) -> Iterator[AuditFinding]:
    """Flag a Dmax above `MAX_DMAX_RATIO` times the largest size in `others`, if a paper reports one of those sizes.

    A small Dmax is not an error: it may be the only size that was tried.
    """
    dmax = record.get_exact_value("dmax_mm")
    sizes = [(size_mm, other) for other in others if (size_mm := other.get_exact_value("dmax_mm") or other.size_mm)]
    if dmax and any(has_paper_citation(other) for _, other in sizes):
        max_size_mm = max(size_mm for size_mm, _ in sizes)
        if dmax > MAX_DMAX_RATIO * max_size_mm:
            reason = f"Dmax of {dmax:g} mm with no reference, where other sources give at most {max_size_mm:g} mm"
            yield AuditFinding(record, "outvoted", reason, ("dmax_mm",))


def _is_corroborated(record: Record) -> bool:
    return has_paper_citation(record) or len(record.sources) > 1


def _group_glasses_by_alloy(records: Sequence[Record]) -> Iterable[list[Record]]:
    """Group the experimental glass records by alloy."""
    groups: dict[AlloyKey, list[Record]] = defaultdict(list)
    for record in records:
        if record.outcome == "glass" and record.basis == "experiment":
            groups[make_alloy_key(record.composition)].append(record)
    return groups.values()
