import subprocess
import sys

import pytest

import mgtools
from mgtools.predictors.alloy.outputs import PREDICTED_QUANTITIES
from mgtools.server.testing import connect_client


@pytest.fixture(scope="module")
def client():
    with connect_client() as connected:
        yield connected


def test_summary_of_known_bulk_glass_starts_with_measurement(client):
    result = client.call("assess_alloy", composition="Cu46Zr46Al8")

    assert result["summary"].startswith("Measured: glass, Dmax 5 mm (cast)")
    assert result["measured"][0]["dmax_mm"] == 5 and result["measured"][0]["references"]
    assert all(0 < neighbour["away_at_percent"] <= 25 for neighbour in result["nearest_measured"])
    assert 0.5 < result["bulk_probability"] <= result["glass_probability"]
    assert result["dmax_mm"]["low"] <= 5 <= result["dmax_mm"]["high"]
    assert 680 < result["tg_k"]["value"] < result["tx_k"]["value"] < result["tl_k"]["value"] < 1250
    assert result["density_g_cm3"]["value"] == pytest.approx(7.1, abs=0.2)
    assert sum(result["weighing"]["grams"].values()) == pytest.approx(10, abs=0.001)


def test_crystalline_alloy_has_no_property_estimates(client):
    result = client.call("assess_alloy", composition="pure copper")
    assert result["glass_probability"] < 0.5 and [result[name] for name in PREDICTED_QUANTITIES] == [None] * len(
        PREDICTED_QUANTITIES
    )


def test_ribbon_glass_with_cast_route_has_temperatures_but_no_dmax(client):
    melt_spun, cast = (
        client.call("assess_alloy", composition="Ni33Zr67", route=route) for route in ("melt-spun", "cast")
    )
    assert cast["glass_probability"] == melt_spun["bulk_probability"] < 0.2 and cast["dmax_mm"] is None
    assert cast["tx_k"] and cast["tx_k"] == melt_spun["tx_k"]


def test_probability_at_size_is_consistent_with_dmax_quantiles(client):
    def get_probability_at_size(size_mm):
        return client.call("assess_alloy", composition="Cu47Zr46Al7", size_mm=size_mm)["glass_probability_at_size"]

    result = client.call("assess_alloy", composition="Cu47Zr46Al7")
    assert "glass_probability_at_size" not in result
    assert (get_probability_at_size(0.03), get_probability_at_size(1)) == (
        result["glass_probability"],
        result["bulk_probability"],
    )
    probabilities = [get_probability_at_size(result["dmax_mm"][end]) for end in ("low", "value", "high")]
    assert probabilities == pytest.approx([0.9, 0.5, 0.1], abs=0.02)
    assert "size_mm" in client.call_expecting_error("assess_alloy", composition="Cu47Zr46Al7", size_mm=0)


def test_derived_properties_match_predicted_temperatures():
    result = mgtools.assess_alloy("Zr56Cu33Al11")
    assert result.supercooled_range_k.value == pytest.approx(result.tx_k.value - result.tg_k.value, abs=1)
    assert result.reduced_tg.value == pytest.approx(result.tg_k.value / result.tl_k.value, abs=0.002)
    assert result.gamma.value == pytest.approx(result.tx_k.value / (result.tg_k.value + result.tl_k.value), abs=0.002)
    # Two separate predictions would give a gap at least as uncertain as Tx.
    assert result.supercooled_range_k.high - result.supercooled_range_k.low < result.tx_k.high - result.tx_k.low


def test_saturation_is_predicted_only_for_magnetic_alloys_with_condition():
    assert mgtools.assess_alloy("Fe78Si9B13").saturation_t.condition == "amorphous"
    assert mgtools.assess_alloy("Ni78Si9B13").saturation_t is None
    assert mgtools.assess_alloy("Fe55Cr15Mo14C10B6").saturation_t is None

    mgtools.record_experiment("Ni78Si9B13", "glass", "melt-spun", saturation_t=0.1)
    assert mgtools.assess_alloy("Ni78Si9B13").saturation_t.value < 0.2


def test_sulfur_is_out_of_distribution_and_oxygen_trace_is_ignored():
    sulfur = mgtools.assess_alloy("Ti40Zr35Cu17S8")
    assert sulfur.outside_training and any("tabulated for S" in note for note in sulfur.notes)
    with_trace = mgtools.assess_alloy("Cu49.75Zr49.75O0.5")
    assert with_trace.system == "Cu-Zr" and with_trace.tg_k == mgtools.assess_alloy("Cu50Zr50").tg_k


