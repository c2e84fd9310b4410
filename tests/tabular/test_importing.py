import datetime

import openpyxl
import pytest

import mgtools
from mgtools.errors import InputError
from mgtools.store import records
from mgtools.tabular.export_columns import to_export_row


class ExportRow(dict):
    __getattr__ = dict.get


def build_row(composition, outcome, route, **fields):
    return ExportRow(composition=composition, outcome=outcome, route=route, **fields)


def list_stored():
    rows = (to_export_row(record) | {"replicate": None} for record in records.iter_active_records())
    return [ExportRow({name: value for name, value in row.items() if value}) for row in rows]


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


CLEAN = """\
Composition,Outcome,Diameter (mm),Tg (°C),Note
Cu46Zr46Al8,glass,2.5,428.5,Müller
Zr52.5Cu17.9Ni14.6Al10Ti5,crystal,12,,
"""
EXPECTED = [
    build_row("Cu46Zr46Al8", "glass", "unknown", size_mm=2.5, tg_k=701.65, note="Müller"),
    build_row("Zr52.5Cu17.9Ni14.6Al10Ti5", "crystal", "unknown", size_mm=12),
]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r"),
        "sep=,\r\n" + CLEAN.replace("\n", "\r\n"),
        "Table S1. Alloys cast in 2024\nComposition\n,,,,\n" + HEADER + FIRST + "\n,,,,\n" + SECOND,
        HEADER + "Cu-based alloys\n" + FIRST + HEADER + SECOND + "Average,,7.25,428.5\n",
        CLEAN + '\nReferences\n[1] A. Author, "Glasses," Acta Mater., 48, 2000\n* a, b, c, d, e, f, g',
        "Alloy,XRD,d,T_g,Remarks\n,,[mm],[℃],\n" + FIRST + SECOND,
        '"FORMULA","Amorphous?","Size / cm","Glass transition temperature, $T_g$ in K",Comments\n'
        "Al8 Cu46 Zr46,yes,0.25,701.65 ± 2,Müller\nVitreloy 105,0,~1.2,n/a,\n",
        "Composition,Outcome,Size,Tg,Note\n(CuZr)₉₂Al₈,AM,2500 µm,428.5 °C,Müller\n" + SECOND.replace("12", "12mm"),
        "No,Composition (at.%),,,,,Outcome,Size (mm),Tg (°C),Note\n,Zr,Cu,Al,Ni,Ti,,,,\n"
        "1,46,46,8,,-,AM,2.5,428.5,Müller\n2,bal.,17.9,10,14.6,5,CR,12,,\n",
    ],
)
def test_format_variants_give_identical_records(load, text):
    load(text)
    assert list_stored() == EXPECTED


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_common_encodings_are_detected(load, codec):
    load(CLEAN, codec)
    assert list_stored() == EXPECTED


@pytest.mark.parametrize("header", ["Tg (°C),Tx (°C),Tl (°C)", "Tg °C,Tx °C,Tl °C", "Tg/°C,Tx/°C,Tl/°C"])
def test_cp1252_degree_signs_are_decoded(load, header):
    load(f"Alloy,{header}\nCu50Zr50,400,440,935", "cp1252")
    assert [list_stored()[0][name] for name in ("tg_k", "tx_k", "tl_k")] == [673.15, 713.15, 1208.15]


def test_dmax_lower_bound_sets_only_glassy_size(load):
    load("Alloy,Result,Size (mm),Dmax (mm)\nCu50Zr50,,,>5\nCu50Zr50,CR,8,>5")
    assert [(record.glassy_mm, record.failed_mm) for record in records.iter_active_records()] == [(5, None), (None, 8)]


