import math
import random
import threading
from itertools import combinations

import pytest
from mcp import MCPError

import mgtools
from mgtools.chemistry.compositions import parse_composition
from mgtools.optimization import search
from mgtools.server.testing import connect_client

MOULDS = [1, 2, 3, 5, 8]


@pytest.fixture(scope="module")
def client():
    with connect_client() as connected:
        yield connected


def compute_distance(one, other):
    one, other = parse_composition(one).atomic_percent, parse_composition(other).atomic_percent
    return sum(abs(one.get(symbol, 0) - other.get(symbol, 0)) for symbol in {*one, *other}) / 2


def record_results(client, *rows, **options):
    table = "\n".join(["composition,route,size_mm,outcome", *rows])
    return client.call("record_table", table=table, **options)["import_id"]


def plan_melts(client, **arguments):
    return client.call("plan_melts", **{"system": "Al-Cu-Zr", "sizes_mm": MOULDS} | arguments)


def list_formulas(rows):
    return [row["composition"] for row in rows]


def test_first_batch_is_diverse_and_matches_assessment(client):
    plan = plan_melts(client, batch=8)

    assert len(plan["melts"]) == 8 and plan["best_so_far"] is None and plan["thickest_published"]["reference"]
    assert min(compute_distance(*pair) for pair in combinations(list_formulas(plan["melts"]), 2)) >= 3
    for melt in plan["melts"]:
        assert melt["size_mm"] in MOULDS and melt["why"].startswith(f"To {melt['purpose']}")
        assert melt["published"][0]["reference"]
        assessed = client.call("assess_alloy", composition=melt["composition"], size_mm=melt["size_mm"])
        assert melt["glass_probability_at_size"] == pytest.approx(assessed["glass_probability_at_size"], abs=0.011)


@pytest.mark.parametrize("system", ["Al-Cu-Zr", "Al-La-Ni", "Ca-Mg-Zn"])
def test_campaign_without_a_glassy_rod_gets_one_safe_melt(client, system):
    *bold_melts, safe_melt = plan_melts(client, system=system, batch=4)["melts"]
    assert safe_melt["glass_probability_at_size"] > 0.9 and "safe melt" in safe_melt["why"]
    assert not any("safe melt" in melt["why"] for melt in bold_melts if melt["glass_probability_at_size"] < 0.9)
    assert safe_melt["size_mm"] < min(melt["size_mm"] for melt in bold_melts)

    record_results(client, f"{safe_melt['composition']},cast,{safe_melt['size_mm']},glass")
    assert all(melt["size_mm"] > safe_melt["size_mm"] for melt in plan_melts(client, system=system, batch=4)["melts"])


def test_proposals_have_the_numbers_of_an_assessment_with_many_records(client):
    rng = random.Random(0)
    amounts = rng.sample([(zirconium, aluminium) for zirconium in range(30, 70) for aluminium in range(2, 20)], 450)
    rows = [f"Zr{zr}Al{al}Cu{100 - zr - al},cast,2,{'glass' if al < 11 else 'crystal'}" for zr, al in amounts]
    record_results(client, *rows)
    suggestions = client.call("suggest_compositions", system="Al-Cu-Zr", aim="dmax")["suggestions"]

    for row in (*plan_melts(client)["melts"], *suggestions):
        assessed = client.call("assess_alloy", composition=row["composition"], size_mm=row.get("size_mm", 1))
        names = row.keys() & {"dmax_mm", "bulk_probability", "glass_probability_at_size"}
        assert names and {name: row[name] for name in names} == {name: assessed[name] for name in names}


@pytest.mark.parametrize("system", ["Al-Cu-Zr", "Cu-Mg-Y", "B-Fe-Si"])
def test_failure_is_avoided_until_withdrawn(client, system):
    def list_proposals():
        suggestions = client.call("suggest_compositions", system=system, top_k=10)["suggestions"]
        return suggestions, plan_melts(client, system=system)["melts"]

    before = list_proposals()
    first, probability = next(
        (row["composition"], row["glass_probability"]) for row in before[0] if row["status"] == "new"
    )
    assert probability > 0.8

    import_id = record_results(client, f"{first},melt-spun,,crystal")
    assert client.call("assess_alloy", composition=first, route="melt-spun")["glass_probability"] < 0.5
    assert all(compute_distance(first, formula) > 2 for rows in list_proposals() for formula in list_formulas(rows))

    client.call("withdraw_record", import_id=import_id)
    assert list_proposals() == before


