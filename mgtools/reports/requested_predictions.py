"""The predictions that suggestions and planned melts both show, and the notes on them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pydantic import ConfigDict

from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.prices import describe_price_sources
from mgtools.optimization.objective import COST
from mgtools.optimization.specification import DesignSpecification
from mgtools.predictors.alloy.applicability import Support
from mgtools.reports.prediction_summary import FLUXED_FAMILY_NOTE, Estimate, describe_missing_estimate
from mgtools.results import Result


class WithPredictions(Result):
    """It also has a field for each property that the request names: its prediction, or null where there is none."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Estimate | None]


class ProposalPrediction(NamedTuple):
    """The rounded predictions for one proposed alloy."""

    glass_probability: float
    """By the specification's route."""
    bulk_probability: float
    ribbon_probability: float
    estimates: dict[str, Estimate | None]
    missing_estimates: dict[str, Support]
    """For each property that the request names and that has no estimate, the reason."""
    out_of_distribution_reasons: list[str]
    is_usually_fluxed: bool
    """Whether `FLUXED_FAMILY_NOTE` applies."""


class ModelProvenance(NamedTuple):
    """The result fields that identify the model and the data."""

    model: str
    model_note: str | None
    catalog: str


def build_property_notes(
    specification: DesignSpecification, predictions: Sequence[ProposalPrediction]
) -> Iterator[str]:
    """Yield a warning for each implausible limit, and the reason for each named property that no alloy has."""
    yield from filter(None, (constraint.unit_warning for constraint in specification.constraints))
    if any(prediction.is_usually_fluxed for prediction in predictions):
        yield FLUXED_FAMILY_NOTE
    for name in specification.property_names:
        reasons = {prediction.missing_estimates.get(name) for prediction in predictions}
        if reasons == {Support.NOT_MODELLED}:
            yield f"The model cannot predict {name}, so that had no part in choosing new alloys."
        elif reasons and None not in reasons:
            causes = sorted(map(describe_missing_estimate, filter(None, reasons)))
            yield f"These alloys have no prediction of {name}, because {', or '.join(causes)}."


def build_price_notes(
    specification: DesignSpecification, max_usd_kg: float, alloys: Sequence[Composition]
) -> list[str]:
    """Return the source and year of the prices, if a cost limit or a cost objective used them."""
    symbols = {symbol for alloy in alloys for symbol in alloy.system}
    return [describe_price_sources(symbols)] if symbols and (max_usd_kg or COST in specification.property_names) else []


def format_aim(specification: DesignSpecification) -> str:
    return ", ".join(map(str, specification.objectives))


def format_require(specification: DesignSpecification) -> str | None:
    return ", ".join(map(str, specification.constraints)) or None
