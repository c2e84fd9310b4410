"""`plot`: a PNG image with a text summary of its key numbers. Matplotlib is imported on first use."""

import gc
from itertools import combinations, compress
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field

from mgtools.catalog.phase_diagrams import get_binary_diagram
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.systems import System, format_system_name, parse_system, require_supported_elements
from mgtools.errors import InputError
from mgtools.operations.declaration import operation
from mgtools.operations.figures import list_known_glasses, list_network_elements
from mgtools.operations.map_builder import build_default_map, build_map, query_nearby_marks
from mgtools.operations.map_predictions import FigurePredictor
from mgtools.operations.map_request import BatchArgument, VaryArgument, ZoomArgument, parse_map_request, parse_subject
from mgtools.operations.progress_builder import build_progress
from mgtools.operations.rankings import recommend_partners
from mgtools.operations.tradeoff_builder import build_tradeoff, parse_quantity_pair
from mgtools.predictors.alloy.outputs import DMAX, RIBBON
from mgtools.predictors.embeddings import sets
from mgtools.predictors.embeddings.similarity import find_nearest_elements
from mgtools.records.vocabulary import Route
from mgtools.reports import element_plots
from mgtools.reports.eutectics import describe_missing_diagrams
from mgtools.reports.figure_results import Plot
from mgtools.reports.maps.captions import describe_maps
from mgtools.reports.maps.composition_map import Provenance
from mgtools.reports.maps.quantities import GLASS, PlotQuantity, parse_quantity
from mgtools.reports.phase_diagram import PhaseDiagramReport
from mgtools.reports.ranking_rows import RankingResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PARTNER_TOP_K = 200
NUMBERED_CANDIDATE_COUNT = 10
MAX_NETWORK_GLASSES, MAX_NETWORK_CANDIDATES, MAX_NETWORK_BASE_ELEMENTS = 16, 6, 6
NEAREST_ELEMENT_COUNT = 3

PlotKind = Literal["map", "ternary", "phase_diagram", "progress", "tradeoff", "candidates", "network", "embedding"]
KINDS_BY_ARGUMENT = {
    "property": ("map", "ternary", "progress", "tradeoff"),
    "vary": ("map", "ternary"),
    "batch": ("map", "ternary", "phase_diagram"),
    "bounds": ("map", "ternary", "phase_diagram"),
}
_ELEMENT_KINDS = ("candidates", "network", "embedding")


class _SummarizedFigure(NamedTuple):
    figure: Figure
    summary: list[str]
    provenance: Provenance


@operation("plot")
def plot(
    kind: Annotated[PlotKind, Field(description="Picture.")],
    subject: Annotated[str, Field(description="System or alloy.")] = "",
    route: Annotated[Route, Field(description="To the glass.")] = "melt-spun",
    model: Annotated[str, Field(description="Or vectors.")] = "default",
    exclude: Annotated[list[str], Field(description="As in rankings.")] = [],
    property: Annotated[str, Field(description="dmax, max tg_k...")] = "",
    vary: VaryArgument = "",
    batch: BatchArgument = [],
    bounds: ZoomArgument = "",
) -> Plot:
    """A PNG and key numbers. map: a predicted property, with own melts. ternary: odds of a glass. phase_diagram: a
    binary. progress: own melts. tradeoff: two properties. candidates, network: elements to add.
    embedding: similar ones."""
    if not subject.strip() and kind not in ("embedding", "progress"):
        example = "Al-Cu-Zr" if kind in KINDS_BY_ARGUMENT["property"] else "Cu-Zr"
        raise InputError(f"A {kind} plot needs a subject, such as {example}.")
    for name, value in (("property", property), ("vary", vary), ("batch", batch), ("bounds", bounds)):
        if value and kind not in KINDS_BY_ARGUMENT[name]:
            raise InputError(f"A {kind} plot takes no {name}. These do: {', '.join(KINDS_BY_ARGUMENT[name])}.")

    system: System = ()
    if subject.strip():
        system = parse_system(subject) if kind in _ELEMENT_KINDS else parse_subject(subject)[0]
        require_supported_elements(system)

    from mgtools.plots import style

    with style.DRAWING_LOCK:
        if kind in ("map", "ternary"):
            quantities = _list_panel_quantities(kind, property, route)
            is_default = kind == "map" and not property.strip() and route == RIBBON
            result = _plot_maps(
                subject,
                quantities,
                model,
                vary=vary,
                batch=batch,
                bounds=bounds,
                zoom=kind == "map",
                is_default=is_default,
            )
        elif kind == "phase_diagram":
            result = _plot_phase_diagram(subject, system, model, batch=batch, bounds=bounds)
        elif kind == "progress":
            result = _plot_progress(system, property)
        elif kind == "tradeoff":
            result = _plot_tradeoff(system, property, route, model)
        elif kind == "embedding":
            result = _plot_embedding_map(system, model)
        else:
            ranking = recommend_partners(format_system_name(system), top_k=PARTNER_TOP_K, model=model, exclude=exclude)
            result = (_plot_candidates if kind == "candidates" else _plot_network)(system, ranking)
        png = style.to_png(result.figure)
    summary, provenance = result.summary, result.provenance
    # A figure is 6 MiB or more of reference cycles, and dozens accumulate in a server before a full collection.
    del result
    gc.collect()
    return Plot(subject=format_system_name(system), summary=summary, **provenance._asdict(), png=png)


