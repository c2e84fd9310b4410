"""Columns are identified by their cells and headers, and no relevant column is ignored silently."""

import re
import shlex

import pytest

import mgtools
from mgtools.cli import main
from mgtools.errors import InputError
from mgtools.store import records


def get_fields(report, *names):
    return [tuple(record.get(name) for name in names) for record in report.first_records]


def list_bad_lines(report):
    return [row.line for row in report.bad_rows]


@pytest.mark.parametrize(
    "text",
    [
        "What we melted,Base,Seen\nNi62Nb38,Ni,amorphous\nNi90Nb10,Ni,crystalline",
        "Ni62Nb38,amorphous\nNi90Nb10,crystalline",
        "Sample,Diffraction\nNi62Nb38,AM\nNi90Nb10,FCC + Ni3Nb",
        "Composition,Name,Parts,Result\nNi Nb,Ni62Nb38,62 38,AM\nNi Nb,Ni90Nb10,90 10,CR",
        "Composition (at.%),Parts,Result\nNi Nb,62 38,AM\nNi Nb,90 10,CR",
        "Alloy,Glass,Crystal\nNi62Nb38,1,0\nNi90Nb10,0,1",
        "Alloy,Result,Dmax (mm)\n,-,mm\nNi62Nb38,AM,2\nNi90Nb10,CR,",
        "Coating,Substrate,Result\nNi62Nb38,Ti-6Al-4V,non-crystalline\nNi90Nb10,Ti-6Al-4V,B2 + B19'",
        "Alloy,Glassy?\nNi62Nb38,+\nNi90Nb10,−",
        "Alloy,Ni (g),Nb (g),Dmax (predicted),Result\nNi62Nb38,5.08,4.92,2,AM\nNi90Nb10,8.5,1.5,0.1,CR",
        "Alloy,Nb (at.%),Result\nNi62Nb38*,38,AM\nNi90Nb10 [4],10,CRᵃ",
        "Alloy,Ni (wt.%),Nb (wt.%),Result\nNiNb,50.757,49.243,AM\nNi90Nb10,85.043,14.957,CR",
    ],
)
def test_alloy_and_outcome_are_inferred_from_cells(load, text):
    assert get_fields(load(text), "composition", "outcome") == [("Ni62Nb38", "glass"), ("Ni90Nb10", "crystal")]


def test_tm_is_thulium_only_among_amounts(load):
    thulium = load("Co,B,Tm,Result\n75,22,3,AM", amounts="at", dry_run=True)
    melting = load("Co,B,Tm,Result\n78,22,1400,AM", amounts="at", dry_run=True)
    assert get_fields(thulium, "composition") + get_fields(melting, "composition") == [("Co75B22Tm3",), ("Co78B22",)]


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Co,B,Si,Ge,Result\nCo75B15Si10,75,15,10,0,AM\nCo75B15Si10,75,15,0,10,AM",
        "Alloy,Formula,Result\nCo75B25,Co0.75B0.25,AM\nCo75B25,Co0.7B0.3,AM",
        "Alloy,Y (at.%),Result\nCu49Zr49Y2,2,AM\nCu50Zr50,4,AM",
        "Alloy,Result\nCu50Zr50,AM\nN/A,AM",
        "Cu (at%),Zr (at%),Al (at%),Result\nbal.,45%,7%,AM\nbal.,45%,0.07,AM",
        "Alloy,Result,Kind\nCu50Zr50,AM,experiment\nCu60Zr40,AM,simulation",
    ],
)
def test_inconsistent_or_simulated_row_is_bad(load, text):
    assert list_bad_lines(load(text, dry_run=True)) == [3]


