"""The data of a composition map: its window, predictions and marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from mgtools.arrays import Floats, Mask
from mgtools.catalog.phase_diagrams import Eutectic
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.systems import System, make_system
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.records.record import Record
from mgtools.records.system_reports import SystemReport
from mgtools.records.vocabulary import BULK_THRESHOLD_MM
from mgtools.reports.maps.colour_levels import compute_colour_levels
from mgtools.reports.maps.marks import AlloyMark, find_thickest_record
from mgtools.reports.maps.quantities import PlotQuantity, QuantityPredictions
from mgtools.reports.maps.section import CompositionSection, MapWindow

MAX_NEIGHBOR_DISTANCE_PERCENT = 15
"""Maximum distance in at.% at which a measured alloy is reported as a point's nearest."""
GRID_SUBDIVISIONS = 2
"""Subdivisions of each window step in the grid that the image and the summary use."""


class MarkedMelt(NamedTuple):
    """One melt of the next batch, to be marked on a map."""

    alloy: Composition
    size_mm: float | None = None

    @property
    def description(self) -> str:
        return self.alloy.formula + (f" at {self.size_mm:g} mm" if self.size_mm else "")


class Provenance(NamedTuple):
    """The model and the catalog behind a figure, named as in its result."""

    model: str
    model_note: str | None
    catalog: str


@dataclass(frozen=True)
class CompositionMap:
    """One quantity over a window of a composition section."""

    section: CompositionSection
    window: MapWindow
    grid: Floats
    """Compositions in at.%, [points, varied], with `GRID_SUBDIVISIONS` points per step of the window."""
    values: QuantityPredictions
    """The predictions at `grid`."""
    condition: str | None
    """The state of the sample that the predictions refer to, such as `annealed`."""
    nearby_marks: Sequence[AlloyMark]
    """The measured alloys on or near the section, including those outside the window."""
    starred: Composition | None
    starred_values: QuantityPredictions | None
    batch: Sequence[MarkedMelt]
    system_eutectics: Sequence[Eutectic]
    """The eutectics of the system's binaries, deepest first."""
    is_known_system: bool
    best_record: Record | None
    """The best glass of the system by any route."""
    system_reports: Sequence[SystemReport]
    """The system's reports with no exact composition, largest size first."""
    model_caveats: Sequence[str]
    provenance: Provenance

    @property
    def quantity(self) -> PlotQuantity:
        return self.values.quantity

    @property
    def system(self) -> System:
        return make_system(self.section.symbols)

    @property
    def is_window_step(self) -> Mask:
        """Which rows of `grid` are a whole number of steps from the lower bounds: those of `window.build_grid()`."""
        subdivision_counts = np.rint((self.grid - self.window.lows) * GRID_SUBDIVISIONS / self.window.step)
        return np.asarray((subdivision_counts % GRID_SUBDIVISIONS == 0).all(axis=1))

    @cached_property
    def levels(self) -> list[float]:
        """The edges of the colour bands."""
        return compute_colour_levels(self.quantity, self.values.median[self.values.is_displayed])

    @cached_property
    def marks(self) -> list[AlloyMark]:
        """The measured alloys that lie on the map."""
        return list(compress(self.nearby_marks, self.contains_alloys([mark.alloy for mark in self.nearby_marks])))

    @property
    def has_rods(self) -> bool:
        """For a map of Dmax, whether it has a bulk size, predicted or reported, or a casting of the user's."""
        is_trusted = self.values.is_displayed & ~self.values.is_out_of_distribution
        return (
            bool((self.values.median[is_trusted].round(1) >= BULK_THRESHOLD_MM).any())
            or any(mark.is_user_melt and mark.is_comparable for mark in self.marks)
            or any(record.form == "bulk" for mark in self.marks for record in mark.records)
            or any(report.form == "bulk" for report in self.system_reports)
        )

    @property
    def has_binary_edges(self) -> bool:
        """False for a section that holds an element constant: a binary's phase diagram does not apply to its edges."""
        return not self.section.held

    @cached_property
    def eutectics(self) -> list[Eutectic]:
        """The eutectics that lie on the map, deepest first."""
        is_on_map = self.contains_alloys([eutectic.composition for eutectic in self.system_eutectics])
        return list(compress(self.system_eutectics, is_on_map & self.has_binary_edges))

    def find_thickest_record(self, *, is_user_melt: bool) -> Record | None:
        """Return the thickest glass on a map of Dmax, among the user's melts or the published records."""
        marks = [mark for mark in self.marks if mark.is_user_melt == is_user_melt and self.quantity.name == DMAX]
        return find_thickest_record(record for mark in marks for record in mark.records)

    def find_extreme_index(self, *, minimize: bool = False) -> int | None:
        """Return the grid index of the highest value (lowest if `minimize`), or None if there is no value.

        Only points that contain every varied element count. Out-of-distribution points count only if no other does.
        """
        is_interior = self.values.is_displayed & self.grid.all(axis=1)
        for is_eligible in (is_interior & ~self.values.is_out_of_distribution, is_interior):
            if is_eligible.any():
                return int(np.where(is_eligible, self.values.median * (-1 if minimize else 1), -np.inf).argmax())
        return None

    @cached_property
    def extreme_alloy(self) -> Composition | None:
        """The alloy that a figure marks as its best: the highest, or the lowest if the quantity is minimized."""
        row = self.find_extreme_index(minimize=bool(self.quantity.minimize))
        return None if row is None else self.section.to_composition(self.grid[row])

    def contains_alloys(self, alloys: Sequence[Composition]) -> Mask:
        """Return a mask [alloys]: whether each alloy is on the section and inside the window."""
        return self.section.contains_alloys(alloys) & self.window.contains_points(self.section.project_alloys(alloys))

    def compute_barycentric(self, alloys: Sequence[Composition]) -> Floats:
        """Return the barycentric coordinates [alloys, varied] of `alloys` in the window."""
        return self.window.compute_barycentric(self.section.project_alloys(alloys))
