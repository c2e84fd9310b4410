"""What the view draws, and how it follows the host and the user's records."""

import pytest

import mgtools
from mgtools.catalog.phase_diagrams import get_binary_diagram
from mgtools.reports.maps.marks import MARKER_LABELS

MARKUP_NOTE = '<b>bright</b> rod <img src=x onerror="document.title=1"> & </script>'


def get_background(host):
    return host.locate("body").evaluate("body => getComputedStyle(body).backgroundColor")


def test_map_has_named_colour_bar_peak_and_edge_eutectics(host):
    result = host.open_view("Al-Cu-Zr")
    assert "Dmax (mm)" in host.get_text("#color-bar")
    [(_, peak, *_)] = host.list_markers('[data-marker="extreme"]')
    assert f"at {peak}" in result["summary"][0]
    assert host.selection == peak

    eutectic = max(get_binary_diagram(("Cu", "Zr")).eutectics, key=lambda eutectic: eutectic.depth)
    [(*_, x, y)] = host.list_markers(f'[data-composition="{eutectic.composition.formula}"][data-marker="eutectic"]')
    # The Cu-Zr edge runs from the corner (395, 326) to (220, 23).
    assert (395 - x) / 175 == pytest.approx((326 - y) / 303, abs=1e-3)
    host.page.mouse.move(*host.to_page_position(x, y))
    assert f"{eutectic.temperature_k:.0f} K" in host.wait_for_text("#readout", "Cu-Zr eutectic")


def test_eutectic_is_drawn_outside_edge_that_marks_cover(host):
    host.open_view("B-Fe-Si")
    marker = host.locate('#map [data-marker="eutectic"][data-composition*="B"]').first
    box, (_, edge_y) = marker.bounding_box(), host.to_page_position(0, 326)
    assert box["y"] + box["height"] / 2 > edge_y + 4
    host.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    host.wait_for_text("#readout", "B-Fe eutectic")


def test_batch_marker_does_not_hide_user_melt(host):
    mgtools.record_experiment("Zr60Cu30Al10", "glass", "cast", size_mm=2)
    host.open_view("Al-Cu-Zr", batch=["Zr60Cu30Al10", "Cu60Zr35Al5"])
    fills = host.locate('#map [data-marker="batch"]').evaluate_all(
        "markers => markers.map(marker => getComputedStyle(marker).fill)"
    )
    assert [fill == "none" for fill in fills] == [True, False]


def test_each_outcome_has_distinct_symbol_and_note_is_not_parsed_as_html(host):
    for index, outcome in enumerate(["glass", "partial", "crystal", "quasicrystal"]):
        mgtools.record_experiment(
            f"Zr{36 + 8 * index}Cu{58 - 8 * index}Y6", outcome, "cast", size_mm=2, note=MARKUP_NOTE
        )
    host.open_view("Cu-Y-Zr", theme="dark")

    paths = host.locate('#map [data-marker^="user"]').evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    assert len(set(paths)) == 4
    assert all(
        MARKER_LABELS[name] in host.get_text("#legend") for name, *_ in host.list_markers('[data-marker^="user"]')
    )
    assert host.list_markers('[data-marker="batch"]')
    host.select_composition("Cu50Zr44Y6")
    assert MARKUP_NOTE in host.get_text("#readout")
    assert host.locate("img").count() == 0


def test_failed_casting_is_marked_and_nearest_on_map_of_ribbons(host):
    mgtools.record_experiment("Zr50Cu44Y6", "crystal", "cast", size_mm=3)
    mgtools.record_experiment("Zr56Cu38Y6", "glass", "cast", size_mm=1)
    host.open_view("Cu-Y-Zr", property="glass")
    host.select_composition("Zr51Cu43Y6")

    assert [formula for _, formula, *_ in host.list_markers('[data-marker="other-route"]')] == ["Zr50Cu44Y6"]
    assert "Zr50Cu44Y6, 1 at.% away\n\ncrystal at 3 mm" in host.get_text("#readout")