def test_unrelated_second_composition_raises_question(load):
    text = "Alloy,Cu,Zr,Result\nCu50Zr50,48.9,51.1,AM\nCu60Zr40,61.2,38.8,AM"
    with pytest.raises(InputError, match="1=composition"):
        load(text, skip_bad_rows=True)
    assert get_fields(load(text, column=["1=composition"]), "composition") == [("Cu50Zr50",), ("Cu60Zr40",)]


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Amorphous?,Tx (K)\nFe88B12,?,660",
        "Alloy,Amorphous?,Tx (K)\nFe88B12,-,660",
        "Alloy,Amorphous?,Tx (K)\nFe88B12,,660\nFe80B20,yes,720",
        "Alloy,Hardness (HV)\nFe88B12,800",
        "Alloy,XRD,Tx (K),Diameter (mm)\nCu50Zr50,,720,8\nCu47Zr47Al6,AM,750,3",
        "Alloy,Tx (K),Annealing temperature (K),Bs (T)\nFe88B12,660,700,1.7",
        "Alloy,Result,Annealing temperature (°C),Bs (T)\nFe88B12,crystalline,550,1.7",
    ],
)
def test_unstated_outcome_is_unknown(load, text):
    assert get_fields(load(text), "outcome")[0] == ("unknown",)


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Pattern,Tx (K)\nFe88B12,sharp,660",
        "Alloy,Looks,Tx (K)\nFe88B12,Bragg peaks,660",
        "Alloy,Urteil,Tx (K)\nFe88B12,schlecht,660\nFe80B20,gut,720",
        "Alloy,Amorphous (%),Tx (K)\nFe88B12,1,660",
        "Alloy,Addition,Dmax (mm)\nCu50Zr50,2% Y,4",
        "Fe (at%),B (at%),RE (at%),Result\nbal.,20,3,AM",
        "Alloy,Processing,Structure\nCu47Zr47Al6,cast + annealed,crystalline",
        "Alloy,State,Structure\nCu47Zr47Al6,as-cast,AM\nCu47Zr47Al6,annealed 800 K,CR",
        "Alloy,Ta (K),Structure\nCu47Zr47Al6,800,CR",
        "Alloy,Xc (%),Tx (K)\nCu50Zr50,60,720",
        "Alloy,Tg (K)\nCu50Zr50*,680\n* partly crystalline",
        "Alloy,Tg (K)\nFully amorphous,\nCu47Zr47Al6,700\nPartially crystalline,\nCu50Zr50,680",
        "Alloy,x,Dmax (mm)\nCu46Zr47Al7,2,8",
        "Alloy,Expected,Diameter (mm)\nCu50Zr50,glass,8",
        "Alloy,Result\nY2,AM",
        "Alloy,Result\nS1,AM",
        "Alloy,Result,d (nm)\nFe80B20,partial,12",
        "Alloy,Phase\nCu50Zr50,0\nCu47Zr47Al6,1",
        ",As-cast,Annealed\nAlloy,Result,HV\nCu50Zr50,AM,700",
        "Alloy,Good,Tx (K)\nFe88B12,no,660",
        "Alloy,Note,Tx (K)\nFe88B12,crystallised on the wheel,660",
        "Alloy,Dmax (mm)\nAg60Cu40,0",
        "Cu (at%),Zr (at%),Mm (at%),Result\nbal.,45,2,AM",
        "Cu,Zr,RE,Result\nbal.,45,2,AM",
    ],
)
def test_unrecognized_column_blocks_outcome_inference(load, text):
    with pytest.raises(InputError, match="Nothing was stored"):
        load(text, amounts="at")


def test_all_questions_are_reported_with_one_command(load, capsys):
    with pytest.raises(InputError) as error:
        load("Pd;Si;Tg;Dc;Date;Density\n80;20;335;;01/02/2024;10,4\n81;19;;0,1;;\n82;18;;0;;\n82;28;;1;;")
    message = str(error.value)
    assert "7 open questions and 1 row" in message

    command = message.splitlines()[-1]
    for key, answer in [("--amounts ", "at"), ("-unit ", "C"), ("-unit ", "mm"), ("-order ", "dmy")]:
        command = re.sub(rf"(?<={key})ANSWER\d", answer, command, count=1)
    main(shlex.split(re.sub(r"ANSWER\d", "crystal", re.sub(r"(?<=0,1=)ANSWER\d", "ribbon", command)))[1:])
    assert [(record.outcome, record.route) for record in records.iter_active_records()] == [
        ("glass", "unknown"),
        ("glass", "melt-spun"),
        ("crystal", "unknown"),
    ]
    assert next(records.iter_active_records()).get_exact_value("tg_k") == 608.15


