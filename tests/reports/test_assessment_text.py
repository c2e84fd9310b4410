import pytest

from mgtools.chemistry.compositions import parse_composition
from mgtools.predictors.alloy.outputs import PREDICTED_QUANTITIES
from mgtools.records.record import Measurement, Record
from mgtools.records.system_reports import SystemReport
from mgtools.reports.assessment_text import AlloyFindings, build_summary, iter_notes
from mgtools.reports.prediction_summary import (
    Estimate,
    PredictionSummary,
    describe_novelty,
    format_probability,
    round_value,
)

ALLOY = parse_composition("Cu50Zr50")


def make_findings(probability, *records, route="cast", size_mm=None, reasons=(), **estimates):
    prediction = PredictionSummary(
        glass_probability=probability,
        bulk_probability=probability,
        ribbon_probability=probability,
        glass_probability_at_size=size_mm and probability,
        estimates=dict.fromkeys(PREDICTED_QUANTITIES) | estimates,
        missing_estimates={},
        calibrated=False,
        out_of_distribution_reasons=list(reasons),
        is_rod_out_of_distribution=bool(reasons),
        influential_record_ids=[],
    )
    return AlloyFindings(ALLOY, route, size_mm, prediction, list(records), len(records), [], [], [], {}, True, False)


@pytest.mark.parametrize("probability", [0.01, 0.29, 0.45])
@pytest.mark.parametrize(("route", "size_mm"), [("cast", 10), ("melt-spun", 10), ("deposited", None)])
def test_measured_glass_is_never_called_unlikely_or_uncertain(probability, route, size_mm):
    record = Record(ALLOY, "glass", "deposited") if route == "deposited" else Record(ALLOY, "glass", "cast", 16)
    summary = build_summary(make_findings(probability, record, route=route, size_mm=size_mm))
    assert "has been made" in summary and f"{probability:.2f}" in summary
    assert "unlikely" not in summary and "uncertain" not in summary


def test_measured_failure_is_never_called_likely():
    summary = build_summary(make_findings(0.9, Record(ALLOY, "crystal", "cast", 3), size_mm=5))
    assert "a rod of 1 mm or more is likely" in summary and "the records speak against a glass at 5 mm" in summary


def test_size_beyond_the_measured_glass_may_be_unlikely():
    assert "at 5 mm is unlikely" in build_summary(make_findings(0.1, Record(ALLOY, "glass", "cast", 3), size_mm=5))


def test_prediction_beside_a_fluxed_size_says_that_it_is_unfluxed():
    summary = build_summary(make_findings(0.2, Record(ALLOY, "glass", "cast", 8, fluxed=True), size_mm=5))
    assert "without a flux): " in summary


@pytest.mark.parametrize("route", ["cast", "melt-spun", "deposited", "milled", "printed"])
def test_low_probability_outside_the_training_data_is_unknown(route):
    summary = build_summary(make_findings(0.04, route=route, reasons=["it is novel"]))
    assert "unknown (0.04)" in summary and "unlikely" not in summary


def make_novel_findings(formula, route, probability=0.02):
    findings = make_findings(probability, route=route, reasons=[describe_novelty(route)])
    return findings._replace(alloy=parse_composition(formula))


@pytest.mark.parametrize(
    ("formula", "expected_ribbon", "expected_rod", "expected_reason"),
    [
        ("Mg95Sn5", "unlikely", "unlikely", "nearly pure"),
        ("Ag50Au50", "unlikely", "unlikely", "similar size"),
        ("Cu70Pb30", "unlikely", "unlikely", "enthalpy is positive"),
        ("Co50Al50", "unknown", "unlikely", "the compound AlCo"),
        ("Ir58Y42", "unknown", "unknown", ""),
    ],
)
def test_crystal_class_supports_low_probability_of_novel_alloy(formula, expected_ribbon, expected_rod, expected_reason):
    summary = build_summary(make_novel_findings(formula, "melt-spun"))
    assert f"a melt-spun glass is {expected_ribbon} (0.02); a rod of 1 mm or more is {expected_rod} (0.02)" in summary
    assert expected_reason in summary and ("very seldom" in summary) == bool(expected_reason)


@pytest.mark.parametrize(
    "findings",
    [
        make_novel_findings("Ag50Au50", "deposited"),
        make_novel_findings("Ag50Au50", "milled"),
        make_novel_findings("Ag50Au50", "melt-spun", probability=0.4),
        make_novel_findings("Ag50Au50", "melt-spun")._replace(
            system_reports=[SystemReport(("Ag", "Au"), "glass", "melt-spun")]
        ),
    ],
    ids=["film", "powder", "model disagrees", "reported glass"],
)
def test_crystal_class_leaves_other_predictions_unknown(findings):
    summary = build_summary(findings)
    assert "glass is unknown" in summary and "very seldom" not in summary


