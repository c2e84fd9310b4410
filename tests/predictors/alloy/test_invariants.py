"""Properties that hold for any records. A small inducing limit exercises the approximation for large stores."""

from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import Composition, parse_composition
from mgtools.chemistry.elements import SUPPORTED_ELEMENTS
from mgtools.chemistry.traces import remove_traces
from mgtools.predictors.alloy import posterior_update
from mgtools.predictors.alloy.composition_batch import CompositionBatch
from mgtools.predictors.alloy.outputs import DMAX, PREDICTED_QUANTITIES, ROUTE_OUTPUTS
from mgtools.predictors.alloy.published_posterior import PublishedPosterior
from mgtools.records.record import Measurement, Record

PARENTS = ["Zr50Cu40Al10", "Zr55Cu30Al10Ni5", "Mg65Cu25Gd10", "Fe72B22Y6", "Ca65Mg15Zn20", "Al85Ni10Y5"]


@cache
def list_shipped_records():
    return get_catalog().select_records("origin = 'shipped' AND doubt IS NULL AND basis = 'experiment' AND id % 5 = 0")


def perturb_composition(formula, seed, log_sd=0.15):
    rng, percents = np.random.default_rng(seed), parse_composition(formula).atomic_percent
    return Composition.from_amounts({key: value * rng.lognormal(0, log_sd) for key, value in percents.items()})


elements = st.sampled_from(SUPPORTED_ELEMENTS)
shipped_records = st.integers(0, 10**6).map(lambda index: list_shipped_records()[index % len(list_shipped_records())])
glass_formers = st.builds(perturb_composition, st.sampled_from(PARENTS), st.integers(0, 20))
any_alloys = st.one_of(
    shipped_records.map(lambda record: remove_traces(record.composition)),
    st.dictionaries(elements, st.floats(1, 100), min_size=1, max_size=6).map(Composition.from_amounts),
)
outcomes = st.sampled_from(["glass", "partial", "crystal"])
castings = st.builds(
    lambda *fields: Record(*fields), glass_formers, outcomes, st.just("cast"), st.sampled_from([1, 2, 3, 5, 8])
)
ribbons = st.builds(lambda *fields: Record(*fields), glass_formers, outcomes, st.just("melt-spun"))
films = st.builds(lambda *fields: Record(*fields), glass_formers, outcomes, st.just("deposited"))
hardness_tests = st.builds(
    lambda alloy, value: Record(alloy, "unknown", measurements=(Measurement("hardness_hv", value),)),
    glass_formers,
    st.floats(300, 900),
)
record_lists = st.lists(st.one_of(castings, castings, ribbons, films, hardness_tests), max_size=25)
inducing_limits = st.sampled_from([4, posterior_update.MAX_INDUCING_COUNT])


@contextmanager
def limit_inducing_points(count):
    with patch.object(posterior_update, "MAX_INDUCING_COUNT", count):
        yield


def predict_outputs(posterior, alloys, names=(DMAX, "hardness_hv", "melt-spun", "deposited")):
    """Return [alloys, columns]: a probability for each route, and the log mean and sd for each quantity."""
    prediction, columns = posterior.predict(CompositionBatch.from_compositions(alloys)), []
    for name in names:
        if name in ROUTE_OUTPUTS:
            columns.append(prediction.get_glass_probability(name))
        else:
            columns += [prediction.get_distribution(name).log_mean, prediction.get_distribution(name).log_sd]
    return np.column_stack(columns)


@settings(max_examples=12)
@given(record_lists, glass_formers, st.lists(any_alloys, min_size=1, max_size=5), inducing_limits)
def test_prediction_does_not_depend_on_rest_of_batch(posterior, records, alloy, other_alloys, limit):
    names = (*PREDICTED_QUANTITIES, *ROUTE_OUTPUTS)
    with limit_inducing_points(limit):
        conditioned = posterior.condition(records)
        expected = predict_outputs(conditioned, [alloy], names)[0]
        assert predict_outputs(conditioned, [*other_alloys * 40, alloy], names)[-1] == pytest.approx(expected, abs=5e-4)


@settings(max_examples=20)
@given(st.lists(castings, max_size=20), st.lists(st.one_of(films, hardness_tests), min_size=1), inducing_limits)
def test_records_of_other_outputs_do_not_change_size(posterior, rods, unrelated_records, limit):
    alloys, names = [parse_composition(formula) for formula in PARENTS], (DMAX, "melt-spun", "tg_k")
    with limit_inducing_points(limit):
        np.testing.assert_array_equal(
            predict_outputs(posterior.condition([*unrelated_records, *rods]), alloys, names),
            predict_outputs(posterior.condition(rods), alloys, names),
        )


