"""What the shipped model predicts for well-known alloys, and how records move it."""

import numpy as np
import pytest

from mgtools.chemistry.compositions import parse_composition
from mgtools.predictors.alloy.applicability import Support
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.outputs import DMAX, PREDICTED_QUANTITIES
from mgtools.records.record import Measurement, Record

KNOWN_RODS = ["Mg65Cu25Gd10", "Zr55Cu30Al10Ni5", "Cu47Ti34Zr11Ni8", "La55Al25Ni20", "Cu46Zr46Al8", "Ca65Mg15Zn20"]


def predict_alloys(posterior, *formulas):
    return posterior.predict(CompositionBatch.from_compositions(list(map(parse_composition, formulas))))


def predict_medians(posterior, *formulas, name=DMAX):
    return predict_alloys(posterior, *formulas).get_distribution(name).median


def make_record(formula, *arguments, **fields):
    return Record(parse_composition(formula), *arguments, **fields)


def test_large_published_rods_are_likely_at_10_mm(posterior):
    prediction = predict_alloys(posterior, "Zr65Cu17.5Ni10Al7.5", "Vitreloy 1", "Zr48Cu36Al8Ag8")
    assert (prediction.get_glass_probability_at(10) >= 0.5).all()


def test_ribbon_glasses_and_crystals_get_no_rod(posterior):
    prediction = predict_alloys(posterior, "Fe80B20", "Fe90Zr10", "Cu", "Cantor alloy", "Ti90Al10")
    assert (prediction.get_glass_probability("melt-spun") >= 0.5).tolist() == [True, True, False, False, False]
    assert (prediction.get_glass_probability("cast") < 0.2).all()


def test_size_rises_with_amorphous_fraction(posterior):
    samples = [("crystal", None), ("partial", 0.2), ("partial", None), ("partial", 0.9), ("glass", None)]
    for formula in ("Vitreloy 1", "Zr40Cu35Al25"):
        records = [make_record(formula, outcome, "cast", 5, amorphous_fraction=value) for outcome, value in samples]
        sizes = [predict_medians(posterior.condition([record]), formula)[0] for record in records]
        assert (np.diff(sizes) > 0.05).all()


def test_lab_that_casts_at_half_size_is_predicted_as_such(posterior):
    sizes = predict_medians(posterior, *KNOWN_RODS)
    conditioned = posterior.condition(
        make_record(formula, "glass", "cast", measurements=(Measurement(DMAX, size / 2),))
        for formula, size in zip(KNOWN_RODS, sizes, strict=True)
    )
    offset, untested = conditioned.get_lab_offset(), "Fe48Cr15Mo14C15B6Er2"
    assert offset.is_significant and offset.observation_count == 6 and 0.5 < offset.ratio < 0.7
    assert 0.45 < predict_medians(conditioned, untested)[0] / predict_medians(posterior, untested)[0] < 0.7
    assert not posterior.get_lab_offset().is_significant


def test_papers_and_failed_ribbons_do_not_inform_lab_offset(posterior):
    records = [make_record(formula, "crystal", "cast", 1, literature=True) for formula in KNOWN_RODS]
    offset = posterior.condition([*records, make_record("Zr50Cu40Al10", "crystal", "melt-spun")]).get_lab_offset()
    assert (offset.ratio, offset.observation_count) == (pytest.approx(1), 0)


@pytest.mark.parametrize("route", ["melt-spun", "cast", "deposited", "milled", "printed"])
def test_one_failure_overturns_its_route(posterior, route):
    conditioned = posterior.condition([make_record("Zr55Cu30Al15", "crystal", route, id=7)])
    prediction = predict_alloys(conditioned, "Zr55Cu30Al15", "Mg65Cu25Gd10")
    assert prediction.get_glass_probability(route)[0] < 0.5
    assert prediction.find_influential_records(0, [route]) == [7]
    assert prediction.find_influential_records(1, ["cast", "melt-spun"]) == []


def test_one_rod_overturns_a_predicted_crystal(posterior):
    conditioned = posterior.condition([make_record("Ti60Nb20Sn20", "glass", "cast", 3)])
    assert predict_medians(posterior, "Ti60Nb20Sn20")[0] < 1 < predict_medians(conditioned, "Ti60Nb20Sn20")[0]


def test_novelty_marks_unfamiliar_alloys_until_they_are_measured(posterior):
    assert (predict_alloys(posterior, "Bi60Tl40", "Cu50Zr50").get_novelty() > 1).tolist() == [True, False]
    conditioned = posterior.condition([make_record("Bi60Tl40", "crystal", "melt-spun")])
    assert predict_alloys(conditioned, "Bi60Tl40").get_novelty()[0] < 0.01


def test_usually_fluxed_glasses_are_rods_thinner_than_their_fluxed_size(posterior):
    prediction = predict_alloys(posterior, "Pd40Ni40P20", "Pd40Cu30Ni10P20", "Pt57.5Cu14.7Ni5.3P22.5")
    assert (prediction.get_glass_probability("cast") > 0.9).all()
    assert (prediction.get_glass_probability_at([25, 72, 16]) < 0.1).all()


def test_measured_size_is_known_better_than_an_unmeasured_one(posterior):
    distribution = predict_alloys(posterior, "Zr55Cu30Al10Ni5", "Zr40Co25Ga20Y15").get_distribution(DMAX)
    assert distribution.latent_variance[0] < distribution.latent_variance[1] / 2


def test_supercooled_range_stays_within_the_published_range(posterior):
    assert predict_medians(posterior, "Nd64Fe25Al9Y2", name="supercooled_range_k")[0] < 135


def test_measured_temperature_is_reproduced(posterior):
    for name, value in (("tg_k", 660), ("tx_k", 790), ("tl_k", 1290)):
        record = make_record("Zr57Cu31Al12", "glass", measurements=(Measurement(name, value),))
        before, after = (
            predict_medians(entry, "Zr57Cu31Al12", name=name)[0] for entry in (posterior, posterior.condition([record]))
        )
        assert abs(after - value) < 0.3 * abs(before - value)


def test_saturation_is_that_of_the_glass(posterior):
    prediction = predict_alloys(posterior, "Fe90Zr10", "Fe78Si9B13", "Metglas 2605CO", "Zr50Cu40Al10")
    saturations, support = prediction.get_distribution("saturation_t").median, prediction.get_support("saturation_t")
    assert saturations[0] < 0.6 or support[0] != Support.SUPPORTED
    assert support[1] == Support.SUPPORTED and 1.4 < saturations[1] < saturations[2]
    assert support[3] == Support.NOT_MAGNETIC
    assert not predict_alloys(posterior, "Co90Zr10", "Fe82Nd12B6").is_supported("saturation_t").any()


def test_measurement_supports_a_magnetic_prediction_nearby(posterior):
    record = make_record("Fe40Ni40P14B6", "glass", "melt-spun", measurements=(Measurement("saturation_t", 0.8),))
    before, after = (predict_alloys(entry, "Fe41Ni39P14B6") for entry in (posterior, posterior.condition([record])))
    assert before.get_support("saturation_t")[0] == Support.NO_NEARBY_MEASUREMENT
    assert after.is_supported("saturation_t")[0]


def test_empty_batch_gives_empty_arrays(posterior):
    conditioned = posterior.condition([make_record("Cu50Zr50", "glass", "cast", 2)])
    prediction = predict_alloys(conditioned)
    assert {prediction.get_distribution(name).median.shape for name in PREDICTED_QUANTITIES} == {(0,)}
    assert prediction.get_novelty().shape == prediction.get_support("saturation_t").shape == (0,)
