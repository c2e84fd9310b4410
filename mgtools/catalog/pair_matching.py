"""Matching of an alloy with the same alloy plus one minor element, so that their casting sizes can be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import batched, compress
from statistics import median_low
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats, Mask
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.traces import remove_traces
from mgtools.records.citations import USER_RECORD_CITATION, Citation
from mgtools.records.evidence import (
    CITED_GRADES,
    EVIDENCE_GRADES,
    EvidenceGrade,
    FluxStatus,
    get_evidence_grade,
    get_flux_status,
    is_reported_quench,
    select_best_evidence,
)
from mgtools.records.record import Record, SizeBracket
from mgtools.records.vocabulary import BULK_THRESHOLD_MM, Bound

MAX_ADDED_PERCENT = 10
AMOUNT_TOLERANCE_PERCENT = 0.15
"""Allows for amounts that a source rounded to one decimal."""
FAILED_SIZE_FACTOR = 0.8
"""A casting that failed at size d bounds Dmax by this fraction of d, about one step in a series of moulds."""

_COMPARISONS_PER_BATCH = 20_000


class MeasuredSize(NamedTuple):
    """The Dmax of one alloy according to one study."""

    composition: Composition
    size_mm: float
    bound: Bound
    grade: EvidenceGrade
    citation: Citation
    record_id: int


class AdditionPair(NamedTuple):
    """A parent alloy, and the child that has up to `MAX_ADDED_PERCENT` at.% of the element `added`."""

    added: str
    parent: MeasuredSize
    child: MeasuredSize
    study: Citation | None
    """The primary paper that reports both alloys, or `USER_RECORD_CITATION` for the user's lab. Otherwise None."""

    @property
    def dmax_ratio(self) -> float:
        return self.child.size_mm / self.parent.size_mm

    @property
    def grade(self) -> EvidenceGrade:
        """The lower grade of the two sizes."""
        return max(self.parent.grade, self.child.grade, key=EVIDENCE_GRADES.index)


class AlloySizes(NamedTuple):
    """The reported sizes of one alloy, made in one way."""

    composition: Composition
    process: tuple[FluxStatus, bool]
    """The flux status and whether the samples are plates. Sizes are comparable only within a process."""
    by_study: dict[Citation, MeasuredSize]
    consensus: MeasuredSize
    """The median size of the best evidence, for comparisons across studies."""


def collect_alloy_sizes(records: Iterable[Record]) -> list[AlloySizes]:
    """Group the castings and Dmax values among `records` by alloy and process."""
    groups: dict[tuple[str, tuple[FluxStatus, bool]], list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.id):
        has_size = (record.glassy_mm or 0) >= BULK_THRESHOLD_MM / 2 or (record.failed_mm and is_reported_quench(record))
        if has_size and not record.doubt:
            process = get_flux_status(record), record.shape == "plate"
            groups[remove_traces(record.composition).formula, process].append(record)

    alloys = []
    for (_, process), alloy_records in groups.items():
        records_by_citation: dict[Citation, list[Record]] = defaultdict(list)
        records_by_study: dict[Citation, list[Record]] = defaultdict(list)
        for record in select_best_evidence(alloy_records, "dmax_mm"):
            records_by_citation[_get_size_citation(record)].append(record)
            for study in _list_studies(record):
                records_by_study[study].append(record)

        sizes = list(map(_estimate_size, records_by_citation.values()))
        sizes = [size for size in sizes if size.bound == "exact"] or sizes
        median_mm = median_low(size.size_mm for size in sizes)
        consensus = min(
            (size for size in sizes if size.size_mm == median_mm), key=lambda size: EVIDENCE_GRADES.index(size.grade)
        )
        by_study = {study: _estimate_size(study_records) for study, study_records in records_by_study.items()}
        alloys.append(AlloySizes(consensus.composition, process, by_study, consensus))
    return alloys


