from itertools import product

import numpy as np
import pytest

import mgtools
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import parse_composition
from mgtools.operations.alloy_posterior import load_posterior
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.reports.bulk_ranking import describe_displacement
from mgtools.server.testing import connect_client


@pytest.mark.parametrize(
    ("tool", "base", "min_base_percent"),
    [
        ("complete_ternary", "Ni-Zr", 10),
        ("complete_ternary", "Mg", 60),
        ("recommend_partners", "Zr", 60),
        ("recommend_partners", "Nb-Ni-S", 5),
        ("recommend_partners", "Ag-Al-B-Co-Cr-Cu-Fe-Nb-Ni-Ti-Zr", 2),
    ],
)
def test_every_row_has_alloy_within_bounds(tool, base, min_base_percent):
    with connect_client() as client:
        ranking = client.call(tool, base=base, aim="bulk")

    assert len(ranking["candidates"]) == 10
    for row in ranking["known"] + ranking["candidates"]:
        percents = parse_composition(row["composition"]).atomic_percent
        assert "-".join(sorted(percents)) == row["system"]
        assert min(percents[symbol] for symbol in row["added"]) > 4.99
        assert sum(percents[symbol] for symbol in row["added"]) < 40.01
        assert min(percents[symbol] for symbol in base.split("-")) > min_base_percent - 0.01
        assert 0 < row["bulk_probability"] < 1


def test_predictions_match_assessment():
    ranking = mgtools.complete_ternary("Cu-Zr", aim="bulk", top_k=3)
    for row in [ranking.base_alone, ranking.known[0], *ranking.candidates]:
        assessed = mgtools.assess_alloy(row.composition)
        assert row.bulk_probability == assessed.bulk_probability
        assert row.expected_dmax_mm == (assessed.dmax_mm and assessed.dmax_mm.value)


def test_beats_base_follows_displayed_numbers():
    ranking = mgtools.complete_ternary("Cu-Zr", aim="bulk", top_k=200)
    threshold_mm = 1.2 * ranking.base_alone.bulk_probability * ranking.base_alone.expected_dmax_mm
    expected = [
        row.bulk_probability * (row.expected_dmax_mm or 0) > threshold_mm
        and row.bulk_probability >= 0.9 * ranking.base_alone.bulk_probability
        for row in ranking.candidates
    ]

    assert [row.beats_base for row in ranking.candidates] == expected
    assert set(expected) == {True, False}
    assert np.mean(expected[:10]) > np.mean(expected[-10:])


@pytest.mark.parametrize("base", [("Cu", "Zr"), ("Ni", "Zr"), ("B", "Fe")])
def test_search_is_near_exhaustive_optimum(base):
    posterior, ranking = load_posterior(get_catalog()), mgtools.complete_ternary("-".join(base), aim="bulk")
    amounts = [(a, 100 - a - added, added) for a, added in product(range(11, 85), range(5, 41)) if a + added <= 89]

    for row in (*ranking.known[:4], *ranking.candidates[:2]):
        alloy = parse_composition(row.composition)
        grid = CompositionBatch.from_percents((*base, *set(alloy.system) - set(base)), np.array(amounts))
        actual, expected = (
            posterior.predict(batch).get_distribution("dmax_mm").log_mean.max()
            for batch in (CompositionBatch.from_compositions([alloy]), grid)
        )
        assert actual == pytest.approx(expected, abs=0.2)


def test_failed_melt_lowers_probability():
    def get_top_candidate():
        [row] = mgtools.complete_ternary("Cu-Zr", aim="bulk", available=["Ge"]).candidates
        return row

    before = get_top_candidate()
    mgtools.record_experiment(before.composition, "crystal", "cast", size_mm=1)
    assert get_top_candidate().bulk_probability < before.bulk_probability


def test_warning_for_base_without_rods():
    assert mgtools.complete_ternary("Cs-Rb", aim="bulk").warning.startswith("None of these new additions is likely")


def test_warning_names_known_glasses():
    ranking = mgtools.complete_ternary("Cu-Zr", aim="bulk", available=["Al", "Cs"])
    assert ranking.warning.startswith("None of these") and "see Al-Cu-Zr" in ranking.warning


def test_caution_for_displaced_element():
    base = parse_composition("Cu60Hf40")
    assert describe_displacement(parse_composition("Cu50Zr38Hf12"), base) == "the addition replaces most of the Hf"
    assert describe_displacement(parse_composition("Cu50Hf42Al8"), base) is None


def test_default_aim_has_no_composition():
    assert '"composition":' not in mgtools.complete_ternary("Cu-Zr").model_dump_json()


@pytest.mark.parametrize(("base", "available"), [("Al-Cu-Zr", ["Cs", "Rb"]), ("Cu-Zr", ["Cs", "Rb"])])
def test_warning_names_base_alloy(base, available):
    ranking = mgtools.recommend_partners(base, aim="bulk", available=available, top_k=3)
    assert not any(row.beats_base for row in ranking.candidates)
    assert ranking.warning.startswith("None of these")
    assert f"the base alone ({ranking.base_alone.composition}" in ranking.warning
