import numpy as np
import pytest

from mgtools.chemistry.compositions import parse_composition
from mgtools.chemistry.distances import compute_distance_percent
from mgtools.records.record import Measurement, Record
from mgtools.training.alloy.dataset import group_by_alloy
from mgtools.training.alloy.labels import RIBBON_ONLY_BULK_LABEL, label_system, thin_library_records
from mgtools.training.alloy.synthetic_negatives import sample_negatives


def make_record(formula, *arguments, **fields):
    return Record(parse_composition(formula), *arguments, origin="shipped", **fields)


def get_label_values(head, *records):
    return [labels[head].value if head in labels else None for labels in label_system(group_by_alloy(records))]


def test_ribbon_glass_is_assumed_thin_unless_it_is_beside_a_rod():
    ribbons = [make_record(formula, "glass", "melt-spun") for formula in ("Cu70Zr30", "Cu52Zr48")]
    rod = make_record("Cu50Zr50", "glass", "cast", 2)
    assert get_label_values("bulk", *ribbons, rod) == [RIBBON_ONLY_BULK_LABEL, None, 1]


@pytest.mark.parametrize(("size_mm", "expected"), [(4, None), (16, 1)])
def test_usually_fluxed_family_has_a_bulk_label_only_from_a_thick_rod(size_mm, expected):
    records = [make_record("Pd80Si20", "glass", "cast", size_mm), make_record("Pd70Si30", "glass", "melt-spun")]
    assert get_label_values("bulk", *records) == [expected, None]


def test_rod_outweighs_a_failed_ribbon():
    records = [make_record("Cu50Zr50", "crystal", "melt-spun"), make_record("Cu50Zr50", "glass", "cast", 2)]
    assert get_label_values("melt-spun", *records) == [1]


def test_only_a_system_without_glass_is_a_known_crystal():
    failure = make_record("Cu90Zr10", "crystal", "melt-spun")
    assert get_label_values("glass_former", failure) == [0]
    assert get_label_values("glass_former", failure, make_record("Cu50Zr50", "glass", "melt-spun")) == [1, 1]


def test_property_label_is_the_median_logarithm():
    records = [make_record("Cu50Zr50", "glass", measurements=(Measurement("tg_k", tg),)) for tg in (660, 670, 900)]
    assert get_label_values("tg_k", *records) == [pytest.approx(np.log(670))]


def test_film_library_is_thinned_to_one_point_per_cell():
    records = [make_record(f"Co{x}Zr{100 - x}", "glass", "deposited", basis="film library") for x in range(8, 40)]
    assert len(list(thin_library_records(records))) == 4


def test_synthetic_negatives_avoid_glasses_and_held_out_systems():
    glass = parse_composition("Cu50Zr50")
    negatives = sample_negatives([glass], lambda system: "Fe" in system, 3000, np.random.default_rng(0))
    alloys = [alloy for alloy, _ in negatives]
    assert len(alloys) > 4000 and not any("Fe" in alloy.system for alloy in alloys)
    assert min(compute_distance_percent(alloy, glass) for alloy in alloys) >= 8
