import gc
import io
import os
import re
import subprocess
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from matplotlib.figure import Figure
from PIL import Image

import mgtools
from mgtools.garbage_collection import disable_garbage_collector
from mgtools.server.testing import connect_client


@pytest.mark.parametrize(
    "arguments",
    [
        {"kind": "ternary", "subject": "Al-Cu-Zr"},
        {"kind": "ternary", "subject": "Co-V-Zr", "route": "deposited"},
        {"kind": "ternary", "subject": "Kupfer-Zirconium"},
        {"kind": "ternary", "subject": "Al-Cu-Ni-Zr", "property": "Tg"},
        {"kind": "map", "subject": "Ag-Cu-W"},
        {"kind": "map", "subject": "Zr60Cu30Al10", "bounds": "Cu > 45, Zr > 45"},
        {"kind": "phase_diagram", "subject": "Ni80P20", "bounds": "P < 40", "batch": ["Ni82P18"]},
        {"kind": "phase_diagram", "subject": "Cu-Ni"},
        {"kind": "map", "subject": "Zr46Cu46Al8", "vary": "Zr, Al", "batch": ["Zr44Cu46Al10"]},
        {"kind": "tradeoff", "subject": "Ag-Cu-Zr", "property": "cost vs Tg"},
        {"kind": "candidates", "subject": "Zr"},
        {"kind": "network", "subject": "Al-Cu-Zr"},
        {"kind": "embedding"},
    ],
)
def test_plot_returns_small_png_and_summary(arguments):
    with connect_client() as client:
        reply = client.call_tool("plot", arguments)
    text, image = reply.content

    assert len(image.data) < 300_000
    assert Image.open(io.BytesIO(b64decode(image.data))).format == "PNG"
    assert re.search(r"\d", " ".join(reply.structured_content["summary"]))
    assert len(text.text) < 2500


def test_candidates_summary_matches_filtered_ranking():
    ranking = mgtools.recommend_partners("Cu-Zr", exclude=["precious"])
    summary = " ".join(mgtools.plot("candidates", "Cu-Zr", exclude=["precious"]).summary)

    assert re.findall(r"(\w+) \((-?\d+\.\d\d)", summary) == [(c.added[0], f"{c.score:.2f}") for c in ranking.candidates]
    assert ", ".join(entry.added[0] for entry in ranking.known) in summary


def test_starred_alloy_probabilities_match_assess_alloy():
    assessed = mgtools.assess_alloy("Zr60Cu30Al10", route="melt-spun")
    reported_probabilities = re.findall(
        r"At Zr60Cu30Al10: (\d\.\d+)", " ".join(mgtools.plot("ternary", "Zr60Cu30Al10").summary)
    )

    assert list(map(float, reported_probabilities)) == [assessed.glass_probability, assessed.bulk_probability]


def test_user_record_is_counted_in_measured_compositions():
    assert "Measured compositions: none" in mgtools.plot("ternary", "Ir-Li").summary[0]
    mgtools.record_experiment("Ir40Li60", "crystal", "melt-spun")
    assert "Measured compositions: 1 crystal" in mgtools.plot("ternary", "Ir-Li").summary[0]


