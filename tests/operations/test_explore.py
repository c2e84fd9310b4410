"""`explore` and its view resource, through an MCP client. tests/browser runs the view in a browser."""

import json
import re

import pytest

import mgtools
from mgtools.chemistry.compositions import parse_composition
from mgtools.cli import main
from mgtools.operations.map_predictions import FigurePredictor
from mgtools.reports.maps.captions import NO_ROD_NOTE
from mgtools.reports.maps.quantities import parse_quantity
from mgtools.server.testing import connect_client


def list_formulas(view):
    """Return the composition of each row of `view["columns"]`, for a map of three elements."""
    steps, held = view["steps"], "".join(f"{symbol}{percent:g}" for symbol, percent in view["held"].items())
    counts = [
        (steps - second - third, second, third) for second in range(steps + 1) for third in range(steps + 1 - second)
    ]
    grid = [
        held
        + "".join(
            f"{symbol}{low + count * view['step']:g}"
            for symbol, low, count in zip(view["varied"], view["lows"], point, strict=True)
        )
        for point in counts
    ]
    landmarks = [landmark["composition"] for landmark in view["landmarks"]]
    return grid + landmarks + [formula for formula, _, markers, *_ in view["measured"] if markers]


def predict_unrounded(formula, name, key):
    values = FigurePredictor.from_model_name("default").predict_alloys(
        parse_quantity(name), [parse_composition(formula)]
    )
    return getattr(values, key)[0]


def parse_column(view, name):
    return [None if cell == "-" else float(cell) for cell in view["columns"][name].split()]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_only_explore_links_self_contained_view_resource(mode):
    with connect_client(mode=mode) as client:
        [(name, meta)] = [(tool.name, tool.meta) for tool in client.list_tools().tools if tool.meta]
        [page] = client.read_resource(meta["ui"]["resourceUri"]).contents
        resource_uris = [resource.uri for resource in client.list_resources().resources]

    assert name == "explore"
    assert page.uri in resource_uris
    assert page.mime_type == "text/html;profile=mcp-app"
    assert page.meta["ui"]["availableDisplayModes"] == ["inline"]
    assert page.text.startswith("<!doctype html>")
    assert not re.search(r"https?:|\bsrc=|\bhref=|@import|innerHTML|\n(import|export) ", page.text)


def test_text_content_equals_structured_content_and_plot_summary():
    with connect_client() as client:
        reply = client.call_tool("explore", {"subject": "Al-Cu-Zr"})

    assert json.loads(reply.content[0].text) == reply.structured_content
    assert reply.structured_content["summary"] == mgtools.plot("map", "Al-Cu-Zr").summary
    assert re.match(r"Predicted Dmax .* highest [\d.]+ mm \(80% range", reply.structured_content["summary"][0])


