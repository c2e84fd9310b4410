from statistics import NormalDist

import pytest

import mgtools
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import parse_composition
from mgtools.chemistry.elements import ELEMENTS
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.server.testing import connect_client


@pytest.fixture(scope="module")
def client():
    with connect_client() as connected:
        yield connected


def get_amounts(suggestion):
    return parse_composition(suggestion["composition"]).atomic_percent


def list_new_rows(result):
    return [row for row in result["suggestions"] if not row.get("measured_to_meet")]


def test_property_aim_within_limits(client):
    request = {"system": "Zr or Ti", "exclude": "Be, Ni", "require": "dmax_mm >= 5, supercooled_range_k >= 60"}
    result = client.call("suggest_compositions", aim="min youngs_modulus_gpa", **request)
    stiff = client.call("suggest_compositions", aim="max youngs_modulus_gpa", **request)

    for row in result["suggestions"]:
        alloy = get_amounts(row)
        assert not {"Be", "Ni"} & set(alloy) and max(alloy.values()) in (alloy.get("Zr"), alloy.get("Ti"))
    for row in list_new_rows(result):
        assert row["meets_probability"] >= 0.4
        assert row["dmax_mm"]["value"] >= 5 and row["supercooled_range_k"]["value"] >= 60
    assert (
        list_new_rows(result)[0]["youngs_modulus_gpa"]["value"]
        < list_new_rows(stiff)[0]["youngs_modulus_gpa"]["value"] - 5
    )


def test_saturation_aim_lists_measured_alloy_first(client):
    result = client.call("suggest_compositions", system="Fe-based", require="dmax_mm >= 1", aim="max saturation_t")
    assert result["suggestions"][0]["measured_to_meet"] and "saturation 1." in str(result["suggestions"][0])
    assert all(row["saturation_t"]["value"] > 1.3 and row["bulk_probability"] >= 0.4 for row in list_new_rows(result))


def test_measured_alloys_precede_new_ones(client):
    result = client.call("suggest_compositions", require="Tg > 1,000 K")

    assert result["require"] == "tg_k > 1000"
    flags = [row.get("measured_to_meet", False) for row in result["suggestions"]]
    assert flags[:2] == [True, True] and not flags[-1] and flags == sorted(flags, reverse=True)
    for row in result["suggestions"][:2]:
        assert mgtools.search_catalog(row["composition"], require="tg_k >= 1000").total and row["reference"]
    assert all(row["tg_k"]["value"] > 1000 for row in list_new_rows(result))


@pytest.mark.parametrize(("symbol", "min_percent", "system"), [("Pt", 85, "Pt-based"), ("Pt", 85, ""), ("Au", 75, "")])
def test_weight_bound_holds(client, symbol, min_percent, system):
    result = client.call("suggest_compositions", system=system, bounds=f"{symbol} >= {min_percent} wt.%")
    for row in result["suggestions"]:
        masses = {element: percent * ELEMENTS[element].mass for element, percent in get_amounts(row).items()}
        assert 100 * masses[symbol] / sum(masses.values()) >= min_percent
    first = result["suggestions"][0]
    assert first["status"] == "measured" and "mm (cast" in first["evidence"] and result["thickest_on_record"]


def test_fluxed_family_gets_measured_rods_first_and_a_caution(client):
    result = client.call("suggest_compositions", system="Cu-Ni-P-Pt", require="dmax_mm >= 5")
    assert result["suggestions"][0]["measured_to_meet"] and "Flux the melt" in str(result["notes"])

    plan = client.call("plan_melts", system="Cu-Ni-P-Pt", bounds="P 18-23, Pt >= 40", sizes_mm=[1])
    assert "Flux the melt" in str(plan["notes"]) and plan["melts"][0]["glass_probability_at_size"] > 0.8


def test_meets_probability_matches_assessment(client):
    result = client.call("suggest_compositions", system="Al-Cu-Zr", require="dmax_mm >= 4, tg_k >= 720")
    for row in result["suggestions"]:
        assessed = client.call("assess_alloy", composition=row["composition"], size_mm=4)
        tg = row["tg_k"]
        tg_probability = 1 - NormalDist(tg["value"], (tg["high"] - tg["low"]) / 2.563).cdf(720)
        assert row["meets_probability"] == pytest.approx(
            assessed["glass_probability_at_size"] * tg_probability, abs=0.04
        )


def test_relaxation_makes_specification_feasible(client):
    result = client.call("suggest_compositions", system="Cu-Mg-Y", require="dmax_mm >= 1, tg_k >= 900")
    obstacle = result["in_the_way"][0]
    assert obstacle["limit"] == "tg_k >= 900" and "In the way: tg_k >= 900" in str(result["notes"])

    relaxed = client.call("suggest_compositions", system="Cu-Mg-Y", require=f"dmax_mm >= 1, {obstacle['relaxed_to']}")
    assert "in_the_way" not in relaxed and max(row["meets_probability"] for row in list_new_rows(relaxed)) >= 0.5