@pytest.mark.parametrize("route", ["melt-spun", "cast", "deposited", "milled", "printed"])
def test_out_of_distribution_alloys_are_uncalibrated_with_low_probability(route):
    rows = mgtools.assess_alloys(["Ac40Os30Rb30", "Ba50Tc50", "Pu35Cs35Po30", "Np60Ra40"], route).alloys
    assert all(row.outside_training and not row.calibrated and row.glass_probability < 0.5 for row in rows)


def test_assess_alloys_tool_returns_brief_rows_up_to_limit(client):
    alloys = [f"Zr{40 + step / 10:g}Ti14Cu{13.5 - step / 10:g}Ni10Be22.5" for step in range(79)]
    result = client.call("assess_alloys", compositions=[*alloys, "Xx"], size_mm=5)

    assert result["assessed"] == 79 and result["problems"][0]["line"] == 80
    single_result = client.call("assess_alloy", composition=alloys[0], size_mm=5)
    assert result["alloys"][0]["glass_probability_at_size"] == pytest.approx(
        single_result["glass_probability_at_size"], abs=0.011
    )
    assert "80" in client.call_expecting_error("assess_alloys", compositions=["Cu50Zr50"] * 81)


def test_invalid_percent_total_error_reports_sum(client):
    assert "add up to 90" in client.call_expecting_error("assess_alloy", composition="Cu46Zr36Al8")


def test_oxide_is_rejected(client):
    assert "O: the models cover only" in client.call_expecting_error("assess_alloy", composition="Zr33O67")


def test_weight_percent_is_converted():
    # 96/55.845 : 4/10.81
    assert mgtools.assess_alloy("Fe96B4", unit="wt").atomic_percent == pytest.approx(
        {"Fe": 82.29, "B": 17.71}, abs=0.01
    )


@pytest.mark.parametrize(
    ("alloy", "route", "calibrated"),
    [("Al85Ni10Y5", "melt-spun", True), ("Vitreloy 105", "melt-spun", False), ("Cu46Zr46Al8", "cast", False)],
)
def test_calibrated_flag_matches_the_summary(alloy, route, calibrated):
    result = mgtools.assess_alloy(alloy, route)
    assert result.calibrated is calibrated
    assert ("uncalibrated" in result.summary) is not calibrated


def test_outside_training_flags_only_novel_alloy():
    result = mgtools.assess_alloy("Cs50Na30Hg20")
    assert result.outside_training and "Hg is toxic" in result.hazards[0] and not result.nearest_measured
    assert not mgtools.assess_alloy("Zr56Cu33Al11").outside_training


def test_summary_lists_user_records_with_sizes():
    mgtools.record_experiment("Cu41Zr47Al9Sn3", "crystal", "cast", size_mm=5)
    mgtools.record_experiment("Cu41Zr47Al9Sn3", "glass", "cast", size_mm=2)
    result = mgtools.assess_alloy("Cu41Zr47Al9Sn3")

    assert "glass at 2 mm (cast, your record); crystal at 5 mm (cast, your record)" in result.summary
    assert result.size_mm == 5 and "a glass at 5 mm is unlikely" in result.summary
    assert len(result.moved_by_your_records) == 2 and not result.model_note


@pytest.mark.parametrize("route", ["cast", "melt-spun"])
def test_low_bulk_probability_without_nearby_casting_cites_absence_of_reports(route):
    result = mgtools.assess_alloy("Ni33Zr67", route)
    assert not result.cast_nearby and result.dmax_mm is None
    assert "absence of reports" in result.summary and "unlikely" not in result.summary
    assert "absence of reports" not in mgtools.assess_alloy("brass", route).summary


def test_nearby_casting_removes_absence_of_reports_caveat():
    mgtools.record_experiment("Ni34Zr66", "crystal", "cast", size_mm=2)
    result = mgtools.assess_alloy("Ni33Zr67", "cast")
    assert result.cast_nearby and "absence of reports" not in result.summary


def test_summary_qualifies_confirmed_and_best_case_dmax():
    assert "5 mm is its largest confirmed Dmax in this catalog" in mgtools.assess_alloy("Cu46Zr46Al8").summary
    assert "best-case Dmax 18 mm" in mgtools.assess_alloy("vit105").summary