@pytest.mark.parametrize("failure", ["crystal", "partial"])
def test_failed_castings_lower_neighbor_probability(client, failure):
    def get_probabilities():
        plans = (plan_melts(client, candidates=["Zr47Cu45Al8"], sizes_mm=[size]) for size in (2, 3))
        return [plan["melts"][0]["glass_probability_at_size"] for plan in plans]

    before = get_probabilities()
    import_id = record_results(
        client, *(f"{near},cast,2,{failure}" for near in ("Zr48Cu44Al8", "Zr47Cu46Al7", "Zr46Cu45Al9"))
    )
    assert all(after <= 0.6 * earlier for after, earlier in zip(get_probabilities(), before, strict=True))

    client.call("withdraw_record", import_id=import_id)
    assert get_probabilities() == before


def test_best_so_far_is_lab_record(client):
    record_results(client, "Zr50Cu40Al10,cast,8,glass", reference="10.1000/made-up", literature=True)
    record_results(client, "Zr47Cu45Al8,cast,2,glass", "Zr55Cu30Al15,cast,5,crystal", "Mg65Cu25Y10,cast,5,glass")
    plan = plan_melts(client)

    assert (plan["best_so_far"]["composition"], plan["best_so_far"]["size_mm"]) == ("Zr47Cu45Al8", 2)
    assert plan["records_used"] == 2
    winners = [melt for melt in plan["melts"] if melt["purpose"] == "win"]
    assert winners and all(melt["size_mm"] > 2 and "your best, 2 mm" in melt["why"] for melt in winners)


def test_skips_tested_and_pending_alloys(client):
    candidates = ["Cu46Zr46Al8", "Zr50Cu40Al10", "Zr55Cu30Al15", "Cu50Zr50", "Cu46Zr46Al8"]
    record_results(client, "Zr50Cu40Al10,cast,2,glass", "Zr50Cu40Al10,cast,3,crystal")
    plan = plan_melts(client, system="", candidates=candidates, pending=["Zr55Cu30Al15"])

    assert sorted(list_formulas(plan["melts"])) == ["Cu46Zr46Al8", "Cu50Zr50"]
    assert all("Dmax" in melt["published"][0]["evidence"] for melt in plan["melts"])
    assert any("Only 2" in note for note in plan["notes"])
    assert "has been made" in client.call_expecting_error("plan_melts", candidates=["Zr50Cu40Al10"])


def test_pending_melt_repels_batch(client):
    first = plan_melts(client)["melts"][0]["composition"]
    assert all(
        compute_distance(first, formula) >= 3 for formula in list_formulas(plan_melts(client, pending=[first])["melts"])
    )


def test_note_when_no_melt_can_win(client):
    plan = plan_melts(client, system="Fe-Ni")
    assert {(melt["purpose"], melt["size_mm"]) for melt in plan["melts"]} == {("learn", 1)}
    assert "unlikely to give a glass" in plan["notes"][0]

    record_results(client, "Cu50Zr50,cast,5,glass", "Cu50Zr50,cast,5,glass")
    assert "unlikely to beat your best" in plan_melts(client, system="Cu-Zr", sizes_mm=[2, 5, 20])["notes"][0]
    full = plan_melts(client, system="Cu-Zr", sizes_mm=[2, 5])
    assert len(full["melts"]) == 5 and "your largest mould is 5 mm" in full["notes"][0]
    assert {melt["purpose"] for melt in full["melts"]} == {"learn"}


def test_neighbors_of_failure_are_last_resort(client):
    record_results(client, "Cu50Zr50,cast,5,crystal")
    narrow = {"system": "Cu-Zr", "bounds": "Cu 48-52"}
    plan = plan_melts(client, batch=2, **narrow)

    assert len(plan["melts"]) == 2 and all(melt["size_mm"] < 5 for melt in plan["melts"])
    assert "within 2 at.% of one that failed" in str(plan_melts(client, batch=2, sizes_mm=[5], **narrow)["notes"])
    assert "from your failures" in client.call_expecting_error("suggest_compositions", **narrow)


def test_batch_follows_results_that_contradict_model(client):
    expected = list_formulas(plan_melts(client, batch=6)["melts"])
    record_results(client, *(f"{formula},cast,1,crystal" for formula in expected), "Al60Cu20Zr20,cast,2,glass")
    plan = plan_melts(client, batch=3)

    assert all(compute_distance("Al60Cu20Zr20", formula) <= 12 for formula in list_formulas(plan["melts"]))
    assert any("fit the model poorly" in note for note in plan["notes"])


def test_property_aim_within_limits(client):
    client.call("record_table", table="composition,route,size_mm,outcome,tg_k\nZr55Cu35Al10,cast,2,glass,690")
    plan = plan_melts(client, aim="max tg_k", require="dmax_mm >= 2", bounds="Zr >= 45")

    assert "Tg 690 K" in plan["best_so_far"]["evidence"]
    assert plan["melts"][0]["tg_k"]["value"] > 690 and plan["melts"][0]["size_mm"] == 2
    assert all(round(parse_composition(row).atomic_percent["Zr"]) >= 45 for row in list_formulas(plan["melts"]))


