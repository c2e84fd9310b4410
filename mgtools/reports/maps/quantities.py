"""The quantities that a figure can show: a predicted property, the cost, or the glass probability."""

from typing import Any, NamedTuple

import numpy as np

from mgtools.arrays import Floats, Mask
from mgtools.catalog.alloy_records import CAST_NEARBY_PERCENT
from mgtools.errors import InputError
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.records.properties import ALL_PROPERTIES
from mgtools.records.record import Record
from mgtools.records.requirements import parse_extreme
from mgtools.records.rows import compute_derived_values
from mgtools.records.sample_state import is_glassy_sample
from mgtools.records.vocabulary import BULK_THRESHOLD_MM, Route
from mgtools.reports.prediction_summary import format_dmax, round_probability, round_value

GLASS, COST = "glass", "cost_usd_kg"

FORM_LABELS: dict[Route, str] = {
    "melt-spun": "ribbon, by melt spinning",
    "deposited": "film, by deposition",
    "milled": "powder, by milling",
    "printed": "part, by printing",
    "cast": f"bulk, cast {BULK_THRESHOLD_MM:g} mm or thicker",
}
ROUTE_BY_FORM: dict[str, Route] = {"bulk": "cast", "film": "deposited", "powder": "milled"}
"""Values of `property` that mean the glass probability by one route."""

_GLASS_ONLY_PROPERTIES = ("saturation_t", "curie_k")
_ROD_ROUTES: tuple[Route, ...] = ("cast", "printed")


class PlotQuantity(NamedTuple):
    name: str
    """A property name, or `glass` for the glass probability."""
    route: Route = "melt-spun"
    """The route that the glass probability and the hazards refer to."""
    minimize: bool | None = None
    """Whether a lower value is better. None if the user gave no direction."""

    @property
    def label(self) -> str:
        if self.name == GLASS:
            return f"probability of a glass as {FORM_LABELS[self.route]}"
        return ALL_PROPERTIES[self.name].label

    @property
    def unit(self) -> str:
        return "" if self.name == GLASS else ALL_PROPERTIES[self.name].unit

    @property
    def axis_label(self) -> str:
        """The label with its unit."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def is_about_castings(self) -> bool:
        return self.name in (DMAX, GLASS) and self.route in _ROD_ROUTES

    def round_value(self, value: float) -> float:
        """Round `value` as `assess_alloy` does."""
        return round_probability(value) if self.name == GLASS else round_value(self.name, value)

    def format_with_unit(self, value: float) -> str:
        return f"{float(f'{value:.4g}'):g} {self.unit}".strip()

    def is_predicted_state(self, record: Record) -> bool:
        """Return False if this quantity is predicted for the glass, but `record` measured it after crystallisation."""
        measurement = record.get_measurement(self.name) if self.name in _GLASS_ONLY_PROPERTIES else None
        return measurement is None or is_glassy_sample(record, measurement)

    def get_measured_value(self, record: Record) -> float | None:
        """Return this quantity's measured or derived value in `record`. For Dmax it is the glassy size."""
        if self.name in (GLASS, DMAX):
            return record.glassy_mm if self.name == DMAX else None
        return record.get_exact_value(self.name) or compute_derived_values(record).get(self.name)


def parse_quantity(text: str, route: Route = "melt-spun") -> PlotQuantity:
    """Parse `glass`, a key of `ROUTE_BY_FORM`, or a property name or alias with an optional `max` or `min`.

    Empty text means Dmax, or the glass probability for a film or a powder, which has no Dmax.
    """
    route = "melt-spun" if route == "unknown" else route
    name = " ".join(text.lower().replace("_", " ").split()).removesuffix(" probability")
    name = name or (GLASS if route in ("deposited", "milled") else DMAX)
    if name == GLASS or name in ROUTE_BY_FORM:
        return PlotQuantity(GLASS, ROUTE_BY_FORM.get(name, route))

    try:
        definition, minimize = parse_extreme(DMAX if name == "size" else name)
    except InputError as error:
        raise InputError(f"{error} A map also takes {GLASS}, {', '.join(ROUTE_BY_FORM)}: a probability.") from None
    if definition.name == DMAX:
        return PlotQuantity(DMAX, route if route in _ROD_ROUTES else "cast", minimize=False)
    has_direction = name.partition(" ")[0] in ("max", "highest", "largest") or minimize
    return PlotQuantity(definition.name, route, minimize if has_direction else None)


class QuantityPredictions(NamedTuple):
    """Predictions of one quantity for a batch of alloys. Each array is [alloys]."""

    quantity: PlotQuantity
    median: Floats
    low: Floats | None
    """`low` and `high` bound the 80% interval. Both are None for a probability or a cost."""
    high: Floats | None
    is_displayed: Mask
    """False where a glass is not likely, or where `assess_alloy` gives no value."""
    has_flux_caution: Mask
    """True where the quantity is Dmax and `FLUXED_FAMILY_NOTE` applies."""
    route_probability: Floats
    """The probability of a glass by the quantity's route."""
    glass_probability: Floats
    """The probability that decides where a glass counts as likely. For Dmax it is that of a ribbon."""
    novelty: Floats
    is_out_of_distribution: Mask
    casting_distance_percent: Floats
    """The distance to the nearest casting on record. All 0 for a quantity that does not concern castings."""

    @property
    def has_no_nearby_casting(self) -> Mask:
        is_far = self.casting_distance_percent > CAST_NEARBY_PERCENT
        return is_far & self.is_displayed & ~self.is_out_of_distribution

    def select_rows(self, mask: Mask) -> QuantityPredictions:
        fields: list[Any] = [value[mask] if isinstance(value, np.ndarray) else value for value in self]
        return QuantityPredictions(*fields)

    def format_value(self, row: int) -> str:
        """Format the prediction in `row` with its unit and interval. An untrusted probability is `unknown (0.04)`."""
        quantity, value = self.quantity, self.quantity.round_value(self.median[row])
        if not self.is_displayed[row]:
            return "unknown" if self.is_out_of_distribution[row] else "no value"
        if quantity.name == GLASS and self.is_out_of_distribution[row]:
            return f"unknown ({value:g})"
        if quantity.name == DMAX and value < BULK_THRESHOLD_MM:
            return format_dmax(value)
        if self.low is None or self.high is None:
            return quantity.format_with_unit(value)
        low, high = quantity.round_value(self.low[row]), quantity.round_value(self.high[row])
        return f"{quantity.format_with_unit(value)} (80% range {low:g} to {high:g})"

    def format_caveat(self, row: int) -> str:
        """Return a clause, with its leading comma, on why the prediction in `row` is doubtful, or an empty string."""
        if self.is_out_of_distribution[row]:
            return ", a guess outside the training data"
        return ", with no casting near it" if self.has_no_nearby_casting[row] else ""