def test_outliers_are_reported(load):
    report = load("Alloy,Tg (K),Dmax (mm)\nZr55Cu30Al10Ni5,685,\nZr56Cu29Al10Ni5,410,\nNi61Nb39,,20\nNi62Nb38,,2")
    assert [row.line for row in report.suspect_values] == [3, 4]
    assert "°C" in report.suspect_values[0].reason and "suspect_values" in report.message


def test_identical_rows_are_stored_as_replicates(load):
    text = "Alloy,Result,Melt no.,Date,Time\n" + "".join(
        f"Cu50Zr50,AM,{melt},2025-03-14,{time}\n"
        for melt, time in [(1, "9:00"), (2, "9:00"), (2, "11:30"), (2, "11:30")]
    )
    assert (load(text).repeats, load(text).added) == (1, 0)
    assert [(record.sample, record.date[11:], record.replicate) for record in records.iter_active_records()] == [
        ("1", "09:00", 1),
        ("2", "09:00", 1),
        ("2", "11:30", 1),
        ("2", "11:30", 2),
    ]


def test_undo_import_accepts_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for directory, alloy in (("arc", "Cu50Zr50"), ("wheel", "Fe80B20")):
        (tmp_path / directory).mkdir()
        (tmp_path / directory / "results.csv").write_text(f"Alloy,Result\n{alloy},AM")
        mgtools.import_records(f"{directory}/results.csv")

    with pytest.raises(InputError, match="fits several imports"):
        mgtools.undo_import("results.csv")
    mgtools.undo_import("arc/results.csv")
    assert [record.composition.formula for record in records.iter_active_records()] == ["Fe80B20"]


def test_wrapped_bibliography_is_joined_and_ranges_are_expanded(load):
    report = load(
        "Alloy,Dmax (mm),Ref.\nCu50Zr50,2,[1-2]\nNi62Nb38,2,2\n\n"
        "[1] One author, Glasses of Cu50Zr50 and\nothers, J. Test 3, 44, 2001\n[2] Another author, https://doi.org/\n10.1000/b"
    )
    second = "Another author, https://doi.org/10.1000/b"
    assert get_fields(report, "reference") == [
        (f"One author, Glasses of Cu50Zr50 and others, J. Test 3, 44, 2001; {second}",),
        (second,),
    ]


def test_assess_file_shares_options_and_requires_an_alloy(tmp_path):
    (tmp_path / "plan.csv").write_text("Mix,Other\nZr-30Cu-10Al,a\n")
    with pytest.raises(InputError, match=r"mgtools assess-file .* --amounts ANSWER1"):
        mgtools.assess_file(tmp_path / "plan.csv")
    assert mgtools.assess_file(tmp_path / "plan.csv", amounts="at").alloys[0].composition == "Zr60Cu30Al10"

    (tmp_path / "plan.csv").write_text("Composition,Lot\nZr Cu Al,1\n")
    with pytest.raises(InputError, match=r"No row .* could be assessed"):
        mgtools.assess_file(tmp_path / "plan.csv")


def test_outcome_columns_per_size_are_imported_separately(load):
    text = "Alloy,Ribbon,Rod 3 mm\nCu50Zr50,AM,CR"
    with pytest.raises(InputError, match="Import once for each"):
        load(text)
    load(text, column=["2=outcome"]), load(text, column=["3=outcome"])
    assert [(record.outcome, record.route, record.size_mm) for record in records.iter_active_records()] == [
        ("glass", "melt-spun", None),
        ("crystal", "cast", 3),
    ]


def test_tick_refines_no_and_unknown_formula_unit_raises_question(load):
    assert get_fields(load("Alloy,Glass,Partial\nCu70Zr30,no,yes"), "outcome") == [("partial",)]
    with pytest.raises(InputError, match="--amounts wt"):
        load("Alloy (Ma.-%),Result\nFe96B4,AM")
    with pytest.raises(InputError, match="--amounts wt"):
        load("Alloy,Notes,Result\nFe96B4,composition in wt%,AM")


