"""The result of `explore`. The assistant receives the view's data too, so it is kept compact."""

import json
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from mgtools.arrays import Floats
from mgtools.chemistry.compositions import Composition
from mgtools.chemistry.distances import compute_distances_percent
from mgtools.chemistry.systems import format_system_name
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.records.record import Record
from mgtools.records.vocabulary import Route
from mgtools.reports.maps import captions
from mgtools.reports.maps.composition_map import MAX_NEIGHBOR_DISTANCE_PERCENT, CompositionMap
from mgtools.reports.maps.marks import MARKER_LABELS, AlloyMark
from mgtools.reports.maps.quantities import COST, FORM_LABELS, GLASS, ROUTE_BY_FORM, PlotQuantity, QuantityPredictions
from mgtools.reports.maps.section import MAX_OFF_SECTION_PERCENT, MapWindow
from mgtools.reports.prediction_summary import round_probability
from mgtools.results import Result, make_optional_field

MAX_USER_ALLOYS = 60
MAX_MEASURED_CHARACTERS = 20_000
"""Size limit of the measured alloys, including their predictions, results and references."""
MAX_SOURCE_CHARACTERS = 160
_CHARACTERS_PER_MARK = 45
"""The size of a mark's row and predictions, without its formula."""

_PROBABILITY_CHOICES = {"bulk": "bulk glass", GLASS: "glassy ribbon", "film": "glassy film", "powder": "glassy powder"}


class Landmark(Result):
    """A marked point that is not a measured alloy."""

    composition: str
    role: Literal["starred", "extreme", "batch", "eutectic"]
    label: str
    number: int | None = make_optional_field()


class MapView(Result):
    title: str
    property: str
    label: str
    unit: str
    scale_label: str
    route: Route
    form: str
    """What the glass probability is for."""
    choices: dict[str, str]
    """Each property that can be shown, and its label."""
    hazards: list[str]
    varied: list[str]
    held: dict[str, float]
    lows: list[float]
    step: float
    steps: int
    can_zoom_in: bool
    can_zoom_out: bool
    levels: list[float]
    legend: dict[str, str]
    landmarks: list[Landmark]
    markers: list[str]
    measured: list[tuple[str, int, list[int], float | None, list[int]]]
    """An alloy, 1 if it is the lab's, its indices in `markers` (none if off the map), its value, and its `texts`."""
    texts: list[str]
    columns: dict[str, str]
    """Predictions, separated by spaces: one per grid point, then per landmark, then per measured alloy on the map.

    A dash is no value. `caveat` is o outside the training data, and n where nothing has been cast nearby.
    """
    near_percent: int
    off_section_percent: int
    omissions: list[str]
    measured_left_out: int | None = make_optional_field()


class Exploration(Result):
    subject: str
    summary: list[str]
    model: str
    model_note: str | None = make_optional_field()
    catalog: str
    arguments: dict[str, str | list[str]] = Field(repr=False, description="For the view to ask again.")
    view: MapView = Field(repr=False, description="For the view to draw.")


class ViewContents(NamedTuple):
    """The points of a view besides its grid."""

    landmarks: list[tuple[Composition, Landmark]]
    """The view initially selects the first."""
    marks: list[AlloyMark]
    """The measured alloys on the map that fit in the result, with the user's first."""
    off_map_marks: list[AlloyMark]
    """The measured alloys outside the map that are the nearest to some point of it."""
    omitted_count: int

    @property
    def alloys(self) -> list[Composition]:
        """The alloys that need a prediction, in the order of `MapView.columns`."""
        return [*(alloy for alloy, _ in self.landmarks), *(mark.alloy for mark in self.marks)]


