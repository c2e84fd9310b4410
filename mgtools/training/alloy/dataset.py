"""Records as the arrays on which the networks and the Gaussian processes are fitted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats, Integers, Mask
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.systems import System
from mgtools.chemistry.traces import remove_traces
from mgtools.errors import InputError
from mgtools.predictors.alloy.composition_batch import CompositionBatch, RowSelector
from mgtools.predictors.alloy.featurizer import AlloyFeatures, Featurizer
from mgtools.predictors.alloy.observations import UNKNOWN_STUDY, Observation, extract_observations
from mgtools.predictors.alloy.outputs import GROUP_BY_OUTPUT, MAGNETIC_PROPERTIES, NETWORK_HEADS, ROUTE_OUTPUTS
from mgtools.records.record import Record
from mgtools.training.alloy.element_tables import build_element_tables
from mgtools.training.alloy.labels import AlloyReports, Label, label_system, thin_library_records
from mgtools.training.alloy.settings import INNER_FOLD_COUNT
from mgtools.training.alloy.synthetic_negatives import sample_negatives

_MIN_GLASS_SYSTEM_COUNT = 20


class ObservationTable(NamedTuple):
    """The observations of one output, on the latent scale."""

    rows: Integers
    """Of their alloys."""
    lower: Floats
    upper: Floats
    studies: Integers
    grades: Integers

    @property
    def is_exact(self) -> Mask:
        return np.asarray(self.lower == self.upper)

    def select(self, indices: RowSelector) -> ObservationTable:
        return ObservationTable._make(column[indices] for column in self)


@dataclass(frozen=True)
class AlloyDataset:
    """One row per alloy: those with experiments, then library points, then synthetic negatives."""

    reports: list[AlloyReports]
    """Of the first rows."""
    featurizer: Featurizer
    batch: CompositionBatch
    features: AlloyFeatures
    system_ids: Integers
    folds: Integers
    """The inner fold of each row. A system is in one fold."""
    labels: dict[str, Floats]
    """By network: [rows, heads, 2], the value and the weight. The weight of a missing label is zero."""
    observations: dict[str, ObservationTable]
    """The published observations that the Gaussian processes condition on."""
    fingerprints: Integers


def group_by_alloy(records: Iterable[Record]) -> list[AlloyReports]:
    """Group the experiments among `records` by composition, ignoring traces of O and N."""
    alloys: dict[str, AlloyReports] = {}
    for record in records:
        if record.basis == "experiment":
            composition = remove_traces(record.composition)
            reports = alloys.setdefault(composition.formula, AlloyReports(composition, [], {}))
            reports.records.append(record)
            for observation in extract_observations(record):
                reports.observations.setdefault(observation.output, []).append(observation)
    return list(alloys.values())


def build_dataset(
    records: Sequence[Record],
    is_held_out: Callable[[System], bool],
    negative_count: int,
    rng: np.random.Generator,
    featurizer: Featurizer | None = None,
) -> AlloyDataset:
    """Build the dataset with no record and no synthetic negative of a held-out system.

    The default `featurizer` standardizes the descriptors over the dataset's experiments.
    """
    held_out = set(filter(is_held_out, {record.system for record in records}))
    records = [record for record in records if record.system not in held_out]
    by_system: dict[System, list[AlloyReports]] = defaultdict(list)
    for alloy in group_by_alloy(records):
        by_system[alloy.composition.system].append(alloy)
    reports = [alloy for alloys in by_system.values() for alloy in alloys]
    glasses = [alloy.composition for alloy in reports if alloy.is_melt_glass]
    if (system_count := len({glass.system for glass in glasses})) < _MIN_GLASS_SYSTEM_COUNT:
        raise InputError(
            f"Only {system_count} glass-forming systems are left to train on; an alloy model needs "
            f"{_MIN_GLASS_SYSTEM_COUNT}. Hold out fewer systems."
        )

    measured_labels = (labels for alloys in by_system.values() for labels in label_system(alloys))
    library_points = list(thin_library_records(records))
    examples = [
        *zip((alloy.composition for alloy in reports), measured_labels, strict=True),
        *((record.composition, labels) for record, labels in library_points),
        *sample_negatives(glasses, is_held_out, negative_count, rng),
    ]
    batch = CompositionBatch.from_compositions([composition for composition, _ in examples])
    system_index: dict[System, int] = {}
    system_ids = np.array([system_index.setdefault(alloy.system, len(system_index)) for alloy, _ in examples])

    featurizer = featurizer or _fit_featurizer(batch.select(slice(len(reports))))

    published = _list_published_observations(reports)
    for row, (record, _) in enumerate(library_points, start=len(reports)):
        # A grid has no route, so only the film libraries are observations.
        if record.basis == "film library":
            published += [(row, observation) for observation in extract_observations(record)]
    return AlloyDataset(
        reports,
        featurizer,
        batch,
        featurizer.featurize(batch),
        system_ids,
        rng.permutation(len(system_index))[system_ids] % INNER_FOLD_COUNT,
        {network: _tabulate_labels(examples, heads) for network, heads in NETWORK_HEADS.items()},
        _tabulate_observations(_merge_repeated_measurements([entry for entry in published if not entry[1].is_implied])),
        np.unique([observation.fingerprint for _, observation in published]),
    )


def _fit_featurizer(batch: CompositionBatch) -> Featurizer:
    descriptors = Featurizer(build_element_tables()).compute_descriptors(batch)
    scaling = {"descriptor_mean": descriptors.mean(axis=0), "descriptor_scale": descriptors.std(axis=0) + 1e-3}
    return Featurizer({**build_element_tables(), **scaling})


def _list_published_observations(reports: Sequence[AlloyReports]) -> list[tuple[int, Observation]]:
    """Return the shipped records' observations with their rows. Of equal reports of one value, the best cited stays."""
    published = []
    for row, alloy in enumerate(reports):
        user_ids = {record.id for record in alloy.records if record.origin == "user"}
        for observations in alloy.observations.values():
            distinct: dict[tuple[float, float], Observation] = {}
            for observation in sorted(observations, key=lambda entry: (entry.is_implied, entry.grade)):
                if observation.record_id not in user_ids:
                    distinct.setdefault((observation.lower, observation.upper), observation)
            published += [(row, observation) for observation in distinct.values()]
    return published