def test_assessment_imports_no_training_library():
    code = "import sys, mgtools; mgtools.assess_alloy('Cu50Zr50'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in modules and not {"torch", "sklearn", "scipy", "pandas"} & set(modules)


@pytest.mark.parametrize("tool", ["assess_alloy", "suggest_compositions", "search_catalog", "record_experiment"])
def test_glass_in_engineering_notation_requires_unit(client, tool):
    name = "system" if tool.startswith("s") else "composition"
    arguments = {name: "Zr-17.9Cu-14.6Ni-10Al-5Ti"} | ({"outcome": "glass"} if "record" in tool else {})
    assert "Add 'at.%' or 'wt.%'" in client.call_expecting_error(tool, **arguments)


def test_engineering_notation_accepts_atomic_or_weight_unit():
    assert mgtools.assess_alloy("Zr-17.9Cu-14.6Ni-10Al-5Ti at.%").atomic_percent["Zr"] == 52.5
    assert mgtools.assess_alloy("Zr-17.9Cu-14.6Ni-10Al-5Ti", unit="wt").weight_percent["Zr"] == 52.5


def test_competing_crystals_exclude_dilute_supercells():
    formulas = [crystal.formula for crystal in mgtools.assess_alloy("Mg80Ca10Zn10").competing_crystals]
    assert "CaMg2" in formulas and not {"Mg149Zn", "CaMg149", "Mg15Zn"} & set(formulas)


def test_missing_magnetic_prediction_note_reports_cause():
    cobalt = mgtools.assess_alloy("Co88Zr8Nb4")
    assert cobalt.saturation_t is None
    assert any("No saturation" in note and "measured value within" in note for note in cobalt.notes)
    for alloy in ("Fe78Si9B13", "Cu46Zr46Al8"):
        assert not any("No saturation" in note for note in mgtools.assess_alloy(alloy).notes)


@pytest.mark.parametrize(("alloy", "cause"), [("Co88Zr8Nb4", "measured value within"), ("Cu50Zr50", "too little Fe")])
def test_plan_reports_cause_of_missing_magnetic_prediction(alloy, cause):
    plan = mgtools.plan_melts(candidates=[alloy], batch=1, require="saturation_t <= 0.1")
    assert any("no prediction of saturation_t" in note and cause in note for note in plan.notes)
    probability = plan.melts[0].meets_probability
    assert probability > 0.1 if alloy == "Cu50Zr50" else probability is None


def test_summary_and_brief_row_report_conflicting_sizes():
    alloy = "Cu41Zr47Al9Sn3"
    for dmax_mm in (9, 8):
        mgtools.record_experiment(alloy, "glass", "cast", dmax_mm=dmax_mm)
    assert "disagree" not in mgtools.assess_alloy(alloy).summary

    for dmax_mm in (4, 2):
        mgtools.record_experiment(alloy, "glass", "cast", dmax_mm=dmax_mm)
    mgtools.record_experiment(alloy, "crystal", "cast", size_mm=6)
    summary = mgtools.assess_alloy(alloy).summary
    assert "disagree: it was glassy at 9 mm" in summary and "2 or 4 mm" in summary and "glassy at 6 mm" in summary
    [row] = mgtools.assess_alloys([alloy]).alloys
    assert "Dmax 9 mm" in row.measured and "Dmax 2 mm" in row.measured


@pytest.mark.parametrize("formula", ["Zr51.975Cu17.721Ni14.454Al9.9Ti4.95O1", "Cu45.632Zr45.632Al7.936O0.4N0.4"])
def test_contaminated_alloy_has_no_record_and_no_probability_of_a_rod(client, formula):
    result = client.call("assess_alloy", composition=formula, route="cast", size_mm=5)

    assert result["measured"] == [] and result["summary"].startswith("No experiment on this very alloy")
    assert result["glass_probability"] is result["bulk_probability"] is result["dmax_mm"] is None
    assert "glass_probability_at_size" not in result and "likely" not in result["summary"]
    assert result["outside_training"] and 0.7 < result["nearest_measured"][0]["away_at_percent"] < 1.3


def test_failure_with_much_oxygen_is_a_record_of_the_contaminated_alloy_only():
    mgtools.record_experiment("Cu45.54Zr45.54Al7.92O1", "crystal", "cast", size_mm=2)
    clean, contaminated = mgtools.assess_alloys(["Cu46Zr46Al8", "Cu45.54Zr45.54Al7.92O1"]).alloys
    assert "crystal" not in clean.measured
    assert contaminated.measured == "crystal at 2 mm (cast, your record)"


