import csv

import pytest

import mgtools
from mgtools.errors import InputError
from mgtools.predictors.alloy.outputs import PREDICTED_QUANTITIES


def test_assess_file_lists_lines_parsed_as_notes(tmp_path):
    (tmp_path / "alloys.csv").write_text("Planned melts\n\nalloy;furnace\nCu46Zr46Al8;A\nAll to be cast in May\n")
    result = mgtools.assess_file(tmp_path / "alloys.csv")
    assert result.read_as_notes == ["line 1: Planned melts", "line 5: All to be cast in May"] and not result.problems


@pytest.mark.parametrize("route", ["cast", "deposited"])
def test_one_alloy_has_the_same_numbers_alone_in_a_list_and_in_a_file(tmp_path, route):
    formulas = [
        f"Zr{zirconium}Cu{100 - zirconium - aluminium}Al{aluminium}"
        for zirconium in range(40, 61)
        for aluminium in range(10, 20)
    ]
    (tmp_path / "rods.csv").write_text(
        "composition,outcome,route,size_mm\n" + "".join(f"{formula},crystal,cast,1\n" for formula in formulas)
    )
    mgtools.import_records(tmp_path / "rods.csv")
    formulas = [*formulas, "Fe78Si9B13", "Vitreloy 1", "Al70W30", "Zr49.5Cu49.5O1"]
    (tmp_path / "alloys.txt").write_text("\n".join(formulas))

    listed = mgtools.assess_alloys(formulas, route, size_mm=2).alloys
    filed = mgtools.assess_file(tmp_path / "alloys.txt", route=route, size_mm=2).alloys
    names = {*PREDICTED_QUANTITIES, "glass_probability", "bulk_probability", "glass_probability_at_size"}
    names |= {"calibrated", "outside_training", "cast_nearby", "cost_usd_kg"}
    for index in (0, 73, 209, *range(210, 214)):
        expected = mgtools.assess_alloy(formulas[index], route, size_mm=2).model_dump(include=names)
        assert listed[index].model_dump(include=names) == filed[index].model_dump(include=names) == expected
    assert listed[73].bulk_probability < 0.1 and "crystal at 1 mm" in listed[73].measured


def test_assess_file_writes_one_output_row_per_input_row(tmp_path):
    table, output = tmp_path / "alloys.csv", tmp_path / "out.csv"
    table.write_text("Planned melts\n\nalloy;furnace\nCu46Zr46Al8;A\n=Cu46Zr36Al8;A\nTi-6Al-4V;B\n")
    assert mgtools.assess_file(table, output=output).assessed == 2

    with output.open(encoding="utf-8-sig", newline="") as file:
        glass, invalid_row, titanium = csv.DictReader(file)
    assert float(glass["dmax_mm_low"]) < float(glass["dmax_mm"]) < float(glass["dmax_mm_high"])
    assert invalid_row["line"] == "5" and invalid_row["problem"] and not invalid_row["given"].startswith("=")
    assert (titanium["composition"], titanium["tg_k"]) == ("Ti86.2Al10.2V3.6", "")


@pytest.mark.parametrize("output", ["dir/a.csv", "dir/../dir/a.csv", "link/a.csv"])
def test_assess_file_refuses_to_replace_its_input_under_any_name(tmp_path, output):
    (tmp_path / "dir").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "dir")
    (table := tmp_path / "dir" / "a.csv").write_text("Cu50Zr50\n")
    with pytest.raises(InputError, match="input"):
        mgtools.assess_file(table, output=tmp_path / output, overwrite=True)
    assert table.read_text() == "Cu50Zr50\n"


def test_assess_file_skips_unit_row_and_code_fence(tmp_path):
    (tmp_path / "alloys.csv").write_text("```csv\nCu (at.%),Zr (at.%)\n%,%\n50,50\n```\n")
    result = mgtools.assess_file(tmp_path / "alloys.csv")
    assert result.assessed == 1 and not result.problems