def test_workbook_dates_and_merged_cells_are_read(tmp_path):
    path = tmp_path / "lab.xlsx"
    rows = [["Our casts"], [], [None, "Alloy", "Amorphous", "Size (mm)", "Date"]]
    rows += [[None, "Cu50Zr50", True, 1.125, datetime.date(2024, 2, 1)], [None, None, 0, 5]]
    book = write_workbook(path, Readme=[["Kept by the casting lab"]], Casts=rows)
    book["Casts"].merge_cells("B4:B5")
    book.save(path)

    assert mgtools.import_records(path).read_as == "sheet 'Casts'; header on line 3"
    assert list_stored() == [
        build_row("Cu50Zr50", "glass", "unknown", size_mm=1.125, date="2024-02-01"),
        build_row("Cu50Zr50", "crystal", "unknown", size_mm=5),
    ]


def test_multiple_sheets_raise_question(tmp_path):
    header = ["Alloy", "Result"]
    write_workbook(tmp_path / "lab.xlsx", Old=[header, ["Cu50Zr50", "AM"]], New=[header, ["Fe80B20", "AM"]])
    with pytest.raises(InputError, match="sheets 'Old', 'New'"):
        mgtools.import_records(tmp_path / "lab.xlsx")
    mgtools.import_records(tmp_path / "lab.xlsx", sheet="new")
    assert list_stored()[0].composition == "Fe80B20"


@pytest.mark.parametrize(
    "text",
    [
        "Composition (wt.%),Outcome\nCu50Zr50,AM",
        "Alloy,Cu [wt%],wt.% Zr,Outcome\nCuZr,50,50,AM",
        "Amounts in mass %\nCu,Zr,Outcome\n0.5,0.5,AM",
        "Formula,Unit,Outcome\nCu50Zr50,wt%,AM",
    ],
)
def test_weight_percent_is_converted(load, text):
    load(text)
    # 91.224 / (63.546 + 91.224) of the atoms are Cu.
    assert list_stored()[0].composition == "Cu58.94Zr41.06"


@pytest.mark.parametrize(
    ("text", "option", "answer", "field", "value"),
    [
        ("Alloy,Outcome,Tg\nCu50Zr50,AM,400", "--temperature-unit", {"temperature_unit": "C"}, "tg_k", 673.15),
        ("Alloy,Outcome,Tg (°F)\nCu50Zr50,AM,752", "3=ignore", {"column": ["3=ignore"]}, "tg_k", None),
        ("Alloy,Outcome,Thickness\nCu50Zr50,AM,30", "--size-unit", {"size_unit": "um"}, "size_mm", 0.03),
        ("Cu,Zr,Outcome\n50,50,AM", "--amounts", {"amounts": "at"}, "composition", "Cu50Zr50"),
        ("Alloy,Outcome\nCu50Zr50,AM\nAll in wt.%", "--amounts", {"amounts": "at"}, "composition", "Cu50Zr50"),
        ("Alloy;Outcome;Tl (K)\nCu50Zr50;AM;1.219", "--decimal", {"decimal": "comma"}, "tl_k", 1219),
        ('Alloy,Outcome,Size (mm)\nCu50Zr50,AM,"1,250"', "--decimal", {"decimal": "comma"}, "size_mm", 1.25),
        ("Alloy,Outcome,Date\nCu50Zr50,AM,24-03-12", "--date-order", {"date_order": "ymd"}, "date", "2024-03-12"),
        ("Alloy,Outcome,Date\nCu50Zr50,AM,01/02/2024", "--date-order", {"date_order": "mdy"}, "date", "2024-01-02"),
        ("Alloy,Result,Outcome\nCu50Zr50,CR,AM", "3=ignore", {"column": ["3=ignore"]}, "outcome", "crystal"),
        (
            "Alloy,Verdict\nCu50Zr50,1",
            "=outcome",
            {"column": ["verdict=outcome"], "word": ["1=glass"]},
            "outcome",
            "glass",
        ),
        ("Alloy,Result\nCu-45Zr,AM", "--amounts", {"amounts": "at"}, "composition", "Cu55Zr45"),
        ("Cu (at%),Zr (at%),Result\nbal.,0.4,AM", "--whole", {"whole": "1"}, "composition", "Cu60Zr40"),
        ("Alloy,Hardness\nCu50Zr50,5", "2=hardness:GPa", {"column": ["2=hardness:GPa"]}, "hardness_hv", 509.858),
        ("Alloy,Tc (K)\nFe80B20,650", "2=curie", {"column": ["2=curie"]}, "curie_k", 650),
    ],
)
def test_ambiguity_raises_question_despite_skip_bad_rows(load, text, option, answer, field, value):
    with pytest.raises(InputError, match=option):
        load(text, skip_bad_rows=True)
    assert list_stored() == []

    load(text, **answer)
    assert getattr(list_stored()[0], field) == value