def match_pairs(parents: Sequence[AlloySizes], children: Sequence[AlloySizes], added: str) -> list[AdditionPair]:
    """Return the pairs between `parents`, all of one system, and `children`, all of that system plus `added`.

    A parent matches if the addition replaced one of its elements, or several in proportion. A child has one pair per
    study that also reports a parent. If there is none, it has at most one pair across studies.
    """
    if not parents:
        return []
    max_percent = MAX_ADDED_PERCENT + AMOUNT_TOLERANCE_PERCENT
    children = [child for child in children if child.composition.atomic_percent[added] <= max_percent]
    parent_percents = np.array([parent.composition.percents for parent in parents])

    pairs = []
    for batch in batched(children, _COMPARISONS_PER_BATCH // len(parents) + 1, strict=False):
        child_percents = np.array([child.composition.percents for child in batch])
        is_match = _compute_match_mask(parent_percents, child_percents, batch[0].composition.system.index(added))
        for child_index in np.flatnonzero(is_match.any(axis=1)).tolist():
            child = batch[child_index]
            matches = [parent for parent in compress(parents, is_match[child_index]) if parent.process == child.process]
            pairs += _select_pairs(matches, child, added)
    return pairs


def _compute_match_mask(parent_percents: Floats, child_percents: Floats, added_index: int) -> Mask:
    """Return [children, parents]: whether the child's column `added_index` replaced part of the parent."""
    added_percents = child_percents[:, added_index, None, None]
    removed = parent_percents - np.delete(child_percents, added_index, axis=1)[:, None]  # [children, parents, elements]
    is_replaced = removed > np.minimum(AMOUNT_TOLERANCE_PERCENT, added_percents / 4)
    tolerance = np.minimum(AMOUNT_TOLERANCE_PERCENT, added_percents / 2)

    # A source may dilute an element that is too scarce for the change to pass the threshold, so test both sets.
    is_match = np.zeros(removed.shape[:2], bool)
    for replaced in (parent_percents * is_replaced, parent_percents):
        expected = added_percents * replaced / np.maximum(replaced.sum(axis=-1, keepdims=True), 1e-9)
        is_match |= (np.abs(removed - expected) <= tolerance).all(axis=2)
    return is_match


def _select_pairs(parents: Sequence[AlloySizes], child: AlloySizes, added: str) -> list[AdditionPair]:
    """Return the child's pairs. Of several parents, the one with the largest size counts, which understates a gain."""
    pairs = []
    for study, child_size in child.by_study.items():
        if sizes := [parent.by_study[study] for parent in parents if study in parent.by_study]:
            pair = AdditionPair(added, max(sizes, key=_get_parent_preference), child_size, study)
            # A merged record also cites papers that gave only its temperatures.
            if study == USER_RECORD_CITATION or study in (pair.parent.citation, pair.child.citation):
                pairs.append(pair)
    # Across studies, one of two silent sources may have used a flux.
    if parents and not pairs and child.process[0] != "not stated":
        parent_size = max((parent.consensus for parent in parents), key=_get_parent_preference)
        pairs.append(AdditionPair(added, parent_size, child.consensus, None))
    # Two papers that a merged record cites for the same two sizes are one comparison.
    return list({(pair.parent, pair.child): pair for pair in pairs if _has_known_sign(pair)}.values())


def _get_parent_preference(size: MeasuredSize) -> tuple[bool, bool, float]:
    return size.grade in CITED_GRADES, size.bound == "exact", size.size_mm


def _has_known_sign(pair: AdditionPair) -> bool:
    """Return whether the pair shows the direction of the change, although a size may be only a bound."""
    smaller, larger = sorted((pair.parent, pair.child), key=lambda size: size.size_mm)
    if smaller.size_mm == larger.size_mm:
        return smaller.bound == larger.bound == "exact"
    return smaller.bound != "at least" and larger.bound != "at most"


def _estimate_size(records: Sequence[Record]) -> MeasuredSize:
    """Return one study's Dmax: the largest glassy size, which is exact if stated as Dmax or if a larger size failed."""
    glassy_mm, failed_mm = SizeBracket.from_records(records)
    record = max(records, key=lambda record: (record.glassy_mm or 0, -(record.failed_mm or 0)))
    bound: Bound
    if glassy_mm is None:
        size_mm, bound = round(FAILED_SIZE_FACTOR * (failed_mm or 0), 2), "at most"
    else:
        is_stated = any(other.get_exact_value("dmax_mm") == glassy_mm for other in records)
        is_bracketed = any((other.failed_mm or 0) > glassy_mm for other in records)
        size_mm, bound = glassy_mm, "exact" if is_stated or is_bracketed else "at least"
    grade = get_evidence_grade(record, "dmax_mm")
    return MeasuredSize(remove_traces(record.composition), size_mm, bound, grade, _get_size_citation(record), record.id)


def _get_size_citation(record: Record) -> Citation:
    """Return the citation of the record's size. All of the lab's records share one, whatever their reference."""
    is_from_lab = record.origin == "user" and not record.literature
    return USER_RECORD_CITATION if is_from_lab else record.get_citation("dmax_mm")


def _list_studies(record: Record) -> list[Citation]:
    if record.origin == "user":
        return [_get_size_citation(record)] if get_evidence_grade(record) == "primary" else []
    return [citation for citation in record.citations if citation.kind == "primary"]