def _list_panel_quantities(kind: PlotKind, property_text: str, route: Route) -> list[PlotQuantity]:
    """Return one quantity per panel. By default `ternary` has the probability by `route`, and beside ribbons, bulk."""
    if kind == "map" or property_text:
        return [parse_quantity(property_text, route)]
    quantity = parse_quantity(GLASS, route)
    return [quantity, PlotQuantity(GLASS, "cast")] if quantity.route == RIBBON else [quantity]


def _plot_maps(
    subject: str,
    quantities: list[PlotQuantity],
    model: str,
    *,
    vary: str,
    batch: list[str],
    bounds: str,
    zoom: bool,
    is_default: bool,
) -> _SummarizedFigure:
    from mgtools.plots.binary_map import draw_binary_maps
    from mgtools.plots.ternary_map import draw_ternary_maps

    predictor = FigurePredictor.from_model_name(model)
    request = parse_map_request(subject, quantities[0], predictor, vary=vary, batch=batch, bounds=bounds, zoom=zoom)
    maps = [(build_default_map if is_default else build_map)(request, quantity, predictor) for quantity in quantities]
    figure = (draw_ternary_maps if len(request.section.varied) == 3 else draw_binary_maps)(maps)
    return _SummarizedFigure(figure, [*describe_maps(maps), *request.notes], maps[0].provenance)


def _plot_phase_diagram(
    subject: str, system: System, model: str, *, batch: list[str], bounds: str
) -> _SummarizedFigure:
    from mgtools.plots.phase_diagram import draw_phase_diagram

    if len(system) != 2:
        examples = ", ".join(map(format_system_name, list(combinations(system, 2))[:3])) or "such as Cu-Zr"
        raise InputError(
            f"A phase_diagram plot takes two elements, and subject has {len(system)}. Pass a binary ({examples}). "
            "For a larger alloy an extrapolated liquidus would be unreliable, but kind='ternary' marks the eutectics."
        )
    if not (diagram := get_binary_diagram(system)):
        raise InputError(f"{describe_missing_diagrams(system)} Use kind='map' for its glasses and predicted Dmax.")

    predictor, dmax = FigurePredictor.from_model_name(model), parse_quantity(DMAX)
    request = parse_map_request(subject, dmax, predictor, batch=batch, bounds=bounds, zoom=False)
    dmax_map, *outcome_maps = (
        build_map(request, quantity, predictor) for quantity in (dmax, *_list_panel_quantities("ternary", "", RIBBON))
    )
    marks = [
        mark for mark in query_nearby_marks(predictor.catalog, request.section, PlotQuantity("tl_k")) if mark.value
    ]
    liquidus_marks = list(compress(marks, dmax_map.contains_alloys([mark.alloy for mark in marks])))
    report = PhaseDiagramReport(diagram, dmax_map, outcome_maps, liquidus_marks)
    return _SummarizedFigure(draw_phase_diagram(report), [*report.summarize(), *request.notes], dmax_map.provenance)


