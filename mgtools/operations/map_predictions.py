"""Run the alloy posterior for a figure. A figure shows a number exactly where `assess_alloy` does."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mgtools import registry
from mgtools.arrays import Floats
from mgtools.cancellation import stop_if_cancelled
from mgtools.catalog.alloy_records import CAST_NEARBY_PERCENT
from mgtools.catalog.plot_queries import query_casting_percents
from mgtools.catalog.snapshot import Catalog, get_catalog
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.distances import compute_distances_percent
from mgtools.chemistry.prices import compute_unrounded_cost_usd_kg
from mgtools.errors import InputError
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.operations.alloy_predictions import (
    compute_estimate_mask,
    compute_out_of_distribution_mask,
)
from mgtools.predictors.alloy.applicability import mask_usually_fluxed
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.outputs import DMAX, LIKELY_PROBABILITY, MAGNETIC_PROPERTIES, RIBBON
from mgtools.predictors.alloy.posterior import AlloyPosterior
from mgtools.records.vocabulary import BULK_THRESHOLD_MM
from mgtools.reports.maps.composition_map import Provenance
from mgtools.reports.maps.quantities import COST, GLASS, PlotQuantity, QuantityPredictions
from mgtools.reports.maps.section import CompositionSection

_CASTING_CUTOFF_PERCENT = CAST_NEARBY_PERCENT + 5
"""Distances to castings are exact up to this, so that the contour at `CAST_NEARBY_PERCENT` is smooth."""


@dataclass(frozen=True)
class FigurePredictor:
    """The posterior of one model at one revision of the catalog."""

    posterior: AlloyPosterior
    catalog: Catalog
    _castings_by_symbols: dict[tuple[str, ...], Floats] = field(default_factory=dict)

    @classmethod
    def from_model_name(cls, model_name: str) -> FigurePredictor:
        catalog = get_catalog()
        return cls(load_posterior(catalog, model_name), catalog)

    @property
    def provenance(self) -> Provenance:
        card = self.posterior.model.card
        return Provenance(card.name, registry.format_staleness_note(card), self.catalog.fingerprint)

    def require_predicted(self, quantity: PlotQuantity) -> None:
        """Raise `InputError` if the model does not predict `quantity`."""
        model = self.posterior.model
        if quantity.name not in (GLASS, COST, *model.predicted_quantities):
            raise InputError(
                f"Model '{model.card.name}' does not predict {quantity.name}; search_catalog gives its measured "
                f"values. It predicts: {', '.join(model.predicted_quantities)}."
            )

    def list_applicable_properties(self, symbols: tuple[str, ...], percents: Floats) -> list[str]:
        """Return the model's quantities, without the magnetic ones that apply to none of the alloys `percents`."""
        prediction = self.posterior.predict(CompositionBatch.from_percents(symbols, percents))
        return [
            name
            for name in self.posterior.model.predicted_quantities
            if name not in MAGNETIC_PROPERTIES or prediction.is_supported(name).any()
        ]

    def predict_alloys(self, quantity: PlotQuantity, alloys: Sequence[Composition]) -> QuantityPredictions:
        """Predict `quantity` at the exact compositions of `alloys`."""
        section = CompositionSection(tuple(sorted({symbol for alloy in alloys for symbol in alloy.system})))
        return self.predict_percents(quantity, section.symbols, section.extract_amounts(alloys))

    def predict_percents(
        self, quantity: PlotQuantity, symbols: tuple[str, ...], percents: Floats
    ) -> QuantityPredictions:
        """Predict `quantity` for the alloys in `percents` [alloys, symbols], in at.%."""
        stop_if_cancelled()
        name, route = quantity.name, quantity.route
        prediction = self.posterior.predict(CompositionBatch.from_percents(symbols, percents))
        glass_probability = prediction.get_glass_probability(RIBBON if name == DMAX else route)
        is_glass_likely = glass_probability.round(2) >= LIKELY_PROBABILITY

        low = high = None
        if name == GLASS:
            median, is_displayed = glass_probability, np.ones(len(percents), bool)
        elif name == COST:
            median = compute_unrounded_cost_usd_kg(symbols, percents.T)
            is_displayed = is_glass_likely & np.isfinite(median)
        else:
            distribution = prediction.get_distribution(name)
            median, (low, high) = distribution.median, distribution.get_interval()
            # A Dmax under 1 mm is displayed without digits, so it needs no estimate.
            is_thin = (median < BULK_THRESHOLD_MM) & (name == DMAX)
            is_displayed = is_glass_likely & (compute_estimate_mask(prediction, name, route) | is_thin)

        return QuantityPredictions(
            quantity=quantity,
            median=np.asarray(median, float),
            low=low,
            high=high,
            is_displayed=is_displayed,
            has_flux_caution=mask_usually_fluxed(prediction.batch) & (name == DMAX),
            route_probability=prediction.get_glass_probability(route),
            glass_probability=glass_probability,
            novelty=prediction.get_novelty(route),
            is_out_of_distribution=compute_out_of_distribution_mask(self.posterior.model, prediction, route),
            casting_distance_percent=(
                self._compute_casting_distances(symbols, percents)
                if quantity.is_about_castings
                else np.zeros(len(percents))
            ),
        )

    def _compute_casting_distances(self, symbols: tuple[str, ...], percents: Floats) -> Floats:
        """Return each alloy's distance in at.% to the nearest casting, [alloys], up to `_CASTING_CUTOFF_PERCENT`."""
        if symbols not in self._castings_by_symbols:
            min_percent = 100 - _CASTING_CUTOFF_PERCENT
            self._castings_by_symbols[symbols] = query_casting_percents(self.catalog, symbols, min_percent)
        distances = np.full(len(percents), float(_CASTING_CUTOFF_PERCENT))
        for casting_percents in self._castings_by_symbols[symbols]:
            np.minimum(distances, compute_distances_percent(percents, casting_percents), out=distances)
        return distances