@given(record_lists, glass_formers, st.sampled_from([0.5, 0.8, 1.0]), st.sampled_from(["crystal", "partial"]))
def test_failure_lowers_size_of_its_alloy(posterior, records, alloy, relative_size, outcome):
    before = posterior.condition(records)
    log_size = predict_outputs(before, [alloy], [DMAX])[0, 0]
    after = before.condition([Record(alloy, outcome, "cast", max(relative_size * np.exp(log_size), 0.11))])
    assert log_size < np.log(0.11) or predict_outputs(after, [alloy], [DMAX])[0, 0] < log_size


@given(record_lists, glass_formers, st.sampled_from([1, 3, 10, 50]))
def test_crystal_never_raises_size_of_its_alloy(posterior, records, alloy, size_mm):
    before = posterior.condition(records)
    after = before.condition([Record(alloy, "crystal", "cast", size_mm)])
    assert predict_outputs(after, [alloy], [DMAX])[0, 0] < predict_outputs(before, [alloy], [DMAX])[0, 0] + 2e-3


def test_no_failure_is_dropped_from_a_large_store(posterior):
    rng = np.random.default_rng(0)
    alloys = [perturb_composition(PARENTS[seed % 5], seed, 0.3) for seed in range(600)]
    sizes = np.exp(predict_outputs(posterior, alloys, [DMAX])[:, 0] + rng.normal(0, 0.3, len(alloys)))
    before = posterior.condition(
        Record(alloy, "glass" if size > 2 else "crystal", "cast", 2) for alloy, size in zip(alloys, sizes, strict=True)
    )
    formulas = ("La55Al25Ni20", "Cu47Ti34Zr11Ni8", "Vitreloy 1", "Fe48Cr15Mo14C15B6Er2", "Cu49Hf42Al9", "Zr56Co28Al16")
    targets = [parse_composition(formula) for formula in formulas]
    log_sizes = predict_outputs(before, targets, [DMAX])[:, 0]
    after = before.condition(
        Record(alloy, "crystal", "cast", size / 2) for alloy, size in zip(targets, np.exp(log_sizes), strict=True)
    )
    assert (predict_outputs(after, targets, [DMAX])[:, 0] < log_sizes + np.log(0.7)).all()