@pytest.mark.parametrize(
    ("subject", "name"),
    [
        ("Zr55Cu30Al10Ni5", "tg_k"),
        ("Al-Cu-Zr", "dmax_mm"),
        ("B-Fe-Si", "saturation_t"),
        ("Ag-Cu-Zr", "cost_usd_kg"),
        ("Cu-Gd-Mg", "bulk"),
        ("Al-Ni-W", "film"),
    ],
)
def test_grid_points_and_marks_have_the_numbers_of_assess_alloys(subject, name):
    mgtools.record_experiment("Zr49Cu36Al15", "crystal", "cast", size_mm=3)
    view = mgtools.explore(subject, name, batch=["Cu50Zr50"]).model_dump()["view"]
    formulas, caveats = list_formulas(view), view["columns"]["caveat"].split()
    columns = {key: parse_column(view, key) for key in ("value", "low", "high") if key in view["columns"]}
    assert len(formulas) == len(columns["value"]) == len(caveats)

    rows = [*range(0, len(formulas), 7), len(formulas) - 1]
    alloys = mgtools.assess_alloys([formulas[row] for row in rows], route=view["route"]).alloys
    compared_count = 0
    for row, assessed in zip(rows, alloys, strict=True):
        numbers = [column[row] for column in columns.values()]
        expected = getattr(assessed, name, assessed.glass_probability)
        assert (caveats[row] == "o") == assessed.outside_training
        if numbers[0] is None:
            continue
        if view["route"] == "cast" and not assessed.outside_training:
            assert (caveats[row] == "n") == (not assessed.cast_nearby)
        if expected is None:
            # Both say "under 1 mm".
            assert name == "dmax_mm" and numbers[0] <= 1 and assessed.bulk_probability <= 0.5
        else:
            expected_numbers = [expected.value, expected.low, expected.high] if "low" in columns else [expected]
            for key, number, expected_number in zip(("median", "low", "high"), numbers, expected_numbers, strict=False):
                if number != expected_number:
                    # Float32 arithmetic depends on the batch by about 2e-5, which can decide a rounding tie.
                    tie = (number + expected_number) / 2
                    assert predict_unrounded(formulas[row], name, key) == pytest.approx(tie, rel=5e-5)
                    assert number == pytest.approx(expected_number, abs=0.101, rel=0.0101)
            compared_count += 1
    assert compared_count >= 5


def test_returned_arguments_work_with_every_property_choice():
    with connect_client() as client:
        first_result = client.call("explore", subject="B-Fe-Nb-Si", vary="Fe B", batch=["Fe72B20Si4Nb4"])
        for name in first_result["view"]["choices"]:
            view = client.call("explore", **first_result["arguments"], property=name)["view"]
            assert view["property"] == name
            assert all(view[key] == first_result["view"][key] for key in ("held", "lows", "step", "steps"))

    assert "saturation_t" in first_result["view"]["choices"]
    assert "saturation_t" not in mgtools.explore("Cu-Zr").view.choices


def test_ten_element_system_with_no_record_is_sectioned_through_best_prediction():
    result = mgtools.explore("Al-Co-Cr-Cu-Fe-Nb-Ni-Ti-Y-Zr")
    assert len(result.view.held) == 7
    assert "the best predicted" in result.summary[-1]


def test_result_with_many_long_user_notes_fits_size_limit():
    rows = [
        f"Zr{zr}Cu{100 - zr - al}Al{al},glass,cast,2,690,{zr} {al} <b>{'é' * 60}"
        for zr in range(40, 60)
        for al in range(4, 14)
    ]
    mgtools.record_table("\n".join(["composition,outcome,route,size_mm,tg_k,note", *rows]))
    result = mgtools.explore("Al-Cu-Zr", "tg_k")

    assert len(result.model_dump_json()) < 40_000
    assert result.view.measured_left_out >= 140
    assert f"for lack of space: {result.view.measured_left_out}." in " ".join(result.view.omissions)
    assert f"59 13 <b>{'é' * 60}" in result.view.texts
    assert "Your lab's melts on the map: 200 glass." in result.summary


def test_command_prints_summary_without_grid(capsys):
    main(["explore", "Cu-Zr"])
    stdout = capsys.readouterr().out
    assert "Predicted Dmax in Cu-Zr" in stdout
    assert "columns" not in stdout


def test_default_map_shows_ribbon_probability_unless_it_has_rods():
    ribbons = mgtools.explore("B-Fe-Si")
    assert ribbons.summary[0].startswith("Glass as ribbon") and NO_ROD_NOTE in ribbons.summary
    assert mgtools.plot("map", "B-Fe-Si").summary == ribbons.summary
    assert mgtools.explore("B-Fe-Si", property="dmax").summary[0].startswith("Predicted Dmax")
    assert mgtools.explore("Cu-Zr").summary[0].startswith("Predicted Dmax")

    mgtools.record_table("composition,outcome,route,size_mm\nFe75B15Si10,crystal,cast,1")
    assert mgtools.explore("B-Fe-Si").summary[0].startswith("Predicted Dmax")