def _plot_progress(system: System, property_text: str) -> _SummarizedFigure:
    from mgtools.plots.progress import draw_progress

    progress = build_progress(get_catalog(), system, parse_quantity(property_text))
    provenance = Provenance("none", None, progress.catalog_fingerprint)
    return _SummarizedFigure(draw_progress(progress), progress.summarize(), provenance)


def _plot_tradeoff(system: System, property_text: str, route: Route, model: str) -> _SummarizedFigure:
    from mgtools.plots.tradeoff import draw_tradeoff

    tradeoff = build_tradeoff(system, parse_quantity_pair(property_text, route), FigurePredictor.from_model_name(model))
    return _SummarizedFigure(draw_tradeoff(tradeoff), tradeoff.summarize(), tradeoff.provenance)


def _plot_candidates(base: System, ranking: RankingResult) -> _SummarizedFigure:
    from mgtools.plots.periodic_table import draw_candidates

    scores = {entry.added[0]: entry.score for entry in ranking.candidates}
    known = [entry.added[0] for entry in ranking.known]
    failed = [entry.added[0] for entry in ranking.candidates if entry.status == "failed"]
    caption = element_plots.format_ranking_caption(ranking, len(known))
    return _SummarizedFigure(
        draw_candidates(base, scores, known, failed, rank_label_count=NUMBERED_CANDIDATE_COUNT, caption=caption),
        element_plots.describe_ranking(ranking, NUMBERED_CANDIDATE_COUNT, len(known)),
        Provenance(ranking.model, ranking.model_note, ranking.catalog),
    )


def _plot_network(base: System, ranking: RankingResult) -> _SummarizedFigure:
    from mgtools.plots.networks import draw_neighbourhood

    if len(base) > MAX_NETWORK_BASE_ELEMENTS:
        raise InputError(
            f"subject has {len(base)} elements, and a network plot takes up to {MAX_NETWORK_BASE_ELEMENTS}. "
            f"Remove minor ones."
        )
    catalog = get_catalog()
    known = [entry.added[0] for entry in ranking.known[:MAX_NETWORK_GLASSES]]
    candidates = [entry.added[0] for entry in ranking.candidates[:MAX_NETWORK_CANDIDATES]]
    caption = element_plots.format_ranking_caption(ranking, MAX_NETWORK_GLASSES)
    figure = draw_neighbourhood(base, known, candidates, list_known_glasses(catalog, 2, 3), caption)

    summary = element_plots.describe_ranking(ranking, MAX_NETWORK_CANDIDATES, MAX_NETWORK_GLASSES)
    if len(base) > 1:
        summary.insert(0, element_plots.describe_base(ranking, is_known=base in list_known_glasses(catalog, len(base))))
    return _SummarizedFigure(figure, summary, Provenance(ranking.model, ranking.model_note, ranking.catalog))


def _plot_embedding_map(system: System, name: str) -> _SummarizedFigure:
    from mgtools.plots.embedding_map import compute_principal_components, draw_embedding_map

    catalog, embedding = get_catalog(), sets.load_embedding_set(sets.DEFAULT_SET_NAME if name == "default" else name)
    symbols = sorted({*list_network_elements(catalog), *system})
    directions = embedding.compute_centered_unit_vectors(symbols)
    all_cosines = find_nearest_elements(embedding, symbols, NEAREST_ELEMENT_COUNT)
    cosines = {symbol: all_cosines[symbol] for symbol in system}

    caption = element_plots.format_embedding_caption(embedding)
    nearest_symbols = {symbol: list(row) for symbol, row in cosines.items()}
    variance_fraction = float(compute_principal_components(directions)[1].sum())
    return _SummarizedFigure(
        draw_embedding_map(symbols, directions, "PCA", caption=caption, nearest_neighbours=nearest_symbols),
        element_plots.describe_embedding_map(embedding, len(symbols), variance_fraction, cosines),
        Provenance(embedding.card.name, None, catalog.fingerprint),
    )
