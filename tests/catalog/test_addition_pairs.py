import subprocess
import sys

import pytest

import mgtools
from mgtools.catalog import pair_matching
from mgtools.catalog.addition_pairs import list_addition_pairs, match_all_pairs, summarize_additions, summarize_pairs
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import parse_composition
from mgtools.records.citations import Citation
from mgtools.records.record import Measurement, Record
from mgtools.reports.measured_additions import build_addition_rows, describe_additions

PAPER, OTHER_PAPER = Citation("A", "10.1000/a", 2000, "primary"), Citation("B", "10.1000/b", 2001, "primary")
DATA_SET = Citation("A data set", None, None, "data set only")


def make_rod(formula, dmax_mm, citation=PAPER, **fields):
    fields |= {"measurements": (Measurement("dmax_mm", dmax_mm),), "citations": (citation,), "origin": "shipped"}
    return Record(parse_composition(formula), "glass", "cast", **fields)


def make_casting(formula, outcome, size_mm):
    return Record(parse_composition(formula), outcome, "cast", size_mm)


def list_ratios(*records):
    return [pair.dmax_ratio for pair in match_all_pairs(records)]


@pytest.mark.parametrize(
    ("child", "is_pair"),
    [
        ("Cu50Zr38Al10Y2", True),
        ("Cu49Zr39.2Al9.8Y2", True),
        ("Cu45Zr36Al10Y9", True),
        ("Cu50Zr39.9Al10Y0.1", True),
        ("Cu50Zr29Al10Y11", False),
        ("Cu52Zr36Al10Y2", False),
        ("Cu49Zr36Al10Y5", False),
        ("Cu50Zr36Al10Y2Ag2", False),
    ],
)
def test_addition_replaces_one_element_or_several_in_proportion(child, is_pair):
    assert list_ratios(make_rod("Cu50Zr40Al10", 2), make_rod(child, 6)) == [3] * is_pair


@pytest.mark.parametrize("comparison_count", [1, 4, 1000])
def test_pairs_do_not_depend_on_batch_size(monkeypatch, comparison_count):
    monkeypatch.setattr(pair_matching, "_COMPARISONS_PER_BATCH", comparison_count)
    parents = [make_rod("Cu50Zr40Al10", 2), make_rod("Cu40Zr50Al10", 4)]
    children = ["Cu50Zr38Al10Y2", "Cu50Zr29Al10Y11", "Cu45Zr43Al10Y2", "Cu40Zr47Al10Y3", "Cu50Zr40Al9Y1"]
    assert list_ratios(*parents, *(make_rod(formula, 8) for formula in children)) == [4, 2, 4]


def test_same_paper_parent_displaces_other_parents():
    [pair] = match_all_pairs(
        [make_rod("Cu50Zr50", 2), make_rod("Cu50Zr50", 1, OTHER_PAPER), make_rod("Cu50Zr45Al5", 4, OTHER_PAPER)]
    )
    assert (pair.dmax_ratio, pair.study) == (4, OTHER_PAPER)


def test_uncited_size_never_replaces_cited_size():
    [pair] = match_all_pairs(
        [make_rod("Cu50Zr50", 2), make_rod("Cu50Zr50", 11, DATA_SET), make_rod("Cu50Zr45Al5", 4, DATA_SET)]
    )
    assert (pair.dmax_ratio, pair.study, pair.grade) == (2, None, "uncited")


def test_sizes_with_different_or_unknown_flux_are_not_compared():
    assert list_ratios(make_rod("Cu50Zr50", 2), make_rod("Cu50Zr45Al5", 8, fluxed=True)) == []
    assert list_ratios(make_rod("Pd80Si20", 8), make_rod("Pd74Cu6Si20", 2, OTHER_PAPER)) == []


def test_castings_form_a_pair_only_if_they_show_the_sign():
    parent, child = make_casting("Cu50Zr50", "glass", 2), make_casting("Cu50Zr45Al5", "glass", 5)

    assert list_ratios(parent, child) == []
    assert list_ratios(parent, make_casting("Cu50Zr50", "crystal", 3), child) == [2.5]
    assert list_ratios(parent, make_casting("Cu50Zr45Al5", "crystal", 2)) == [0.8]
    assert list_ratios(parent, make_casting("Cu50Zr45Al5", "crystal", 8)) == []