def test_decimal_mark_and_date_order_are_inferred_from_other_rows(load):
    load("Alloy;Outcome;Tl (K);Date\nCu50Zr50;AM;1.219;01/02/2024\nCu64Zr36;AM;1230,5;25/02/2024")
    assert (list_stored()[0].tl_k, list_stored()[0].date) == (1219, "2024-02-01")


def test_column_and_word_options_are_applied(load):
    text = "Mix,Seen,How,T1 (°C),T2\nCu50Zr50,halo,SC,400,720"
    columns = ["Mix=composition", "Seen=outcome", "How=route", "T1 (°C)=tg", "T2=tx:K"]
    report = load(text, column=columns, word=["halo=glass", "sc=cast"])

    assert list_stored() == [build_row("Cu50Zr50", "glass", "cast", tg_k=673.15, tx_k=720, method="SC")]
    assert [(column.read_as, column.unit) for column in report.columns[3:]] == [("tg", "°C"), ("tx", "K")]
    with pytest.raises(InputError, match="no column 't3'"):
        load(text, column=[*columns, "T3=tl:K"])


def test_supplement_placeholders_bounds_and_bibliography_are_read(load):
    report = load(
        "Alloy,GFA,Dmax (mm),ΔTx (K),Tg/Tl,Ref.\n"
        "Cu46Zr46Al8,BMG,>5,70,0.6,[2]\nFe80B20,Ribbon,0.2,,,[1]\nCu90Zr10,CR,0,,,\nPd40Ni40P20,,25,,,\n"
        "References\n[1] First paper, 1976\n[2] Second paper, 2005\n"
    )
    assert list_stored() == [
        build_row("Cu46Zr46Al8", "glass", "cast", dmax_mm_at_least=5, reference="Second paper, 2005"),
        build_row("Fe80B20", "glass", "melt-spun", reference="First paper, 1976"),
        build_row("Cu90Zr10", "crystal", "unknown"),
        build_row("Ni40Pd40P20", "glass", "unknown", dmax_mm=25),
    ]
    assert [column.read_as for column in report.columns[3:5]] == ["ignore", "ignore"]
    assert any("so read as glass" in remark for remark in report.remarks)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Cu50Zx50,glass,,,", "'Zx' is not an element"),
        ("Cu50Zx50,,,,", "'Zx' is not an element"),
        ("Pr60Cu20,glass,,,", "add up to 80"),
        ("Cu-Zr,glass,,,", "a system, not an alloy"),
        (",glass,,,", "no composition"),
        ("Cu50Zr50,,,,", "no outcome"),
        ("Cu50Zr50,perhaps,,,", "not a known outcome"),
        ("CoCrFeNi,perhaps,,,", "not a known outcome"),
        ("Vitreloy 1,perhaps,,,", "not a known outcome"),
        ("Cu50Zr50,glass,-2,,", "Size of -2 mm"),
        ("Cu50Zr50,glass,2,6502,", "Tg of 6775.15 K"),
        ("Cu50Zr50,glass,2,5,400,ok", "more cells than the header"),
    ],
)
def test_bad_last_row_is_not_classified_as_footnote(load, row, reason):
    with pytest.raises(InputError, match=f"line 5: .*{reason}"):
        load(f"{CLEAN}\n{row}")
    assert list_stored() == []

    assert [bad.line for bad in load(f"{CLEAN}\n{row}", skip_bad_rows=True).bad_rows] == [5]
    assert list_stored() == EXPECTED