def test_lab_that_casts_known_alloys_at_half_size_is_told_so():
    alloys = ["Cu46Zr46Al8", "Vitreloy 1", "Zr55Cu30Al10Ni5", "Mg65Cu25Y10", "La55Al25Ni20", "Vitreloy 101"]
    before = mgtools.assess_alloy("Ca65Mg15Zn20", "cast")
    for row in mgtools.assess_alloys(alloys).alloys:
        mgtools.record_experiment(row.composition, "glass", "cast", dmax_mm=row.dmax_mm.value / 2)

    after = mgtools.assess_alloy("Ca65Mg15Zn20", "cast")
    assert "Your lab" not in before.summary and "Your lab's Dmax is about 0." in after.summary
    assert after.dmax_mm.value < 0.85 * before.dmax_mm.value
    assert "Your lab's Dmax" in mgtools.assess_alloys(["Ca65Mg15Zn20"]).notes[0]


def test_stock_gives_grams_of_master_alloys_or_names_the_excess(client):
    weighing = client.call("assess_alloy", composition="Fe80B20", ingot_g=25, stock="Fe82B18 wt.%")["weighing"]
    assert weighing["grams"] == pytest.approx({"Fe": 18.589, "Fe82B18 wt.%": 6.411}, abs=1e-4)
    assert "6.411 g of Fe82B18 wt.%" in mgtools.assess_alloy("Fe80B20", ingot_g=25, stock="Fe82B18 wt.%").summary
    error = client.call_expecting_error("assess_alloy", composition="Pd40Cu30Ni10P20", stock="Cu85P15 wt.%")
    assert "Cu would be in excess" in error


def test_hazards_follow_the_route_and_are_stated_once_for_a_list(client):
    assert any("Zr powder" in hazard for hazard in mgtools.assess_alloy("AMZ4", "printed").hazards)
    film = mgtools.assess_alloy("Ni50Ta40B10", "deposited")
    assert "melt" not in " ".join(film.hazards) and film.weighing.notes == []
    result = client.call("assess_alloys", compositions=["Vitreloy 1", "Vitreloy 4", "Cu50Zr50"])
    assert str(result).count("Be is toxic") == str(result).count("Ni dust") == 1


def test_assessment_has_sourced_eutectics_and_prices_and_no_generic_notes():
    result = mgtools.assess_alloy("Zr56Cu33Al11")
    assert result.eutectics[0].system == "Cu-Zr" and result.eutectics[0].reference
    assert result.cost_source == "Commodity prices: USGS 2025 (Al, Cu, Zr)."
    assert result.notes == []


def test_eutectics_are_those_of_the_main_element():
    assert [row.system for row in mgtools.assess_alloy("Fe78Si9B13").eutectics] == ["B-Fe", "Fe-Si"]
    palladium = mgtools.assess_alloy("Pd40Cu30Ni10P20")
    assert palladium.eutectics == [] and any("No assessed diagram for" in note for note in palladium.notes)


def test_alloy_that_is_glassy_only_as_a_film_has_no_liquidus():
    mgtools.record_experiment("Cu50Ta50", "glass", "deposited")
    mgtools.record_experiment("Cu50Ta50", "crystal", "melt-spun")
    result = mgtools.assess_alloy("Cu50Ta50", "deposited")
    assert result.tx_k and result.tl_k is result.reduced_tg is result.gamma is None


@pytest.mark.parametrize("formula", ["Pd40Cu30Ni10P20", "Pt57.5Cu14.7Ni5.3P22.5"])
def test_fluxed_rod_is_not_predicted_at_its_size_without_a_flux(formula):
    mgtools.record_experiment(formula, "glass", "cast", size_mm=25, fluxed=True)
    result, batch = mgtools.assess_alloy(formula, "cast", size_mm=25), mgtools.assess_alloys([formula], size_mm=25)
    assert 25 / 8 < result.dmax_mm.value < 25 and result.bulk_probability > 0.8
    assert batch.alloys[0].glass_probability_at_size == result.glass_probability_at_size < 0.5
    assert "Flux the melt" in result.summary and "unlikely" not in result.summary and "Flux the melt" in batch.notes[0]


def test_eutectic_is_chosen_by_total_metalloid_content():
    [row] = [row for row in mgtools.assess_alloy("Pd40Ni40P20").eutectics if row.system == "Ni-P"]
    assert row.composition.startswith("Ni8")
