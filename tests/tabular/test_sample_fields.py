"""Amorphous fractions and the other fields of a sample, and rows that give only a system."""

import pytest

import mgtools
from mgtools.errors import InputError
from mgtools.records.record import Measurement
from mgtools.reports.system_reports import format_report_outcome
from mgtools.store import records
from mgtools.store.system_reports import list_active_system_reports


@pytest.mark.parametrize(
    ("header", "cell", "field", "expected"),
    [
        ("amorphous_fraction", "0.6", "amorphous_fraction", 0.6),
        ("Amorphous fraction (%)", "60", "amorphous_fraction", 0.6),
        ("Amorphous (vol.%)", "60", "amorphous_fraction", 0.6),
        ("Amorphous content", "60 %", "amorphous_fraction", 0.6),
        ("Crystalline fraction", "0.4", "amorphous_fraction", 0.6),
        ("Crystallinity (%)", "40", "amorphous_fraction", 0.6),
        ("O (ppm)", "450", "oxygen_ppm", 450),
        ("Oxygen (wt. ppm)", "450", "oxygen_ppm", 450),
        ("Oxygen", "450 ppm", "oxygen_ppm", 450),
        ("Heating rate (K/s)", "0.5", "heating_rate_k_min", 30),
        ("ΔHx (J/g)", "-52.5", "crystallization_enthalpy_j_g", 52.5),
    ],
)
def test_sample_field_is_converted(load, header, cell, field, expected):
    load(f"Alloy,Result,{header}\nCu50Zr50,partial,{cell}")
    [record] = records.iter_active_records()
    assert (record.composition.formula, getattr(record, field)) == ("Cu50Zr50", expected)


@pytest.mark.parametrize(
    ("header", "cell", "message"),
    [
        ("Amorphous fraction", "60", "Only --column 3=amorphous_fraction:% makes"),
        ("Crystallinity", "0.5", "has no unit"),
        ("Amorphous (%)", "0.6", "has no unit"),
        ("ΔHx (kJ/mol)", "4", "is in 'kj/mol'"),
        ("O (at. ppm)", "900", None),
    ],
)
def test_unclear_unit_of_sample_field_is_not_assumed(load, header, cell, message):
    text = f"Alloy,Result,{header}\nCu50Zr50,partial,{cell}"
    if message is None:
        assert "oxygen_ppm" not in load(text).first_records[0]
    else:
        with pytest.raises(InputError, match=message):
            load(text)


def test_fraction_implies_outcome_and_zero_is_a_value(load):
    result = load("Alloy,Crystallinity (%),Tx (K)\nCu50Zr50,0,717\nCu60Zr40,35,760\nCu90Zr10,100,")
    assert [(record["outcome"], record["amorphous_fraction"]) for record in result.first_records] == [
        ("glass", 1),
        ("partial", 0.65),
        ("crystal", 0),
    ]


REPORTS = """\
System,Result,Route,Size (mm),Tg (K),Composition range,Ref.
Ir-Ni-Ta,glass,cast,1-3,up to 1162,Ta 35-40,10.1000/first
Al–W,amorphous,sputtered,,,,10.1000/second
"""


@pytest.mark.parametrize("header", ["System", "Alloy"])
def test_row_with_only_a_system_is_stored_as_report(header):
    result = mgtools.record_table(REPORTS.replace("System", header))
    first, second = list_active_system_reports()

    assert (first.system, first.size_mm, first.composition_range) == (("Ir", "Ni", "Ta"), 3, "Ta 35-40")
    assert first.measurements == (Measurement("tg_k", 1162, "at most"),)
    assert (second.system, second.route, second.reference) == (("Al", "W"), "deposited", "10.1000/second")
    assert (result.added, list(records.iter_active_records())) == (2, [])
    mgtools.withdraw_record(import_id=result.import_id)
    assert list_active_system_reports() == []


@pytest.mark.parametrize(
    ("cell", "expected"), [("1-2", "1 to 2 mm"), ("0.1-0.25 cm", "1 to 2.5 mm"), ("2-2", "2 mm"), ("2", "2 mm")]
)
def test_report_displays_both_ends_of_size_range(cell, expected):
    mgtools.record_table(REPORTS.replace("1-3", cell))
    assert format_report_outcome(list_active_system_reports()[0]).startswith(f"glass at {expected} (cast")


def test_descending_size_range_is_a_bad_row():
    [bad_row] = mgtools.record_table(REPORTS.replace("1-3", "3-1"), dry_run=True).bad_rows
    assert "starts at 3 mm" in bad_row.reason


def test_system_is_not_read_as_equiatomic_alloy():
    result = mgtools.record_table("System,Result\nZrCuAl,glass", reference="10.1000/paper")
    assert result.first_records[0]["composition"] == "Al-Cu-Zr"
    assert mgtools.record_table("Alloy,Result\nIr-Ni-Ta-(B),glass", dry_run=True).bad_rows_total == 1


def test_system_without_reference_is_a_bad_row():
    text = "Alloy,Result\nCu50Zr50,glass\nCu-Zr,glass"
    assert "needs an outcome and a reference" in mgtools.record_table(text, dry_run=True).bad_rows[0].reason
    assert mgtools.record_table(text, reference="10.1000/paper").added == 2


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_reports_and_sample_fields_survive_export(tmp_path, monkeypatch, suffix):
    def list_entries():
        return [entry._replace(id=0) for entry in (*records.iter_active_records(), *list_active_system_reports())]

    mgtools.record_table(REPORTS.replace("up to 1162", "1000-1162"))
    mgtools.record_table("Alloy,amorphous_fraction,oxygen_ppm,heating_rate_k_min\nCu50Zr50,0,300,20\nCu60Zr40,0.25,,")
    expected = list_entries()
    mgtools.export_records(tmp_path / f"mine.{suffix}")
    monkeypatch.setenv("MGTOOLS_HOME", str(tmp_path / "restored"))
    mgtools.import_records(tmp_path / f"mine.{suffix}")
    assert (len(expected), list_entries()) == (4, expected)