def select_view_contents(composition_map: CompositionMap) -> ViewContents:
    """Return the landmarks, and as many measured alloys as fit in `MAX_MEASURED_CHARACTERS`.

    The user's latest alloys have priority, then the published ones that are some grid point's nearest.
    """
    on_map = set(composition_map.marks)
    user_marks = [mark for mark in composition_map.nearby_marks if mark.is_user_melt]
    published = [mark for mark in composition_map.nearby_marks if not mark.is_user_melt and not mark.is_from_ranges]
    user_marks, published = (
        list(dict.fromkeys([*_find_nearest_marks(composition_map, marks), *filter(on_map.__contains__, marks)]))
        for marks in (user_marks, published)
    )
    user_marks.sort(key=lambda mark: -max(record.id for record in mark.records))

    selected, character_count = [], 0
    seen_lines: set[str] = set()
    for mark in [*user_marks[:MAX_USER_ALLOYS], *published]:
        new_lines = set(_format_mark_lines(mark)) - seen_lines
        character_count += _CHARACTERS_PER_MARK + len(mark.alloy.formula) + sum(map(len, map(json.dumps, new_lines)))
        if character_count > MAX_MEASURED_CHARACTERS:
            break
        selected.append(mark)
        seen_lines |= new_lines

    return ViewContents(
        list(_iter_landmarks(composition_map)),
        [mark for mark in selected if mark in on_map],
        [mark for mark in selected if mark not in on_map],
        omitted_count=len(user_marks) + len(published) - len(selected),
    )


def build_map_view(
    composition_map: CompositionMap,
    contents: ViewContents,
    predictions: Sequence[QuantityPredictions],
    property_names: Sequence[str],
) -> MapView:
    """Serialize a map for `server/view`. `predictions` cover the window's grid and then `contents.alloys`."""
    section, window, quantity = composition_map.section, composition_map.window, composition_map.quantity
    texts: dict[str, int] = {}
    markers = list(dict.fromkeys(marker for mark in contents.marks for marker in mark.markers))
    measured = [
        (
            mark.alloy.formula,
            int(mark.is_user_melt),
            [markers.index(marker) for marker in mark.markers if index < len(contents.marks)],
            float(f"{mark.value:.4g}") if mark.value else None,
            [texts.setdefault(line, len(texts)) for line in _format_mark_lines(mark)],
        )
        for index, mark in enumerate([*contents.marks, *contents.off_map_marks])
    ]
    columns = list(map(_format_columns, predictions))
    form_by_route = {route: form for form, route in ROUTE_BY_FORM.items()}
    return MapView(
        title=captions.format_map_title(composition_map),
        property=form_by_route.get(quantity.route, GLASS) if quantity.name == GLASS else quantity.name,
        label=quantity.label[0].upper() + quantity.label[1:],
        unit=quantity.unit,
        scale_label=captions.format_scale_label(composition_map),
        route=quantity.route,
        form=FORM_LABELS[quantity.route],
        choices={DMAX: PlotQuantity(DMAX).axis_label}
        | {name: f"probability of a {form}" for name, form in _PROBABILITY_CHOICES.items()}
        | {name: PlotQuantity(name).axis_label for name in (*property_names, COST)},
        hazards=captions.describe_hazards(composition_map.system, quantity.route),
        varied=list(section.varied),
        held=dict(section.held),
        lows=list(window.lows),
        step=window.step,
        steps=window.steps,
        can_zoom_in=not window.has_finest_step,
        can_zoom_out=window.span < MapWindow.from_section(section).span,
        levels=composition_map.levels,
        legend=_build_legend(composition_map, markers),
        landmarks=[landmark for _, landmark in contents.landmarks],
        markers=markers,
        measured=measured,
        texts=list(texts),
        columns={name: " ".join(cell for part in columns for cell in part[name]) for name in columns[0]},
        near_percent=MAX_NEIGHBOR_DISTANCE_PERCENT,
        off_section_percent=MAX_OFF_SECTION_PERCENT,
        omissions=list(_describe_omissions(composition_map, contents.omitted_count)),
        measured_left_out=contents.omitted_count or None,
    )


def _build_legend(composition_map: CompositionMap, markers: Sequence[str]) -> dict[str, str]:
    return {
        "median": "prediction",
        "interval": "80% range",
        **{name: label for name, label in MARKER_LABELS.items() if name in markers},
        "batch": "next batch",
        "eutectic": "eutectic",
        "starred": composition_map.starred.formula if composition_map.starred else "",
        "extreme": captions.format_extreme_label(composition_map),
        **captions.REGION_LABELS,
    }