def test_accepts_quinary_and_5000_candidates(client):
    assert len(set(list_formulas(plan_melts(client, system="Al-Cu-Ni-Ti-Zr", batch=8)["melts"]))) == 8

    many = [
        f"Zr{40 + n // 100 / 2}Al{5 + n % 100 / 10}Cu{round(55 - n // 100 / 2 - n % 100 / 10, 1)}" for n in range(5000)
    ]
    assert plan_melts(client, candidates=many)["searched"] == "5,000 candidates"
    assert "limit is 5,000" in client.call_expecting_error("plan_melts", candidates=[*many, "Cu50Zr50"])


@pytest.mark.parametrize("tool", ["plan_melts", "suggest_compositions"])
def test_search_stops_on_cancellation(tool, monkeypatch):
    """The first round of the search waits until the client has given up. No other may follow it."""
    cancelled, ended, rounds = threading.Event(), threading.Event(), []
    generate, check = search.generate_neighbors, search.stop_if_cancelled

    def generate_slowly(*arguments, **options):
        rounds.append(cancelled.wait(20))
        return generate(*arguments, **options)

    def check_and_signal():
        try:
            check()
        except BaseException:
            ended.set()
            raise

    monkeypatch.setattr(search, "generate_neighbors", generate_slowly)
    monkeypatch.setattr(search, "stop_if_cancelled", check_and_signal)
    with connect_client() as client:
        with pytest.raises(MCPError):
            client.call_tool(tool, {"system": "Al-Cu-Ni-Zr"}, read_timeout_seconds=0.3)
        client.call("list_models")
        cancelled.set()
        assert ended.wait(20) and len(rounds) <= 1


def list_melts(plan, purpose):
    return [(melt["composition"], melt["size_mm"]) for melt in plan["melts"] if melt["purpose"] == purpose]


@pytest.mark.parametrize(("repeat_outcome", "expected_best"), [("crystal", "Cu49Zr44Al7"), ("glass", "Zr54Cu36Al10")])
def test_contradicted_glass_is_repeated_once_and_settled_by_majority(client, repeat_outcome, expected_best):
    record_results(client, "Zr54Cu36Al10,cast,8,glass", "Zr54Cu36Al10,cast,8,crystal", "Zr54Cu36Al10,cast,5,crystal")
    record_results(client, "Cu49Zr44Al7,cast,3,glass")
    plan = plan_melts(client, sizes_mm=[3, 5, 8, 10])
    assert list_melts(plan, "confirm") == [("Zr54Cu36Al10", 8)]
    assert plan["best_so_far"]["composition"] == "Cu49Zr44Al7"
    # Only the 10 mm mould could beat the contradicted 8 mm.
    assert [melt["size_mm"] for melt in plan["melts"]].count(10) <= 1
    assert not list_melts(plan_melts(client, pending=["Zr54Cu36Al10"]), "confirm")

    client.call(
        "record_experiment", composition="Zr54Cu36Al10", outcome=repeat_outcome, route="cast", size_mm=8, sample="B"
    )
    plan = plan_melts(client, sizes_mm=[3, 5, 8, 10])
    assert not list_melts(plan, "confirm") and plan["best_so_far"]["composition"] == expected_best


def test_only_surprising_glass_is_repeated(client):
    record_results(client, "Zr50Cu40Al10,cast,5,glass")
    assert not list_melts(plan_melts(client), "confirm")

    record_results(client, "Zr70Cu25Al5,cast,8,glass")
    plan = plan_melts(client)
    assert list_melts(plan, "confirm") == [("Zr70Cu25Al5", 8)] and plan["best_so_far"]["size_mm"] == 5


@pytest.mark.parametrize(("values_hv", "is_repeated"), [([780], True), ([780, 500], True), ([780, 500, 505], False)])
def test_outlying_hardness_is_not_the_best(client, values_hv, is_repeated):
    rows = [f"Zr52Cu38Al10,cast,2,glass,{value}" for value in values_hv]
    rows += ["Zr55Cu35Al10,cast,2,glass,490", "Zr50Cu40Al10,cast,2,glass,510", "Cu47Zr45Al8,cast,2,glass,560"]
    client.call("record_table", table="\n".join(["composition,route,size_mm,outcome,hardness_hv", *rows]))
    plan = plan_melts(client, aim="max hardness_hv")

    assert plan["best_so_far"]["composition"] == "Cu47Zr45Al8"
    assert list_melts(plan, "confirm") == [("Zr52Cu38Al10", 2)] * is_repeated


