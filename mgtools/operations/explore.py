"""`explore`: a composition map as data for the interactive view, with the same content as a text summary."""

from typing import Annotated

from pydantic import Field

from mgtools.chemistry.systems import format_system_name
from mgtools.operations.declaration import operation
from mgtools.operations.map_builder import build_default_map, build_map
from mgtools.operations.map_predictions import FigurePredictor
from mgtools.operations.map_request import BatchArgument, VaryArgument, ZoomArgument, parse_map_request
from mgtools.reports.maps.captions import describe_maps
from mgtools.reports.maps.quantities import GLASS, parse_quantity
from mgtools.reports.maps.view_data import Exploration, build_map_view, select_view_contents


@operation("explore")
def explore(
    subject: Annotated[str, Field(description="System or alloy.")],
    property: Annotated[str, Field(description="As in plot.")] = "",
    vary: VaryArgument = "",
    batch: BatchArgument = [],
    model: Annotated[str, Field(description="Alloy model.")] = "default",
    bounds: ZoomArgument = "",
) -> Exploration:
    """plot's map, interactive. It may not appear: tell the summary."""
    quantity, predictor = parse_quantity(property), FigurePredictor.from_model_name(model)
    request = parse_map_request(subject, quantity, predictor, vary=vary, batch=batch, bounds=bounds)
    composition_map = (build_map if property.strip() else build_default_map)(request, quantity, predictor)
    quantity, section, window = composition_map.quantity, composition_map.section, composition_map.window

    contents = select_view_contents(composition_map)
    grid_percents = section.append_held_amounts(window.build_grid())
    predictions = [composition_map.values.select_rows(composition_map.is_window_step)]
    if contents.alloys:
        predictions.append(
            predictor.predict_percents(quantity, section.symbols, section.extract_amounts(contents.alloys))
        )
    property_names = predictor.list_applicable_properties(section.symbols, grid_percents)
    property_names += [quantity.name] * (quantity.name != GLASS)

    return Exploration(
        subject=format_system_name(composition_map.system),
        summary=[*describe_maps([composition_map]), *request.notes],
        **composition_map.provenance._asdict(),
        arguments={
            "subject": request.starred.formula if request.starred else format_system_name(section.varied),
            "vary": format_system_name(section.varied),
            "batch": [melt.alloy.formula for melt in request.batch] if batch else [],
            "model": composition_map.provenance.model,
            "bounds": ", ".join(
                f"{symbol} >= {low:g}" for symbol, low in zip(section.varied, window.lows, strict=True)
            ),
        },
        view=build_map_view(composition_map, contents, predictions, property_names),
    )