def _iter_landmarks(composition_map: CompositionMap) -> Iterator[tuple[Composition, Landmark]]:
    """Yield the starred alloy, the extreme, the batch and the eutectics, as far as they lie on the map."""
    extreme_label = f"The {captions.format_extreme_label(composition_map)} on this map's grid"
    entries = [
        (composition_map.starred, "starred", "The alloy that the map passes through", None),
        (composition_map.extreme_alloy, "extreme", extreme_label, None),
    ]
    numbered = [
        (melt.alloy, "batch", f"Next batch, melt {number}: {melt.description}", number)
        for number, melt in enumerate(composition_map.batch, start=1)
    ]
    eutectics = [
        (
            eutectic.composition,
            "eutectic",
            f"{format_system_name(eutectic.system)} eutectic: {captions.format_eutectic(eutectic)}, "
            f"{eutectic.citation.format_reference(brief=True)}",
            None,
        )
        for eutectic in composition_map.eutectics
    ]
    for alloy, role, label, number in (*entries, *numbered, *eutectics):
        if alloy and composition_map.contains_alloys([alloy])[0]:
            fields = {"composition": alloy.formula, "role": role, "label": label, "number": number}
            yield alloy, Landmark.model_validate(fields)


def _find_nearest_marks(composition_map: CompositionMap, marks: Sequence[AlloyMark]) -> list[AlloyMark]:
    """Return those of `marks` that are the nearest to some point of the view's grid, in their order."""
    if not marks:
        return []
    section = composition_map.section
    points = section.append_held_amounts(composition_map.window.build_grid())
    distances = np.array(
        [compute_distances_percent(points, amounts) for amounts in section.extract_amounts([m.alloy for m in marks])]
    )  # [marks, points]
    nearest_indices = distances.argmin(axis=0)[distances.min(axis=0) <= MAX_NEIGHBOR_DISTANCE_PERCENT]
    return list(compress(marks, np.isin(range(len(marks)), nearest_indices)))


def _format_columns(values: QuantityPredictions) -> dict[str, list[str]]:
    def format_cells(numbers: Floats) -> list[str]:
        pairs = zip(numbers.tolist(), values.is_displayed, strict=True)
        return [f"{values.quantity.round_value(number):g}" if is_displayed else "-" for number, is_displayed in pairs]

    columns = {"value": format_cells(values.median)}
    if values.low is not None and values.high is not None:
        columns |= {"low": format_cells(values.low), "high": format_cells(values.high)}
    if values.quantity.name != GLASS:
        columns["glass"] = [f"{round_probability(number):g}" for number in values.route_probability.tolist()]
    caveats = np.select([values.is_out_of_distribution, values.has_no_nearby_casting], ["o", "n"], "-")
    return columns | {"caveat": caveats.tolist()}


def _format_mark_lines(mark: AlloyMark) -> list[str]:
    return [line for record in mark.representative_records for line in _format_record_lines(mark, record)]


def _format_record_lines(mark: AlloyMark, record: Record) -> list[str]:
    """Return two lines for `record`: its result, and its reference or, for a user's melt, date, sample and note."""
    source = mark.format_reference(record)
    if mark.is_user_melt:
        source = " · ".join(filter(None, [record.date, record.sample, record.note]))
    return [mark.format_result(record), source[:MAX_SOURCE_CHARACTERS] + "…" * (len(source) > MAX_SOURCE_CHARACTERS)]


def _describe_omissions(composition_map: CompositionMap, omitted_count: int) -> Iterator[str]:
    yield from captions.describe_withheld_sizes(composition_map)
    yield from captions.describe_system_reports(composition_map)
    yield from captions.describe_unmarked_melts(composition_map)
    if omitted_count:
        yield f"Measured alloys that are not shown, for lack of space: {omitted_count}. Zoom in to see more."
    if any(mark.is_from_ranges for mark in composition_map.marks):
        yield "Points filled in from reported ranges are not shown. The picture from plot has them."