def test_reports_unattainable_constraints(client):
    require = "dmax_mm >= 2, tg_k >= 900, hardness_hv >= 1200"
    result = client.call("suggest_compositions", system="Cu-Mg-Y", require=require)
    assert "on its own: tg_k >= 900; hardness_hv >= 1200." in result["notes"][1]


def test_near_equal_has_five_elements(client):
    result = client.call("suggest_compositions", near_equal=True, require="dmax_mm >= 1")
    for alloy in map(get_amounts, result["suggestions"]):
        assert len(alloy) >= 5 and all(abs(percent - 100 / len(alloy)) <= 5.01 for percent in alloy.values())


@pytest.mark.parametrize("system", ["Zr-based", "Al-Co-Cu-Fe-Nb-Ni-Ti-Zr"])
def test_max_elements_is_honoured(client, system):
    result = client.call("suggest_compositions", system=system, max_elements=3, require="dmax_mm >= 3, cost < 60")
    assert all(len(get_amounts(row)) <= 3 and row["cost_usd_kg"] <= 60 for row in result["suggestions"])


@pytest.mark.parametrize("system", ["Ir-Ni-Ta", "Ag-Cu-Zr", "B-Co-Ta", "Nb-Ni-Sn", "Cu-Nb-Zr"])
def test_new_ternaries_have_no_traces(client, system):
    result = client.call("suggest_compositions", system=system)
    assert all(round(min(get_amounts(row).values())) >= 5 for row in result["suggestions"] if row["status"] == "new")


@pytest.mark.parametrize(("base", "exclude"), [("Ti", "Be, Ni"), ("Cu", "Zr"), ("Ni", "precious")])
def test_base_search_matches_thickest_rod(client, base, exclude):
    result = client.call("suggest_compositions", system=f"{base}-based", exclude=exclude)
    formula = result["thickest_on_record"][0]["evidence"].partition(":")[0]
    expected = client.call("assess_alloy", composition=formula)["dmax_mm"]["value"]
    assert result["suggestions"][0]["dmax_mm"]["value"] >= 0.8 * expected


def test_rare_earths_count_together_against_base(client):
    for alloy in map(get_amounts, client.call("suggest_compositions", system="Al-based")["suggestions"]):
        assert round(alloy["Al"]) >= 50


def test_partners_occur_in_measured_glasses_of_base(client):
    result = client.call("suggest_compositions", system="Al-based", aim="max yield_strength_mpa", bounds="Al >= 80")
    for symbol in {symbol for row in result["suggestions"] for symbol in get_amounts(row)}:
        where = f"major_element = 'Al' AND outcome = 'glass' AND list_contains(elements, '{symbol}')"
        assert mgtools.query_catalog(f"SELECT id FROM records WHERE {where} LIMIT 1").rows


def test_joint_base_contains_both_metals(client):
    for alloy in map(get_amounts, client.call("suggest_compositions", system="Ni-Nb-based")["suggestions"]):
        assert round(min(alloy["Ni"], alloy["Nb"])) >= 15 and max(alloy.values()) in (alloy["Ni"], alloy["Nb"])


def test_unmodelled_limit_lists_measured_alloys(client, monkeypatch):
    model = load_posterior(get_catalog()).model
    monkeypatch.setitem(vars(model), "predicted_quantities", tuple(set(model.predicted_quantities) - {"hardness_hv"}))
    result = client.call("suggest_compositions", system="Zr-based", require="hardness_hv >= 500")

    assert result["suggestions"][0]["measured_to_meet"] and "cannot predict hardness_hv" in str(result["notes"])
    assert all(row["meets_probability"] is None and row["hardness_hv"] is None for row in result["suggestions"])


def test_parent_evidence_names_best_case(client):
    parent = client.call("suggest_compositions", system="Vitreloy 105", add_percent=2, top_k=1)["parent"]
    assert "best-case Dmax 18 mm" in str(parent)


def test_versus_parent_is_ratio_of_predictions():
    mgtools.record_experiment("Cu50Zr43Al7", "glass", "cast", size_mm=12)
    result = mgtools.suggest_compositions("Cu50Zr43Al7", add_percent=4)
    for row in result.suggestions:
        assert row.versus_parent == pytest.approx(row.dmax_mm.value / result.parent.dmax_mm.value, abs=0.03)


def test_fluxed_rod_is_labelled(client):
    thickest = client.call("suggest_compositions", system="Cu-Ni-P-Pd")["thickest_on_record"][0]
    assert "fluxed" in thickest["evidence"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Say what to design"),
        ({"system": "Cu-Zr", "aim": "max colour"}, "aim is glass, dmax"),
        ({"system": "Cu-Zr", "aim": "tg_k"}, "'max tg_k' or 'min tg_k'"),
        ({"system": "Cu-Zr", "require": "cost > 5"}, "upper limit"),
        ({"system": "Cu-Zr", "aim": "dmax, max tg_k, min cost"}, "two different"),
        ({"system": "Cu-Zr", "aim": "glass, min cost"}, "Use dmax"),
        ({"system": "Cu-Zr", "require": "tg_k <= 0"}, "No glass can meet"),
        ({"system": "Cu-Zr or Ti"}, "Cannot read the bases"),
        ({"system": "Zr-based", "exclude": "Ni", "bounds": "Ni >= 5"}, "Ni has a bound"),
        *[
            ({"system": "Cu50Zr50", name: " " * 19_000 + "a"}, "characters")
            for name in ("system", "aim", "require", "bounds", "replace")
        ],
    ],
)
def test_rejects_invalid_specification(client, arguments, cause):
    assert cause in client.call_expecting_error("suggest_compositions", **arguments)