def test_partly_filled_batch_sheet_is_imported(load):
    header = "melt,composition,size_mm,route,Cu (g),Zr (g),Dmax (predicted),outcome,tg_k\n"
    report = load(header + "1,Cu50Zr50,2,cast,4.1,5.9,1.8,glass,\n2,Cu60Zr40,2,cast,5.1,4.9,1.1,,")
    assert get_fields(report, "composition", "size_mm", "sample", "dmax_mm") == [("Cu50Zr50", 2, "1", None)]
    assert "1 row: planned and not filled in yet, so left out." in report.remarks


@pytest.mark.parametrize(
    "text",
    [
        "Alliage;Diamètre (mm);Résultat\nNi62Nb38;2;amorphe\nNi62Nb38;6;cristallin",
        "Aleación;Diámetro (mm);Resultado\nNi62Nb38;2;amorfo\nNi62Nb38;6;cristalino",
        "Сплав;Диаметр, мм;Структура\nNi62Nb38;2;аморфная\nNi62Nb38;6;кристаллическая",
    ],
)
def test_non_english_table_is_read(load, text):
    assert get_fields(load(text), "outcome", "size_mm") == [("glass", 2), ("crystal", 6)]


def test_marked_glass_with_crystal_note_raises_question(load):
    text = "Alloy,Result\nNi62Nb38,glass\nNi60Nb40,glass*\n* partly crystalline in the core"
    with pytest.raises(InputError, match="has a footnote mark"):
        load(text)
    assert get_fields(load(text, word=["glass*=partial"]), "outcome") == [("glass",), ("partial",)]


def test_flux_in_route_sets_fluxed(load):
    routes = ("B2O3 fluxing and water quenching", "water quenched without flux", "unfluxed casting")
    report = load("Alloy,Result,Route\n" + "".join(f"Pd81Si19,glass,{route}\n" for route in routes))
    assert get_fields(report, "fluxed") == [(True,), (None,), (None,)]


def test_flux_and_anneal_in_notes_are_applied(load):
    rows = ["glass,fluxed in B2O3", "glass,try a flux", "crystal,to be annealed", "crystal,after annealing at 900 K"]
    text = "Alloy,Result,Notes\n" + "".join(f"Pd81Si19,{row}\n" for row in rows)
    report = load(text, dry_run=True)
    assert get_fields(report, "fluxed") == [(True,), (None,), (None,)] and list_bad_lines(report) == [5]
    assert load(text, column=["3=note"]).added == 4


def test_ingot_implies_cast_route(load):
    assert get_fields(load("Alloy,Form,Result\nNi62Nb38,ingot,crystal"), "route") == [("cast",)]


@pytest.mark.parametrize("header", ["XRD peaks", "Result", "Crystalline?", "Glass (0 = yes)", "Non-amorphous", "BMG?"])
def test_yes_is_a_question_unless_header_names_glass(load, header):
    text = f"Alloy,Rod (mm),{header}\nNi62Nb38,2,no\nNi62Nb38,6,yes"
    with pytest.raises(InputError, match=r"--word no=ANSWER\d --word yes=ANSWER\d"):
        load(text, column=["3=outcome"], skip_bad_rows=True)
    result = load(text, column=["3=outcome"], word=["yes=crystal", "no=glass"])
    assert get_fields(result, "outcome") == [("glass",), ("crystal",)]


@pytest.mark.parametrize("header", ["Dmax calc. (mm)", "Predicted Dmax (mm)", "Dmax_ML (mm)", "ln Dmax", "Tx (fit)"])
def test_calculated_column_is_not_read(load, header):
    result = load(f"Alloy,Tg (K),{header}\nCu46Zr46Al8,705,22")
    assert get_fields(result, "tg_k", "dmax_mm", "size_mm", "tx_k") == [(705, None, None, None)]
    assert header in str(result.remarks)


