"""Tests of the audit rules for inconsistent values, on synthetic records."""

import pytest

from mgtools.catalog_build.audit.outliers import flag_low_saturations
from mgtools.catalog_build.audit.overrides import AuditOverride, AuditOverrideIndex
from mgtools.catalog_build.audit.run import audit_rows
from mgtools.catalog_build.merge import merge_rows
from mgtools.chemistry.compositions import parse_composition
from mgtools.records.citations import Citation
from mgtools.records.record import Measurement, Record

PAPER = Citation("First, A.: J. Test 1 (1984) 1", None, 1984, "primary")
DATA_SET = Citation("A data set", None, None, "data set only")
ALLOY = "Zr60Cu30Al10"


def make_record(formula=ALLOY, route="cast", citation=PAPER, **values):
    measurements = tuple(Measurement(name, value) for name, value in values.items())
    alloy = parse_composition(formula)
    return Record(alloy, "glass", route, measurements=measurements, citations=(citation,), sources=("test",))


def make_uncited_record(**values):
    return make_record(citation=DATA_SET, **values)


def get_flagged_values(*rows, overrides=()):
    records = audit_rows(rows, AuditOverrideIndex(overrides)).records
    return {
        (measurement.property, measurement.value)
        for record in records
        if record.doubt
        for measurement in record.measurements
    }


def test_tx_copied_as_tg_is_flagged_in_all_records_and_tx_stays_valid():
    records = audit_rows(
        [make_record(tg_k=700, tx_k=700), make_record(route="melt-spun", tg_k=700, tl_k=1200)], AuditOverrideIndex([])
    ).records
    valid_properties = {
        measurement.property for record in records if not record.doubt for measurement in record.measurements
    }
    assert valid_properties == {"tx_k", "tl_k"}


def test_tg_near_liquidus_is_flagged_despite_override():
    accepting_override = AuditOverride(parse_composition(ALLOY), ("tg_k",), None, "", False, "surprising")
    assert get_flagged_values(make_record(tg_k=800, tl_k=900), overrides=[accepting_override]) == {("tg_k", 800)}
    assert not get_flagged_values(make_record(tg_k=630, tl_k=900))


@pytest.mark.parametrize(("youngs", "expected_count"), [(81, 0), (83, 0), (70, 3), (90, 3)])
def test_moduli_must_satisfy_isotropic_relation(youngs, expected_count):
    # A Poisson's ratio of 0.35 gives E = 2G(1 + 0.35) = 81 and K = E / (3(1 - 0.7)) = 90.
    assert (
        len(get_flagged_values(make_record(youngs_modulus_gpa=youngs, shear_modulus_gpa=30, bulk_modulus_gpa=90)))
        == expected_count
    )


def test_high_critical_cooling_rate_is_flagged_for_thick_rod():
    assert get_flagged_values(make_record(dmax_mm=20, critical_cooling_rate_k_s=2000)) == {
        ("critical_cooling_rate_k_s", 2000)
    }
    assert not get_flagged_values(make_record(dmax_mm=1, critical_cooling_rate_k_s=2000))


def test_uncited_value_contradicted_by_paper_is_flagged():
    assert get_flagged_values(make_record(tg_k=700, dmax_mm=4), make_uncited_record(tg_k=600, dmax_mm=15)) == {
        ("tg_k", 600),
        ("dmax_mm", 15),
    }


@pytest.mark.parametrize(
    "rows",
    [
        [make_record(dmax_mm=15), make_uncited_record(dmax_mm=4)],
        [make_record(tg_k=700), make_record(tg_k=600)],
        [make_uncited_record(tg_k=700), make_uncited_record(tg_k=600)],
        [make_record(tg_k=700), make_uncited_record(tg_k=600), make_uncited_record(tg_k=605)],
    ],
    ids=["a smaller size", "two papers", "two data sets", "another record agrees"],
)
def test_uncontradicted_value_is_not_flagged(rows):
    assert not get_flagged_values(*rows)


@pytest.mark.parametrize(
    ("accepted_value", "expected"), [(None, {("tg_k", 600)}), (700, {("tg_k", 600)}), (600, set())]
)
def test_outvoted_value_is_accepted_only_by_override_with_that_value(accepted_value, expected):
    override = AuditOverride(parse_composition(ALLOY), ("tg_k",), accepted_value, "", False, "surprising")
    assert get_flagged_values(make_record(tg_k=700), make_uncited_record(tg_k=600), overrides=[override]) == expected


def make_neighbor_records(*tg_values, zr_percent=61):
    return [
        make_record(f"Zr{zr_percent + index}Cu{90 - zr_percent - index}Al10", tg_k=tg_k)
        for index, tg_k in enumerate(tg_values)
    ]


@pytest.mark.parametrize("citation", [PAPER, DATA_SET])
@pytest.mark.parametrize(("neighbor_values", "flagged_k"), [((690, 695, 710), 600), ((605, 610, 620), 700)])
def test_nearest_alloys_decide_between_conflicting_reports(citation, neighbor_values, flagged_k):
    reports = [make_record(citation=citation, tg_k=tg_k) for tg_k in (700, 600)]
    assert get_flagged_values(*reports, *make_neighbor_records(*neighbor_values)) == {("tg_k", flagged_k)}


@pytest.mark.parametrize(
    "rows",
    [
        [make_record(tg_k=700), *make_neighbor_records(690, 710)],
        [make_record(tg_k=700), *make_neighbor_records(690, 695, 710, zr_percent=72)],
        [make_record(tg_k=700), *make_neighbor_records(590, 695, 710)],
        [make_record(tg_k=700), *make_neighbor_records(640, 650, 660)],
        [make_record(tg_k=650), *make_neighbor_records(645, 650, 660)],
        [make_uncited_record(tg_k=700)._replace(sources=("first", "second")), *make_neighbor_records(690, 695, 710)],
    ],
    ids=["two neighbors", "distant alloys", "scattered neighbors", "midway", "no conflict", "lower grade"],
)
def test_conflicting_report_is_not_flagged_without_independent_evidence(rows):
    assert not get_flagged_values(make_record(tg_k=600), *rows)


def test_flagged_value_does_not_contradict_other_values():
    flagging_override = AuditOverride(parse_composition(ALLOY), ("tg_k",), 427, "", True, "in °C")
    assert get_flagged_values(make_record(tg_k=427), make_uncited_record(tg_k=700), overrides=[flagging_override]) == {
        ("tg_k", 427)
    }


def test_low_saturation_is_flagged_only_if_all_anneals_are_low():
    additions = ("Al", "Co", "Cr", "Cu", "Hf", "Mo", "Nb", "Ni", "P", "Si", "Ta", "Ti", "V", "W")
    typical_records = [make_record(f"Fe80B17{symbol}3", saturation_t=1.5) for symbol in additions]
    annealed_records = [make_record("Fe90Zr7B3", saturation_t=tesla) for tesla in (0.2, 1.6)]
    low_records = [make_record("Fe80B17Ga3", saturation_t=tesla) for tesla in (0.2, 0.3)]
    assert [
        finding.record for finding in flag_low_saturations(typical_records + annealed_records + low_records)
    ] == low_records


@pytest.mark.parametrize("order", [1, -1])
def test_unknown_route_merges_with_powder_only_with_shared_property(order):
    measured = make_record(route="unknown", tg_k=700, density_g_cm3=6.7)
    assert len(merge_rows([make_record(route="milled"), measured][::order])) == 2
    assert len(merge_rows([make_record(route="milled", tg_k=700), measured][::order])) == 1