def test_yes_under_crystalline_is_not_glass(load):
    with pytest.raises(InputError, match="--word"):
        load("Alloy,Crystalline?\nCu90Zr10,yes", column=["2=outcome"])
    load("Alloy,Crystalline?\nCu90Zr10,yes", column=["2=outcome"], word=["yes=crystal"])
    assert list_stored()[0].outcome == "crystal"


def test_unterminated_quote_is_rejected(load):
    with pytest.raises(InputError, match="Line 2 opens a quote"):
        load(CLEAN.replace("Müller", '"Müller'), skip_bad_rows=True)


def test_dry_run_reports_bad_rows_and_creates_no_store(load, data_directory):
    report = load(CLEAN + "Cu50Zx50,glass", dry_run=True)
    assert (report.added, report.bad_rows_total, report.import_id) == (2, 1, None)
    assert not data_directory.exists()


def test_repeated_import_is_idempotent_and_retains_withdrawal(load):
    assert load(CLEAN).added == 2
    mgtools.withdraw_record(records.FIRST_ID)

    again = load(CLEAN.replace(",", ";"))

    assert (again.added, again.already_stored) == (0, 2)
    assert list_stored() == EXPECTED[1:]


def test_undo_removes_only_records_of_that_import(load):
    mgtools.record_experiment("Zr52.5Cu17.9Ni14.6Al10Ti5", "crystal", size_mm=12)
    first = load(CLEAN)
    load("Alloy,Outcome\nFe80B20,AM", missing_rows="keep")

    assert mgtools.undo_import(first.import_id).removed == 1
    assert mgtools.undo_import().removed == 1
    assert list_stored() == EXPECTED[1:]
    with pytest.raises(InputError, match="no import to undo"):
        mgtools.undo_import()
    assert load(CLEAN).added == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cu (at%),Zr (at%),Result\n50,50,AM\n\nNi (at%),Nb (at%),Result\n60,40,AM", "Line 4 has 'Ni"),
        ("Alloy,Result,Tg (K)\nCu50Zr50,AM,700\nAlloy,Result,Tg (°C)\nCu60Zr40,AM,430", "Line 3 has 'Tg"),
        ("Alloy,Result,Tg (K)\nCu50Zr50,AM,700\nAlloy,Amorphous,Tx (K)\nCu60Zr40,AM,730", "Line 3 has 'Tx"),
        ("Alloy,Result\nCu50Zr50,AM\nThe rest are in wt.%\nCu60Zr40,AM", "Line 3 has 'The rest"),
        ("Alloy,Result\nCu50Zr50,AM\n\nAlloy,Result,Tg (K)\nCu60Zr40,AM,700", "line 1 and another from line 4"),
    ],
)
def test_second_table_is_rejected(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, skip_bad_rows=True)
    assert list_stored() == []


def test_two_row_header_may_repeat(load):
    header = "Composition (at.%),,Result,Tg\nCu,Zr,,K\n"
    assert load(f"{header}50,50,AM,700\n{header}60,40,AM,730\n").added == 2


def test_dotted_date_is_day_first(load):
    load("Alloy,Outcome,Date\nCu50Zr50,AM,03/14/2025\nCu60Zr40,AM,01.02.2025")
    assert [record.date for record in list_stored()] == ["2025-03-14", "2025-02-01"]


@pytest.mark.parametrize(
    ("cell", "size_mm"), [("Ø3×50", 3), ("10 x 2 x 50", 2), ("1 x 0.2 x 5 cm", 2), ("2 x 3", None)]
)
def test_size_is_smallest_dimension(cell, size_mm):
    read = mgtools.record_table(f"Alloy,Outcome,Size (mm)\nCu50Zr50,glass,{cell}", dry_run=True)
    assert [record["size_mm"] for record in read.first_records] == [size_mm] * (size_mm is not None)
    assert read.bad_rows_total == (size_mm is None)


def test_coercivity_is_never_an_outlier(load):
    rows = "".join(f"Fe73.5Si13.5B9Nb3Cu1,glass,{a_m}\n" for a_m in (0.3, 15, 2000))
    assert load(f"Alloy,Result,Hc (A/m)\n{rows}", dry_run=True).suspect_values == []