def test_summary_states_extrapolation_beside_high_probability():
    findings = make_findings(0.99)
    assert "no measured alloy within 15 at.%): a rod" in build_summary(findings._replace(is_extrapolation=True))
    assert "extrapolated" not in build_summary(findings)


@pytest.mark.parametrize(
    ("castings", "expected"),
    [
        (
            [("glass", 2, None), ("crystal", 5, None), ("partial", 3, None)],
            "glassy at 2 mm and only partly glassy at 3 mm, so its Dmax lies between them",
        ),
        ([("crystal", 5, None), ("crystal", 4, None)], "not glassy at 4 mm, so its Dmax is below that"),
        ([("glass", 2, None), ("crystal", 3, "plate")], "glassy at 2 mm, so its Dmax is at least that"),
    ],
)
def test_thinnest_failed_rod_bounds_dmax_from_above(castings, expected):
    records = [Record(ALLOY, outcome, "cast", size_mm, shape=shape) for outcome, size_mm, shape in castings]
    assert expected in build_summary(make_findings(0.5, *records))


def test_contaminated_failure_does_not_bound_dmax():
    assert "its Dmax" not in build_summary(make_findings(0.5, Record(ALLOY, "crystal", "cast", 3, oxygen_ppm=3000)))


@pytest.mark.parametrize(("tg_k", "expected_count"), [(660, 0), (700, 1)])
def test_measurement_outside_its_interval_is_pointed_out(tg_k, expected_count):
    record = Record(ALLOY, "glass", "melt-spun", measurements=(Measurement("tg_k", tg_k),))
    notes = list(iter_notes(make_findings(0.9, record, tg_k=Estimate(value=665, low=650, high=680))))
    assert len(notes) == expected_count and all("700 K" in note for note in notes)


def test_wording_follows_the_rounded_number():
    assert [format_probability(probability) for probability in (0, 0.296, 0.696, 1)] == [
        "unlikely (0.01)",
        "uncertain (0.30)",
        "likely (0.70)",
        "likely (0.99)",
    ]
    assert [round_value("dmax_mm", value) for value in (0.031, 4.26)] == [0.03, 4.3]


def test_size_that_the_model_cannot_learn_from_is_not_called_unlikely():
    palladium = Record(parse_composition("Pd80Si20"), "glass", "cast", 8, origin="shipped")
    reported = make_findings(0.05, size_mm=5)._replace(system_reports=[SystemReport(ALLOY.system, "glass", "cast", 3)])

    assert "at 5 mm is unknown" in build_summary(make_findings(0.05, palladium, size_mm=5))
    assert "at 9 mm is unlikely" in build_summary(make_findings(0.05, palladium, size_mm=9))
    assert "1 mm or more is unknown (0.05); a glass at 5 mm is unlikely" in build_summary(reported)
    assert "no exact composition: glass at 3 mm" in build_summary(reported)


@pytest.mark.parametrize(("dmax_mm", "expected"), [(2, ["smaller"]), (5, []), (12, ["thicker"])])
def test_dmax_outside_its_interval_is_pointed_out(dmax_mm, expected):
    record = Record(ALLOY, "glass", "cast", measurements=(Measurement("dmax_mm", dmax_mm),))
    notes = " ".join(iter_notes(make_findings(0.9, record, dmax_mm=Estimate(value=5, low=3, high=9))))
    assert [word for word in ("smaller", "thicker") if word in notes] == expected


def test_assessed_liquidus_overrides_an_estimate_that_contradicts_it():
    findings = make_findings(0.9, tl_k=Estimate(value=1750, low=1650, high=1880))
    assert "liquidus at 1577 K" in next(iter_notes(findings._replace(assessed_liquidus_k=1577)))
    assert list(iter_notes(findings._replace(assessed_liquidus_k=1700))) == []


@pytest.mark.parametrize(
    ("methods", "expected"),
    [
        (("in air", "in vacuum", "in argon"), "conditions: 3 mm (in air), 2.5 mm (in vacuum), 1 mm (in argon)."),
        (("in argon", None, "in argon"), "disagree"),
        (("in air", None, None), "disagree"),
    ],
)
def test_sizes_that_differ_are_quoted_with_their_conditions(methods, expected):
    records = [
        Record(ALLOY, "glass", "cast", measurements=(Measurement("dmax_mm", dmax_mm),), method=method)
        for dmax_mm, method in zip((3, 2.5, 1), methods, strict=True)
    ]
    assert expected in build_summary(make_findings(0.9, *records))


@pytest.mark.parametrize(("fields", "expected"), [({"basis": "grid"}, "grid point"), ({"doubt": "a typo"}, "doubtful")])
def test_record_that_does_not_count_is_still_mentioned(fields, expected):
    summary = build_summary(make_findings(0.9, Record(ALLOY, "crystal", **fields)))
    assert expected in summary and "lists it as crystal" in summary
