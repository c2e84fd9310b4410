from functools import cache

import pytest

import mgtools
from mgtools.catalog import sql_predicates
from mgtools.catalog.alloy_records import AlloyRecords, query_alloys
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import parse_composition

ALLOYS = ["Cu46Zr46Al8", "Zr55Cu30Al10Ni5", "Ti20Zr20Hf20Cu20Ni20", "Fe80B20", "Ni25Pd25Pt25P25", "Os60Ag40"]


@cache
def load_shipped_records():
    return get_catalog().select_records("origin = 'shipped'")


def compute_distance_percent(alloy, record):
    alloy_percents, record_percents = alloy.atomic_percent, record.composition.atomic_percent
    return (
        sum(
            abs(alloy_percents.get(symbol, 0) - record_percents.get(symbol, 0))
            for symbol in {*alloy_percents, *record_percents}
        )
        / 2
    )


@pytest.mark.parametrize("formula", ALLOYS)
@pytest.mark.parametrize("percent", [5, 25, 50])
def test_sql_prefilter_retains_every_near_record(formula, percent):
    alloy = parse_composition(formula)
    prefiltered_rows = get_catalog().query(
        f"SELECT id FROM all_records WHERE {sql_predicates.build_distance_prefilter(alloy, percent)}"
    )
    assert {record.id for record in load_shipped_records() if compute_distance_percent(alloy, record) <= percent} <= {
        row["id"] for row in prefiltered_rows
    }
    assert len(prefiltered_rows) < len(load_shipped_records()) / 2


@pytest.mark.parametrize("formula", ALLOYS[:-1])
def test_nearest_record_matches_brute_force(formula):
    alloy = parse_composition(formula)
    alloy_records = AlloyRecords(get_catalog(), alloy)
    candidates = [
        record
        for record in load_shipped_records()
        if not record.doubt
        and record.basis != "grid"
        and record.outcome != "unknown"
        and record not in alloy_records.same_alloy_records
        if record.route in ("cast", "melt-spun", "unknown")
    ]
    [nearest] = alloy_records.find_nearest_records(1, "cast")
    assert compute_distance_percent(alloy, nearest) == pytest.approx(
        min(compute_distance_percent(alloy, record) for record in candidates), abs=0.1
    )
    assert alloy_records.same_alloy_count == len(alloy_records.same_alloy_records) and all(
        compute_distance_percent(alloy, record) < 0.7 for record in alloy_records.same_alloy_records
    )


def test_same_alloy_record_is_separated_from_doped_neighbour():
    user_record = mgtools.record_experiment("Os60Ag40", "crystal", "cast")
    doped = mgtools.record_experiment("Os59.9Ag39.9B0.2", "crystal", "cast")
    alloy_records = AlloyRecords(get_catalog(), parse_composition("Os60.2Ag39.8"))
    assert [record.id for record in alloy_records.same_alloy_records] == [user_record.id]
    assert [record.id for record in alloy_records.find_nearest_records(1, "cast")] == [doped.id]
    assert alloy_records.is_cast_within() and not alloy_records.is_extrapolation


def test_index_returns_the_records_that_sql_selects_in_the_same_order():
    mgtools.record_experiment("Cu46Zr46Al8", "crystal", "cast", size_mm=9)
    catalog = get_catalog()
    alloys = [*map(parse_composition, ALLOYS), *(record.composition for record in load_shipped_records()[::1500])]
    order = sql_predicates.build_default_order(single_alloy=True)

    for alloy, (records, cast_nearby) in zip(alloys, query_alloys(catalog, alloys), strict=True):
        expected = catalog.select_records(sql_predicates.matches_alloy(alloy), order=order)
        assert records == AlloyRecords(catalog, alloy).same_alloy_records == expected
        castings = f"{sql_predicates.CASTING} AND {sql_predicates.is_within_distance(alloy, 10)}"
        assert cast_nearby is bool(catalog.select_records(castings, limit=1))


def test_neighbour_predicate_limits_the_nearest_records():
    user_record = mgtools.record_experiment("Cu46Zr45.5Al8.5", "crystal", "cast", size_mm=9)
    alloy = parse_composition("Cu46Zr45.8Al8.2")
    for predicate, expected in (("origin = 'user'", True), ("origin = 'shipped'", False)):
        [nearest] = AlloyRecords(get_catalog(), alloy, neighbour_predicate=predicate).find_nearest_records(1, "cast")
        assert (nearest.id == user_record.id) is expected


def test_neighbour_predicate_is_evaluated_again_after_a_new_record():
    def list_nearest_ids():
        alloy_records = AlloyRecords(
            get_catalog(), parse_composition("Cu46Zr46Al8"), neighbour_predicate="origin = 'user'"
        )
        return [record.id for record in alloy_records.find_nearest_records(1, "cast")]

    assert list_nearest_ids() == []
    user_record = mgtools.record_experiment("Cu46Zr45Al9", "crystal", "cast", size_mm=9)
    assert list_nearest_ids() == [user_record.id]