@pytest.mark.parametrize("trigger", ["assess", "pointer"])
def test_new_record_redraws_open_map(host, trigger):
    host.open_view("Al-Cu-Zr")
    host.select_composition("Zr49Cu36Al15")
    previous_prediction = host.get_text("#prediction")
    mgtools.record_experiment("Zr49Cu36Al15", "crystal", "cast", size_mm=3)

    if trigger == "assess":
        host.click_button("Assess")
    else:
        # Advance the clock past the minimum interval between two checks.
        host.locate("body").evaluate("() => { const nowMs = Date.now(); Date.now = () => nowMs + 60_000; }")
        host.locate("body").dispatch_event("pointerenter")
    host.wait_for_text("#status", "Your records have changed")
    assessed = mgtools.assess_alloy("Zr49Cu36Al15", route="cast")
    assert assessed.summary in host.wait_for_text("#assessment", "your record")
    assert previous_prediction != host.get_text("#prediction")
    assert f"{assessed.dmax_mm.low:g} to {assessed.dmax_mm.high:g}" in host.get_text("#prediction")
    assert host.list_markers('[data-marker="user-crystal"]')


@pytest.mark.parametrize("property_name", ["glass", "dmax_mm"])
def test_curve_has_labelled_rows_and_legend(host, property_name):
    host.open_view("Cu-Zr", property=property_name, theme="dark" if property_name == "glass" else "light")
    row_heights = dict(
        host.locate("#map .row-label").evaluate_all(
            "labels => labels.map(label => [label.textContent, +label.getAttribute('y')])"
        )
    )
    for marker_name in ("published-glass", "published-crystal"):
        heights = [y for *_, y in host.list_markers(f'[data-marker="{marker_name}"]')]
        assert max(heights) == pytest.approx(row_heights[marker_name.removeprefix("published-")])
    assert row_heights["glass"] != row_heights["crystal"]
    assert ("80% range" in host.get_text("#legend")) == (property_name == "dmax_mm")


def test_film_outside_training_data_is_unknown_and_has_no_melting_hazard(host):
    host.open_view("Ir40Li60", property="glass")
    assert "boil" in host.get_text("#hazards")
    host.select_property("film")

    assert "boil" not in host.locate("#hazards").text_content()
    assert "unknown (" in host.wait_for_text("#prediction", "film")
    assert "unknown: outside the training data" in host.get_text("#legend")


@pytest.mark.parametrize(("subject", "theme"), [("Be-Ti-Zr", "light"), ("Cu-Zr", "dark")])
def test_narrow_view_fits_and_brings_assessment_into_view(host, subject, theme):
    host.open_view(subject, theme=theme, width_px=380, height_px=560)
    host.page.mouse.click(*host.to_page_position(240, 220))
    host.wait_for_text("#assessment h2", "Assessment")
    host.wait_for_resize()

    assert host.locate("html").evaluate("html => html.scrollWidth") == 380
    host.locate("#assessment").evaluate(
        """panel => new Promise((resolve, reject) => {
            new IntersectionObserver(([entry]) => entry.intersectionRatio > 0.95 && resolve(), { threshold: 0.96 })
                .observe(panel);
            setTimeout(reject, 20_000, "The assessment is outside the viewport.");
        })"""
    )


def test_view_declares_display_modes_and_follows_host_theme(host):
    host.open_view("Zr55Cu30Al10Ni5", theme="dark")
    assert host.page.evaluate("bridge.getAppCapabilities()") == {"availableDisplayModes": ["inline"]}
    assert get_background(host) == "rgb(31, 31, 30)"

    context = {"theme": "light", "styles": {"variables": {"--color-background-primary": "rgb(250, 249, 245)"}}}
    host.page.evaluate("context => bridge.setHostContext(context)", context)
    # The view handles messages in order, so it has applied the theme when it answers.
    assert host.page.evaluate("bridge.teardownResource({})") == {}
    assert get_background(host) == "rgb(250, 249, 245)"


def test_section_works_without_structured_content(host):
    host.omits_structured_content = True
    host.open_view("Zr55Cu30Al10Ni5")
    host.select_property("youngs_modulus_gpa")

    assert "Young's modulus in Al-Cu-Zr with 5 at.% Ni" in host.get_text("#title")
    assert host.selection == "Zr55Cu30Al10Ni5"
    assert not host.list_markers('[data-marker="eutectic"]')


def test_tool_error_is_displayed(host):
    host.open_view("Cu")
    assert "two or three elements" in host.get_text("#status")