def test_summary_weighs_same_paper_pairs_and_omits_foreign_bases():
    pairs = match_all_pairs(
        [
            make_rod("Cu50Zr50", 2),
            make_rod("Cu50Zr48Y2", 6),
            make_rod("Cu50Zr44Y6", 1, OTHER_PAPER),
            make_rod("Fe70B20Zr8Cu2", 1),
            make_rod("Fe68B20Zr8Cu2Mo2", 4),
        ]
    )
    [effect] = summarize_pairs(pairs, ("Cu", "Zr"))
    [row] = build_addition_rows([effect])

    assert (row.added, row.pair_count, row.median_dmax_ratio) == ("Y", 2, 3)
    assert row.pairs == "1 up, 1 down; 1 same-paper, 2 on the base"
    assert row.example == "Cu50Zr50 2 mm to Cu50Zr48Y2 6 mm"
    assert row.reference == "Same paper: https://doi.org/10.1000/a [primary]"


def test_only_a_well_supported_fall_is_named():
    rods = [make_rod("Cu50Zr50", 4), make_rod("Cu50Zr48Sc2", 1), make_rod("Cu50Zr48V2", 1, OTHER_PAPER)]
    sentence = describe_additions(summarize_pairs(match_all_pairs(rods), ("Cu", "Zr")), ("Cu", "Zr"))
    assert "; Sc lowered it" in sentence


def test_shipped_pairs_equal_those_of_the_shipped_records():
    def list_keys(pairs):
        return sorted(
            (pair.parent.record_id, pair.child.record_id, pair.dmax_ratio, bool(pair.study)) for pair in pairs
        )

    catalog = get_catalog()
    records = catalog.select_records("coalesce(glassy_mm, failed_mm) > 0")
    assert list_keys(list_addition_pairs(catalog)) == list_keys(match_all_pairs(records))


def test_yttrium_is_among_the_best_additions_to_cu_zr_without_duckdb():
    code = (
        "import sys; from mgtools.catalog import addition_pairs, snapshot;"
        "effects = addition_pairs.summarize_additions(snapshot.get_catalog(), ('Cu', 'Zr'));"
        "print(*[effect.added for effect in effects[:4]], 'duckdb' in sys.modules)"
    )
    *symbols, uses_duckdb = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "Y" in symbols
    assert uses_duckdb == "False"


def test_user_parent_is_matched_with_shipped_child():
    pair = next(
        pair
        for pair in list_addition_pairs(get_catalog(), ("Cu", "Zr"))
        if pair.study is None and pair.child.bound == "exact" and pair.child.size_mm < 8
    )
    record_id = mgtools.record_experiment(pair.parent.composition.formula, "glass", "cast", dmax_mm=9).id
    pairs = list_addition_pairs(get_catalog(), ("Cu", "Zr"))
    assert (record_id, pair.child.record_id) in {(item.parent.record_id, item.child.record_id) for item in pairs}


def test_user_pair_counts_until_withdrawn():
    sql = "SELECT dmax_ratio, same_paper FROM addition_pairs WHERE base = 'Cu-Zr' AND added = 'Ir'"
    before = summarize_additions(get_catalog(), ("Cu", "Zr"))
    assert mgtools.query_catalog(sql).rows == []

    mgtools.record_experiment("Cu56Zr44", "glass", "cast", 1)
    mgtools.record_experiment("Cu56Zr44", "crystal", "cast", 2)
    child_id = mgtools.record_experiment("Cu56Zr42Ir2", "glass", "cast", 3).id
    rows = build_addition_rows(summarize_additions(get_catalog(), ("Cu", "Zr")))
    [row] = [row for row in rows if row.added == "Ir"]
    assert (row.example, row.reference) == ("Cu56Zr44 1 mm to Cu56Zr42Ir2 >=3 mm", "Your own records")
    assert mgtools.query_catalog(sql).rows == [[3, True]]

    mgtools.withdraw_record(child_id)
    assert {effect.added for effect in summarize_additions(get_catalog(), ("Cu", "Zr"))} == {
        effect.added for effect in before
    }
    assert mgtools.query_catalog(sql).rows == []