def test_alloy_is_made_only_by_that_route_and_size(client):
    candidates = ["Zr53Cu37Al10", "Cu48Zr45Al7", "Zr50Cu40Al10"]
    record_results(
        client, "Zr53Cu37Al10,melt-spun,,glass", "Cu48Zr45Al7,deposited,,crystal", "Zr50Cu40Al10,cast,2,glass"
    )
    melts = plan_melts(client, system="", candidates=candidates)["melts"]
    assert sorted(list_formulas(melts)) == sorted(candidates) and all(melt["size_mm"] > 2 for melt in melts)
    ribbons = plan_melts(client, system="", candidates=candidates, sizes_mm=[0.03], aim="max hardness_hv")["melts"]
    assert sorted(list_formulas(ribbons)) == ["Cu48Zr45Al7", "Zr50Cu40Al10"]


def test_near_duplicates_share_one_melt(client):
    candidates = ["Zr50Cu40Al10", "Zr50.1Cu39.9Al10", "Cu46Zr46Al8", "Zr50.5Cu39.5Al10"]
    assert len(plan_melts(client, candidates=candidates)["melts"]) == 3
    melts = plan_melts(client, candidates=candidates, pending=["Zr46.1Cu45.9Al8"])["melts"]
    assert len(melts) == 2 and "Cu46Zr46Al8" not in list_formulas(melts)


def test_upper_limit_on_dmax_is_honoured(client):
    for melt in plan_melts(client, require="dmax_mm <= 2")["melts"]:
        assert melt["size_mm"] == 1 and melt["dmax_mm"]["value"] <= 2
        assert melt["meets_probability"] < melt["glass_probability_at_size"]


def test_series_brackets_steps_and_narrows_to_completion(client):
    moulds_mm, true_dmax_mm = [1, 2, 3, 5, 8, 12], {0: 2.5, 0.5: 4, 2: 9}
    arguments = {"system": "Zr48Cu45Al7", "series": "Y 0.5, 2", "sizes_mm": moulds_mm}
    plan = plan_melts(client, **arguments)
    dmax_by_formula = {step["composition"]: true_dmax_mm[step["added_percent"]] for step in plan["series"]}

    assert {formula for formula, _ in list_melts(plan, "control")} == {"Zr48Cu45Al7"}
    for step in plan["series"]:
        below, above = (melt["size_mm"] for melt in plan["melts"] if melt["composition"] == step["composition"])
        assert below <= step["dmax_mm"]["value"] <= above == moulds_mm[moulds_mm.index(below) + 1]
        assert step["versus_parent"] == pytest.approx(
            step["dmax_mm"]["value"] / plan["series"][0]["dmax_mm"]["value"], abs=0.03
        )

    for _ in moulds_mm:
        melts = [(melt["composition"], melt["size_mm"]) for melt in plan["melts"]]
        if melts:
            record_results(
                client,
                *(
                    f"{formula},cast,{size},{'glass' if size <= dmax_by_formula[formula] else 'crystal'}"
                    for formula, size in melts
                ),
            )
            plan = plan_melts(client, **arguments)
    assert [(step["glassy_mm"], step["failed_mm"]) for step in plan["series"]] == [(2, 3), (3, 5), (8, 12)]
    assert not plan["melts"] and "0.5 and 2 at.% cast thicker than the control" in plan["notes"][0]


def test_note_names_record_that_awaits_confirmation():
    record_id = mgtools.record_experiment("Cu50Zr50", "glass", "cast", size_mm=45).id
    plan = mgtools.plan_melts("Cu-Zr", batch=1)
    assert plan.best_so_far is None and f"your record {record_id}" in str(plan.notes)


def test_late_rounds_of_noisy_campaign_stay_near_plausible_alloys():
    rng, aluminium_percents = random.Random(0), []
    for round_index in range(10):
        rows = []
        for melt in mgtools.plan_melts("Al-Cu-Zr", sizes_mm=MOULDS, batch=6).melts:
            dmax_mm = 6 * math.exp(rng.gauss(0, 0.2) - (compute_distance(melt.composition, "Zr50Cu41Al9") / 9) ** 2 / 2)
            outcome = "glass" if dmax_mm >= melt.size_mm else "partial" if dmax_mm > 0.7 * melt.size_mm else "crystal"
            rows.append(f"{melt.composition},cast,{melt.size_mm},{outcome},{round_index}")
            aluminium_percents.append(parse_composition(melt.composition).atomic_percent["Al"])
        mgtools.record_table("\n".join(["composition,route,size_mm,outcome,sample", *rows]))
    assert max(aluminium_percents) < 27


def test_system_outside_training_data_is_unknown_and_cites_its_report(client):
    plan = plan_melts(client, system="Ir-Ni-Ta", bounds="Ir >= 25", batch=2)
    assert "unknown" in plan["notes"][0] and "unlikely" not in str(plan)
    assert "3 mm" in plan["reported_systems"][0]["reported"]
