from math import inf

import pytest

from mgtools.chemistry.compositions import parse_composition
from mgtools.predictors.alloy.applicability import has_excess_impurities
from mgtools.predictors.alloy.observations import LAB_STUDY, UNKNOWN_STUDY, extract_observations
from mgtools.predictors.alloy.outputs import DMAX
from mgtools.records.citations import Citation
from mgtools.records.record import BEST_CASE, Measurement, Record
from mgtools.records.sample_state import is_glassy_sample

ALLOY = parse_composition("Zr50Cu40Al10")
PAPER = Citation("A paper", None, 2001, "primary")


def get_bounds(record, output=DMAX):
    return [(entry.lower, entry.upper) for entry in extract_observations(record) if entry.output == output]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"outcome": "glass", "size_mm": 2}, [(2, inf)]),
        ({"outcome": "glass"}, [(1, inf)]),
        ({"outcome": "glass", "measurements": (Measurement(DMAX, 4),)}, [(4, 4)]),
        ({"outcome": "glass", "measurements": (Measurement(DMAX, 4, "at least"),)}, [(4, inf)]),
        ({"outcome": "glass", "measurements": (Measurement(DMAX, 4, "at most"),)}, [(0, 4)]),
        ({"outcome": "glass", "measurements": (Measurement(DMAX, 20, conditions=BEST_CASE),)}, [(10, 20)]),
        ({"outcome": "glass", "size_mm": 8, "fluxed": True}, []),
        ({"outcome": "glass", "size_mm": 8, "doubt": "unconfirmed"}, []),
        ({"outcome": "crystal", "size_mm": 5}, [(0, 4)]),
        ({"outcome": "partial", "size_mm": 5}, [(2.25, 4.5)]),
        ({"outcome": "partial", "size_mm": 10, "amorphous_fraction": 0.9}, [(8.1, 9.8)]),
        ({"outcome": "crystal", "size_mm": 5, "oxygen_ppm": 3000}, []),
        ({"outcome": "crystal", "route": "melt-spun"}, [(0, 0.3)]),
        ({"outcome": "glass", "route": "melt-spun"}, []),
        ({"outcome": "crystal", "route": "deposited"}, []),
    ],
)
def test_size_bounds(fields, expected):
    assert get_bounds(Record(ALLOY, **{"route": "cast"} | fields)) == [pytest.approx(bounds) for bounds in expected]


def test_published_size_without_flux_status_is_a_weak_bound():
    record = Record(parse_composition("Pd80Si20"), "glass", "cast", 8, origin="shipped", citations=(PAPER,))
    assert get_bounds(record) == [(1, inf)]
    assert get_bounds(record._replace(measurements=(Measurement(DMAX, 8),))) == [(1, 8)]


def test_study_is_the_lab_or_a_primary_paper():
    rod = Record(ALLOY, "glass", "cast", 2)
    records = [rod, rod._replace(literature=True, citations=(PAPER,)), rod._replace(literature=True)]
    assert [extract_observations(record)[-1].study for record in records] == [LAB_STUDY, PAPER.id, UNKNOWN_STUDY]


def test_crystal_states_its_liquidus_but_not_its_hardness():
    measurements = (Measurement("tl_k", 1200), Measurement("hardness_hv", 500))
    record = Record(ALLOY, "crystal", "cast", 5, measurements)
    assert (get_bounds(record, "tl_k"), get_bounds(record, "hardness_hv")) == ([(1200, 1200)], [])


def test_gaps_are_separate_observations():
    measurements = tuple(map(Measurement, ("tg_k", "tx_k", "tl_k"), (700, 770, 1100), strict=True))
    record = Record(ALLOY, "glass", measurements=measurements)
    assert get_bounds(record, "supercooled_range_k") + get_bounds(record, "liquidus_gap_k") == [(70, 70), (330, 330)]


@pytest.mark.parametrize(
    ("outcome", "conditions", "tx_k", "expected"),
    [
        ("unknown", "as spun", None, True),
        ("unknown", "annealed at 553 K for 1200 s", None, True),
        ("glass", "annealed at 823 K for 3600 s", None, False),
        ("glass", "annealed at 550 °C", None, False),
        ("glass", "annealed at 800 K for 300 s", 900, True),
        ("unknown", "anneal not stated", None, False),
        ("partial", "as spun", None, False),
    ],
)
def test_saturation_counts_only_for_samples_that_stayed_glassy(outcome, conditions, tx_k, expected):
    saturation = Measurement("saturation_t", 1.5, conditions=conditions)
    measurements = (saturation, Measurement("tx_k", tx_k)) if tx_k else (saturation,)
    record = Record(parse_composition("Fe80B20"), outcome, "melt-spun", measurements=measurements)
    assert is_glassy_sample(record, saturation) == bool(get_bounds(record, "saturation_t")) == expected


def test_impurity_limit_converts_ppm_by_mass():
    # The mean molar mass is 73.7 g/mol, so 1,085 ppm of oxygen is 0.5 at.%.
    assert [has_excess_impurities(ALLOY, ppm) for ppm in (None, 1000, 1200)] == [False, False, True]
    assert has_excess_impurities(parse_composition("Zr49Cu40Al10O1"))