def _merge_repeated_measurements(entries: Sequence[tuple[int, Observation]]) -> list[tuple[int, Observation]]:
    """Keep the median of one study's magnetic values for one alloy, so that an annealing series counts once."""
    series = defaultdict(list)
    for index, (row, observation) in enumerate(entries):
        is_repeatable = observation.lower == observation.upper and observation.output in MAGNETIC_PROPERTIES
        series[(row, observation.study, observation.output) if is_repeatable else index].append((row, observation))
    return [sorted(values, key=lambda entry: entry[1].lower)[len(values) // 2] for values in series.values()]


def _tabulate_labels(examples: Sequence[tuple[Composition, dict[str, Label]]], heads: Sequence[str]) -> Floats:
    table, columns = np.zeros((len(examples), len(heads), 2), np.float32), {head: i for i, head in enumerate(heads)}
    for row, (_, labels) in enumerate(examples):
        for head in labels.keys() & columns.keys():
            table[row, columns[head]] = labels[head]
    return table


def _tabulate_observations(published: Sequence[tuple[int, Observation]]) -> dict[str, ObservationTable]:
    tables = {}
    for output in GROUP_BY_OUTPUT:
        entries = [(row, observation) for row, observation in published if observation.output == output]
        lower, upper = np.reshape([observation.latent_bounds for _, observation in entries], (-1, 2)).T
        # An outcome record merges the reports of many papers, so it has no study.
        studies = [UNKNOWN_STUDY if output in ROUTE_OUTPUTS else observation.study for _, observation in entries]
        rows, grades = [row for row, _ in entries], [observation.grade for _, observation in entries]
        tables[output] = ObservationTable(
            np.array(rows, np.intp), lower, upper, np.array(studies, np.int64), np.array(grades, np.intp)
        )
    return tables
