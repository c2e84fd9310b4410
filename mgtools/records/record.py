"""The `Record` type: one reported experiment, from a catalog source, an imported table or the chat."""

from collections.abc import Iterable
from typing import NamedTuple

from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.systems import System
from mgtools.chemistry.traces import remove_traces
from mgtools.records.citations import USER_RECORD_CITATION, Citation
from mgtools.records.vocabulary import (
    BULK_THRESHOLD_MM,
    FAILURE_OUTCOMES,
    Basis,
    Bound,
    Form,
    Origin,
    Outcome,
    Route,
    Shape,
)

BEST_CASE = "best case"
"""The condition of a Dmax that a compilation gives as an upper estimate, with no casting method."""

_SOURCE_PROPERTY_BY_DERIVED = dict.fromkeys(("supercooled_range_k", "reduced_tg", "gamma"), "tg_k")
"""Maps a derived property to the measurement whose citation it inherits."""
_CASTING_ROUTES = ("cast", "unknown")
_FORM_BY_ROUTE: dict[Route, Form] = {"cast": "ribbon", "melt-spun": "ribbon", "deposited": "film", "milled": "powder"}


class Measurement(NamedTuple):
    """The value of one property, in that property's storage unit."""

    property: str
    value: float
    bound: Bound = "exact"
    conditions: str | None = None
    """Free text, such as `annealed at 773 K for 600 s`, `as spun` or `load 0.5 N`."""
    citation: Citation | None = None
    """None means the record's first citation."""


class Record(NamedTuple):
    """An alloy, how a sample of it was made, what formed, and what was measured on it."""

    composition: Composition
    outcome: Outcome
    route: Route = "unknown"
    size_mm: float | None = None
    measurements: tuple[Measurement, ...] = ()
    """At most one per property. The same sample after annealing is a separate record."""
    shape: Shape | None = None
    """The geometry whose diameter or thickness `size_mm` and Dmax refer to."""
    method: str | None = None
    """The route in detail, such as `suction casting`."""
    fluxed: bool = False
    date: str | None = None
    sample: str | None = None
    note: str | None = None
    citations: tuple[Citation, ...] = (USER_RECORD_CITATION,)
    amorphous_fraction: float | None = None
    oxygen_ppm: float | None = None
    heating_rate_k_min: float | None = None
    crystallization_enthalpy_j_g: float | None = None
    """This and the three fields above are defined in `properties.SAMPLE_FIELDS`."""
    literature: bool = False
    """Whether a user's record comes from a paper rather than from the user's lab."""
    replicate: int = 1
    """Distinguishes melts that are equal in every other field."""
    origin: Origin = "user"
    basis: Basis = "experiment"
    sources: tuple[str, ...] = ()
    doubt: str | None = None
    """Quality flag: why the record is excluded from training and does not make its system known."""
    id: int = 0
    """Assigned by the store or the catalog build."""

    def get_measurement(self, property_name: str) -> Measurement | None:
        """Return the measurement of `property_name`, exact or censored, or None."""
        for measurement in self.measurements:
            if measurement.property == property_name:
                return measurement
        return None

    def get_exact_value(self, property_name: str) -> float | None:
        """Return the value of `property_name`, or None if it is missing or only a bound."""
        measurement = self.get_measurement(property_name)
        return measurement.value if measurement and measurement.bound == "exact" else None

    def get_citation(self, property_name: str) -> Citation:
        """Return the citation for `property_name`. In a merged record it may differ from the first citation.

        A Dmax that a data set gives takes the first citation if that source reports a rod of the same size.
        """
        if property_name == "dmax_mm" and self.size_mm == self.get_exact_value(property_name):
            return self.citations[0]
        measurement = self.get_measurement(_SOURCE_PROPERTY_BY_DERIVED.get(property_name, property_name))
        return (measurement and measurement.citation) or self.citations[0]

    @property
    def system(self) -> System:
        """The record's system, excluding trace oxygen and nitrogen."""
        return remove_traces(self.composition).system

    @property
    def reference(self) -> str | None:
        """The text of the first citation, or None if the user gave no reference."""
        return None if self.citations[0] == USER_RECORD_CITATION else self.citations[0].text

    @property
    def year(self) -> int | None:
        if self.date:
            return int(self.date[:4])
        return min((citation.year for citation in self.citations if citation.year), default=None)

    @property
    def has_best_case_dmax(self) -> bool:
        dmax = self.get_measurement("dmax_mm")
        return dmax is not None and dmax.bound == "exact" and dmax.conditions == BEST_CASE

    @property
    def glassy_mm(self) -> float | None:
        """The largest fully glassy size that the record demonstrates: its confirmed Dmax or its cast size."""
        if self.outcome != "glass" or self.route == "printed":
            return None
        dmax = self.get_measurement("dmax_mm")
        dmax_mm = dmax.value if dmax and dmax.bound != "at most" and dmax.conditions != BEST_CASE else 0
        cast_size_mm = self.size_mm if self.size_mm and self.route in _CASTING_ROUTES else 0
        return max(dmax_mm, cast_size_mm) or None

    @property
    def failed_mm(self) -> float | None:
        """The size at which a casting was not fully glassy."""
        return self.size_mm if self.outcome in FAILURE_OUTCOMES and self.route in _CASTING_ROUTES else None

    @property
    def form(self) -> Form | None:
        """The form of a glass. `bulk` requires a reported size, including a best-case Dmax; a label is insufficient."""
        if self.outcome != "glass":
            return None
        return classify_glass_form(self.route, max(self.glassy_mm or 0, self.get_exact_value("dmax_mm") or 0))


class SizeBracket(NamedTuple):
    """Lower and upper bounds on an alloy's Dmax, from its castings."""

    glassy_mm: float | None
    """Largest size that was fully glassy."""
    failed_mm: float | None
    """Smallest size that was not fully glassy."""

    @classmethod
    def from_records(cls, records: Iterable[Record]) -> SizeBracket:
        records = list(records)
        return cls(
            max((size for record in records if (size := record.glassy_mm)), default=None),
            min((size for record in records if (size := record.failed_mm)), default=None),
        )

    @property
    def has_conflict(self) -> bool:
        return bool(self.glassy_mm and self.failed_mm and self.failed_mm <= self.glassy_mm)


def classify_glass_form(route: Route, size_mm: float) -> Form | None:
    """Return the form of a glass made by `route`. `size_mm` is its largest reported size, or 0 if there is none."""
    return "bulk" if route in _CASTING_ROUTES and size_mm >= BULK_THRESHOLD_MM else _FORM_BY_ROUTE.get(route)


def is_annealed(measurement: Measurement) -> bool:
    return (measurement.conditions or "").lower().startswith("annealed")