@pytest.mark.parametrize(
    "text",
    [
        "Alloy,Dmax (mm) (XGB)\nCu46Zr46Al8,22",
        "Alloy,Rc (×10³ K/s)\nCu46Zr46Al8,2",
        ",Calculated\nAlloy,Dmax (mm)\nCu46Zr46Al8,22",
        "Table 3. Predicted values for new alloys\nAlloy,Dmax (mm)\nCu46Zr46Al8,22",
    ],
)
def test_column_that_may_be_calculated_has_no_default(load, text):
    with pytest.raises(InputError, match=r"--column 2=ANSWER1$"):
        load(text)


def test_unit_is_advised_only_where_cells_prove_it(load):
    with pytest.raises(InputError, match=r"--column 3=density:g/cm3 --temperature-unit C$"):
        load("Alloy,Tg,Density\nMg65Cu25Y10,150,3.2")
    with pytest.raises(InputError, match=r"--temperature-unit ANSWER1$"):
        load("Alloy,Tg,Curie point\nMg65Cu25Y10,150,300")


def test_form_of_sample_is_not_an_outcome(load):
    result = load("Alloy,Tg (K),Cast as\nCu46Zr46Al8,705,BMG\nCu50Zr50,670,Rod\nCu64Zr36,745,BMG")
    assert get_fields(result, "outcome", "route") == [("glass", "cast")] * 3


def test_none_as_outcome_is_a_question(load):
    text = "Alloy,GFA,Dmax (mm)\nCu46Zr46Al8,BMG,8\nCu80Ag20,None,0"
    with pytest.raises(InputError, match="--word None=ANSWER1"):
        load(text)
    assert get_fields(load(text, word=["None=crystal"]), "outcome") == [("glass",), ("crystal",)]


def test_none_defers_to_another_outcome_column(load):
    result = load("Alloy,Glass?,GFA\nCu46Zr46Al8,yes,BMG\nCu50Zr50,yes,BMG\nCu80Ag20,no,None")
    assert get_fields(result, "outcome")[2] == ("crystal",)


def test_partly_overlapping_dmax_columns_are_a_question(load):
    with pytest.raises(InputError, match="same meaning"):
        load("Alloy,Dc (mm),Zmax (mm)\nNi62Nb38,2,1\nCu64Zr36,,1.5")


@pytest.mark.parametrize("formula", ["2CoCrFeNi", "3 TiZrHfCuNi", "90CuZr-10Al", "Ti-6AlV"])
def test_number_before_several_elements_is_rejected(load, formula):
    assert (
        "precedes several elements" in load(f"Alloy,Phase\nCu50Zr50,AM\n{formula},FCC", dry_run=True).bad_rows[0].reason
    )
    with pytest.raises(InputError, match="precedes several elements"):
        mgtools.assess_alloy(formula)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ID,Alloy,Result\nM1,Ni62Nb38,AM\nM2,Ni90Nb10,CR", ["M1", "M2"]),
        ("Alloy,Name,Result\nNi62Nb38,first,AM\nNi90Nb10,second,CR", ["first", "second"]),
        ("id,Alloy,Result\n1041,Ni62Nb38,AM\n1047,Ni90Nb10,CR", ["1041", "1047"]),
        ("ID,Alloy,Result\n1,Ni62Nb38,AM\n2,Ni90Nb10,CR", [None, None]),
        ("ID,Melt,Alloy,Result\nx7,M1,Ni62Nb38,AM\nx9,M2,Ni90Nb10,CR", ["M1", "M2"]),
        ("ID,Alloy,Result\nA1,Ni62Nb38,AM\nB2,Ni90Nb10,CR", ["A1", "B2"]),
        ("Alloy,Label\nNi62Nb38,AM\nNi90Nb10,CR", [None, None]),
        ("ID,Result\nNi62Nb38,AM\nNi90Nb10,CR", [None, None]),
    ],
    ids=[
        "labels",
        "names",
        "numbers",
        "row numbers",
        "beside a sample column",
        "structure names",
        "outcomes",
        "formulas",
    ],
)
def test_identifier_column_is_read_as_sample_label(load, text, expected):
    assert get_fields(load(text), "sample") == [(label,) for label in expected]