@pytest.mark.parametrize("arguments", [{"require": "saturation_t >= 1.1"}, {"aim": "max saturation_t"}])
def test_parent_without_prediction_is_not_compared(client, arguments):
    result = client.call("suggest_compositions", system="Fe40Cr20Co10Mo10B20", replace="Co", top_k=2, **arguments)

    assert result["parent"]["saturation_t"] is None
    assert (result["parent"]["meets_probability"] is None) == ("require" in arguments)
    assert not any("versus_parent" in row for row in result["suggestions"])
    assert "not compared with it" in str(result["notes"]) and "beat the parent" not in str(result["notes"])


def test_note_counts_measured_matches():
    def get_notes():
        return str(mgtools.suggest_compositions("Cu-Zr", require="dmax_mm >= 40", top_k=1).notes)

    mgtools.confirm_record(mgtools.record_experiment("Cu50Zr50", "glass", "cast", size_mm=45).id)
    assert "meet the limits: 1." in get_notes() and "shows more" not in get_notes()
    mgtools.confirm_record(mgtools.record_experiment("Cu30Zr70", "glass", "cast", size_mm=42).id)
    assert "shows more" in get_notes()


def test_boil_off_hazard_is_reported(client):
    result = client.call("suggest_compositions", system="Mg-based", exclude="not for implants", require="dmax_mm >= 2")
    assert "Zn boils off" in str(result["hazards"]) and "boil" not in result["searched"]


@pytest.mark.parametrize("system", ["Zr-based", "Ag-Al-Cu-Zr"])
def test_two_aims_return_non_dominated_alloys(client, system):
    result = client.call("suggest_compositions", system=system, aim="max dmax_mm, min cost_usd_kg")
    sizes_mm = [row["dmax_mm"]["value"] for row in result["suggestions"]]
    costs = [row["cost_usd_kg"] for row in result["suggestions"]]

    assert len(costs) == 5 and sizes_mm == sorted(sizes_mm, reverse=True) and costs == sorted(costs, reverse=True)
    assert sizes_mm[0] > 2 * sizes_mm[-1] and result["measured_front"][0]["measured"][0]["reference"]


def test_price_source_appears_only_where_cost_filters(client):
    assert "USGS 20" in str(client.call("suggest_compositions", system="Cu-Zr", max_usd_kg=50)["notes"])
    assert "USGS" not in str(client.call("suggest_compositions", system="Cu-Zr")["notes"])


def test_report_without_composition_is_listed_unless_excluded(client):
    def list_systems(**arguments):
        result = client.call("suggest_compositions", require="tg_k >= 1000, dmax_mm >= 1", **arguments)
        return [row["system"] for row in result.get("reported_systems", [])]

    assert "Ir-Ni-Ta" in list_systems()
    assert "Ir-Ni-Ta" not in list_systems(exclude="Ni") + list_systems(max_usd_kg=100)


def test_upper_limit_on_dmax_is_honoured(client):
    rows = client.call("suggest_compositions", system="Al-Cu-Zr", require="dmax_mm 1-2")["suggestions"]
    assert all(1 <= row["dmax_mm"]["value"] <= 2 for row in rows if not row.get("measured_to_meet"))


def test_pareto_front_stays_near_measured_rods(client):
    result = client.call("suggest_compositions", system="Ti-based", exclude="Be, Ni", aim="dmax, min density_g_cm3")
    assert not any("caution" in row or "outside_training" in row for row in result["suggestions"])


@pytest.mark.parametrize("route", ["melt-spun", "deposited"])
def test_refractory_base_keeps_partners_of_its_measured_glasses(client, route):
    rows = client.call("suggest_compositions", system="Ta-based", route=route)["suggestions"]
    assert any({"Ni", "Co", "Cu"} & set(get_amounts(row)) for row in rows if row["status"] == "new")


def test_note_says_when_no_suggestion_was_made_by_route(client):
    assert "None of these has been printed" in str(
        client.call("suggest_compositions", system="Cu-Mg-Y", route="printed")
    )


def test_aim_without_a_prediction_gets_no_extrapolation(client):
    result = client.call("suggest_compositions", system="Co-based", require="dmax_mm >= 2", aim="min coercivity_a_m")
    assert not any(row.get("coercivity_a_m") for row in result["suggestions"])
    assert result["suggestions"] and "extrapolation" not in str(result["suggestions"])


def test_limit_that_a_measured_alloy_meets_is_not_called_out_of_reach(client):
    result = client.call("suggest_compositions", system="Pt-based", bounds="Pt >= 85 wt.%", require="dmax_mm >= 15")
    assert result["suggestions"][0]["measured_to_meet"] and "Out of reach" not in str(result["notes"])
