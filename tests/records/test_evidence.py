import pytest

from mgtools.chemistry.compositions import parse_composition
from mgtools.records.citations import Citation, make_user_citation
from mgtools.records.evidence import get_evidence_grade, get_flux_status, is_reported_quench, select_best_evidence
from mgtools.records.record import Measurement, Record

PAPER, REVIEW, DATA_SET, EXTRACTED = (
    Citation("A source", None, None, kind) for kind in ("primary", "compilation", "data set only", "model-extracted")
)


def make_record(formula="Cu50Zr50", outcome="glass", route="cast", citation=PAPER, **fields):
    fields = {"origin": "shipped", "citations": (citation,)} | fields
    return Record(parse_composition(formula), outcome, route, **fields)


def make_user_record(formula="Cu50Zr50", outcome="glass", route="cast", reference=None, **fields):
    return make_record(formula, outcome, route, make_user_citation(reference), origin="user", **fields)


def test_value_has_the_grade_of_its_own_citation():
    record = make_record(measurements=(Measurement("dmax_mm", 2), Measurement("tg_k", 670, citation=DATA_SET)))

    assert get_evidence_grade(record) == get_evidence_grade(record, "dmax_mm") == "primary"
    assert get_evidence_grade(record, "tg_k") == get_evidence_grade(record, "reduced_tg") == "uncited"


def test_user_record_is_primary_unless_it_is_literature_without_a_reference():
    assert get_evidence_grade(make_user_record()) == "primary"
    assert get_evidence_grade(make_user_record(literature=True, reference="10.1000/x")) == "primary"
    assert get_evidence_grade(make_user_record(literature=True)) == "uncited"


def test_best_evidence_omits_lower_grades():
    paper, review, uncited, extracted = (make_record(citation=kind) for kind in (PAPER, REVIEW, DATA_SET, EXTRACTED))

    assert select_best_evidence([extracted, review, uncited, paper]) == [review, paper]
    assert select_best_evidence([extracted, uncited]) == [uncited]
    assert select_best_evidence([extracted]) == [extracted]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (make_record("Pd80Si20", size_mm=8), "not stated"),
        (make_record("Pt60Cu18P22", size_mm=8), "not stated"),
        (make_record("Ni60Pd20P17B3", size_mm=8), "not stated"),
        (make_record("Pd80Si20", size_mm=8, fluxed=True), "fluxed"),
        (make_record("Pd80Si20", size_mm=1, note="Without flux; about 1 mm."), "unfluxed"),
        (make_record("Pd80Si20", route="melt-spun"), "unfluxed"),
        (make_record("Zr50Cu30Pd20", size_mm=8), "unfluxed"),
        (make_user_record("Pd80Si20", size_mm=2), "unfluxed"),
        (make_user_record("Pd80Si20", size_mm=2, literature=True), "not stated"),
    ],
)
def test_flux_status(record, expected):
    assert get_flux_status(record) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (make_record(outcome="crystal", route="melt-spun", citation=DATA_SET), True),
        (make_record(outcome="crystal", size_mm=2), True),
        (make_record(outcome="crystal", method="suction casting"), True),
        (make_record(outcome="crystal"), False),
        (make_record(outcome="crystal", route="unknown"), False),
        (make_record(outcome="crystal", route="melt-spun", citation=EXTRACTED), False),
        (make_record(outcome="crystal", route="melt-spun", basis="grid"), False),
        (make_record(outcome="crystal", route="milled"), False),
        (make_user_record(outcome="crystal"), True),
        (make_user_record(outcome="crystal", method="arc melting"), False),
        (make_user_record(outcome="crystal", method="furnace-cooled ingot", size_mm=20), False),
    ],
)
def test_only_a_reported_quench_counts(record, expected):
    assert is_reported_quench(record) == expected


@pytest.mark.parametrize(("size_mm", "expected"), [(18, "primary"), (5, "uncited"), (None, "uncited")])
def test_dmax_from_a_data_set_is_cited_if_the_paper_reports_a_rod_of_that_size(size_mm, expected):
    record = make_record(size_mm=size_mm, measurements=(Measurement("dmax_mm", 18, citation=DATA_SET),))
    assert get_evidence_grade(record, "dmax_mm") == expected