@settings(max_examples=20)
@given(record_lists, st.randoms(), inducing_limits)
def test_order_of_records_does_not_matter(posterior, records, random, limit):
    alloys, shuffled = [parse_composition(formula) for formula in PARENTS], random.sample(records, len(records))
    with limit_inducing_points(limit):
        partial = posterior.condition(shuffled[: len(records) // 2])
        predict_outputs(partial, alloys)
        actual = predict_outputs(partial.condition(shuffled[len(records) // 2 :]), alloys)
        assert actual == pytest.approx(predict_outputs(posterior.condition(records), alloys), abs=1e-9)


@pytest.mark.parametrize("limit", [40, posterior_update.MAX_INDUCING_COUNT])
def test_records_added_one_at_a_time_give_identical_numbers(posterior, limit):
    """From 64 alloys there are four buckets instead of two, so the sequence includes a change of all buckets."""
    alloys = [parse_composition(formula) for formula in PARENTS]
    rods = [
        Record(perturb_composition(PARENTS[seed % 6], seed), "glass" if seed % 4 else "crystal", "cast", 3)
        for seed in range(70)
    ]
    with limit_inducing_points(limit):
        incremental = posterior.condition(rods[:60])
        for rod in rods[60:]:
            predict_outputs(incremental, alloys)
            incremental = incremental.condition([rod])
        expected = predict_outputs(posterior.condition(reversed(rods)), alloys)
        np.testing.assert_array_equal(predict_outputs(incremental, alloys), expected)


def test_new_record_reevaluates_only_its_bucket(posterior):
    rods = [Record(perturb_composition(PARENTS[0], seed), "crystal", "cast", 3) for seed in range(141)]
    before = posterior.condition(rods[:-1])
    before.get_lab_offset()
    with patch.object(
        PublishedPosterior, "compute_latent", autospec=True, side_effect=PublishedPosterior.compute_latent
    ) as compute_latent:
        before.condition(rods[-1:]).get_lab_offset()
    [call] = compute_latent.call_args_list
    assert len(call.args[0].batch) < 35


def list_neighbors(alloy, new_element, step_percent):
    """Replace `step_percent` at.% of each element by each other one, or by `new_element`."""
    percents = {new_element: 0} | alloy.atomic_percent
    return [
        Composition.from_amounts(
            percents | {source: percents[source] - step_percent, target: percents[target] + step_percent}
        )
        for source in percents
        for target in percents
        if source != target and percents[source] >= step_percent
    ]


def assert_continuous(posterior, alloy, new_element, step_percent):
    neighbors = list_neighbors(alloy, new_element, step_percent)
    prediction = posterior.predict(CompositionBatch.from_compositions([alloy, *neighbors]))
    by_size = map(prediction.get_glass_probability_at, (0.3, 1, 2, 5, 12))
    for probabilities in (*map(prediction.get_glass_probability, ROUTE_OUTPUTS), *by_size):
        assert np.abs(probabilities - probabilities[0]).max() < 0.1
    sizes = np.maximum(prediction.get_distribution(DMAX).median, 1)
    assert np.abs(sizes / sizes[0] - 1).max() < 0.15


@settings(max_examples=100)
@given(any_alloys, elements)
def test_predictions_are_continuous(posterior, alloy, new_element):
    assert_continuous(posterior, alloy, new_element, 0.05)


def test_99_percent_of_larger_steps_move_a_published_size_by_under_20_percent(posterior):
    """Not all do: some papers report that 0.25 at.% of an addition multiplies the size."""
    rng, changes = np.random.default_rng(0), []
    for record in list_shipped_records():
        if (record.glassy_mm or 0) >= 1:
            alloy = remove_traces(record.composition)
            neighbors = list_neighbors(alloy, str(rng.choice(SUPPORTED_ELEMENTS)), 0.2)
            log_sizes = predict_outputs(posterior, [alloy, *neighbors], [DMAX])[:, 0]
            changes += np.abs(log_sizes[1:] - log_sizes[0]).tolist()
    assert len(changes) > 1000 and np.quantile(changes, 0.99) < np.log(1.2)


@given(any_alloys, elements, st.sampled_from(["glass", "crystal"]), st.sampled_from([None, 1, 3, 8]))
def test_predictions_are_continuous_beside_a_record(posterior, alloy, new_element, outcome, size_mm):
    record = Record(alloy, outcome, "cast" if size_mm else "melt-spun", size_mm)
    # A surprising record makes a cusp at its alloy, so the slope there is larger than elsewhere.
    assert_continuous(posterior.condition([record]), alloy, new_element, 0.05)


@given(shipped_records)
def test_shipped_record_imported_as_literature_is_not_counted_again(posterior, record):
    alloys, names = [remove_traces(record.composition)], (*PREDICTED_QUANTITIES, *ROUTE_OUTPUTS)
    conditioned = posterior.condition([record._replace(origin="user", literature=True)])
    if record.route != "unknown":
        np.testing.assert_array_equal(
            predict_outputs(conditioned, alloys, names), predict_outputs(posterior, alloys, names)
        )


@given(record_lists, st.one_of(any_alloys, glass_formers))
def test_size_and_probabilities_agree(posterior, records, alloy):
    prediction = posterior.condition(records).predict(CompositionBatch.from_compositions([alloy]))
    distribution = prediction.get_distribution(DMAX)
    for size, expected in zip((distribution.median, *distribution.get_interval()), (0.5, 0.9, 0.1), strict=True):
        assert size[0] < 1 or prediction.get_glass_probability_at(size)[0] == pytest.approx(expected)
    probabilities = [prediction.get_glass_probability_at(size)[0] for size in (0.03, 0.2, 0.9, 1, 3, 20)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert probabilities[0] == prediction.get_glass_probability("melt-spun")[0]


@given(any_alloys, st.sampled_from(["tg_k", "tx_k", "tl_k"]), st.floats(300, 1500))
def test_temperatures_are_ordered_and_consistent_with_their_gaps(posterior, alloy, name, value):
    conditioned = posterior.condition([Record(alloy, "glass", measurements=(Measurement(name, value),))])
    prediction = conditioned.predict(CompositionBatch.from_compositions([alloy]))
    tg, tx, tl, gap, reduced_tg, gamma = (
        prediction.get_distribution(name).median[0]
        for name in ("tg_k", "tx_k", "tl_k", "supercooled_range_k", "reduced_tg", "gamma")
    )
    assert 0 < tg < tx < tl
    assert (gap, reduced_tg, gamma) == pytest.approx((tx - tg, tg / tl, tx / (tg + tl)))