def test_concurrent_plots_equal_sequential_plots():
    subjects = ["Cu", "Zr", "Cu", "Zr"]
    with ThreadPoolExecutor(4) as pool:
        images = [result.png for result in pool.map(lambda subject: mgtools.plot("network", subject), subjects)]

    assert images[0] == images[2] == mgtools.plot("network", "Cu").png != images[1] == images[3]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"kind": "map", "subject": "Al-Cu-Ni-Zr", "vary": "Zr"}, "vary takes two or three"),
        ({"kind": "map", "subject": "Cu50Zr50", "vary": "Fe, B"}, "too little of B, Fe"),
        ({"kind": "map", "subject": "Cu-Zr", "property": "colour"}, "not a property"),
        ({"kind": "map", "subject": "Cu-O-Zr"}, "only the metals and metalloids"),
        ({"kind": "map", "subject": "Al-Cu-Zr", "bounds": "Ni > 5"}, "among those that vary: Al, Cu, Zr"),
        ({"kind": "map", "subject": "Al-Cu-Zr", "bounds": "Cu > 60, Zr > 60"}, "no alloy on the map"),
        ({"kind": "map", "subject": "Al-Cu-Zr", "bounds": "Zr > 60 wt.%"}, "Give at.%"),
        ({"kind": "phase_diagram", "subject": "Zr50Cu40Al10"}, "Pass a binary (Al-Cu, Al-Zr, Cu-Zr)"),
        ({"kind": "phase_diagram", "subject": "Ir-Ta"}, "does not rule out a eutectic"),
        ({"kind": "network", "subject": "Cu-Zr", "property": "tg_k"}, "takes no property"),
        ({"kind": "progress", "subject": "Cu-Zr"}, "no melt in Cu-Zr"),
        ({"kind": "tradeoff", "subject": "Cu-Zr"}, "two properties"),
        ({"kind": "tradeoff", "subject": "Cu-Zr", "property": "saturation"}, "no trade-off"),
        ({"kind": "ternary", "subject": "Cu"}, "two or three elements"),
        ({"kind": "network"}, "needs a subject"),
        ({"kind": "candidates", "subject": "Si-O"}, "only the metals and metalloids"),
        ({"kind": "embedding", "model": "nothing"}, "There are: magpie"),
    ],
)
def test_invalid_plot_arguments_report_cause(arguments, expected_message):
    with connect_client() as client:
        assert expected_message in client.call_expecting_error("plot", **arguments)


def test_plot_imports_matplotlib_lazily_and_no_optional_dependency():
    script = """
import sys, mgtools
mgtools.plot
assert "matplotlib" not in sys.modules
for kind in ("map", "ternary", "phase_diagram", "candidates", "network", "embedding"):
    mgtools.plot(kind, "Cu-Zr")
print(*sys.modules)
"""
    loaded_modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "matplotlib" in loaded_modules
    assert not {"matplotlib.pyplot", "torch", "scipy", "sklearn", "pandas"} & set(loaded_modules)


def test_map_summary_reports_missing_castings_and_extrapolation():
    assert "absence of reports" in mgtools.plot("ternary", "Al-Ce-Fe").model_dump_json()
    assert "is a guess" in mgtools.plot("ternary", "C-Fe-P").model_dump_json()
    assert "is a guess" not in mgtools.plot("ternary", "Cu-Zr").model_dump_json()


def test_map_of_film_shows_probability_and_no_melting_hazard():
    film, ribbon = (" ".join(mgtools.plot("map", "Ni-Ta", route=route).summary) for route in ("deposited", "melt-spun"))

    assert film.startswith("Glass as film")
    assert "boil" in ribbon
    assert "boil" not in film


def test_alloy_outside_training_data_is_unknown_not_unlikely():
    assessed = mgtools.assess_alloy("Ir40Li60")
    assert assessed.outside_training
    assert f"At Li60Ir40: unknown ({assessed.glass_probability:g})" in mgtools.plot("ternary", "Ir40Li60").summary[0]
    assert "likely" not in mgtools.plot("map", "Ir40Li60").summary[0]


def test_embedding_plot_does_not_depend_on_hash_seed():
    script = "import sys, mgtools; sys.stdout.buffer.write(mgtools.plot('embedding', 'Cu').png)"
    first_png, second_png = (
        subprocess.run(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout
        for seed in ("1", "2")
    )
    assert first_png == second_png


def test_plot_frees_its_figure():
    gc.collect()
    with disable_garbage_collector():
        initial_count = sum(type(item) is Figure for item in gc.get_objects())
        mgtools.plot("candidates", "Cu-Zr")
        assert sum(type(item) is Figure for item in gc.get_objects()) == initial_count
