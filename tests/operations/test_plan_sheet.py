import csv

import pytest

import mgtools
from mgtools.errors import InputError


def test_sheet_round_trip(tmp_path):
    sheet = tmp_path / "week.csv"
    mgtools.plan_melts(candidates=["Cu50Zr50", "Cu46Zr46Al8"], require="hardness_hv >= 300", sheet=sheet, ingot_g=20)
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    binary = next(row for row in rows if row["composition"] == "Cu50Zr50")
    assert float(binary["Cu (g)"]) == pytest.approx(20 * 63.546 / (63.546 + 91.224), abs=1e-3)
    assert binary["Al (g)"] == binary["outcome"] == binary["hardness_hv"] == ""

    binary.update(outcome="glass", hardness_hv="520")
    with sheet.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(binary))
        writer.writeheader()
        writer.writerows(rows)
    mgtools.import_records(sheet)

    rows = mgtools.query_catalog("SELECT composition, size_mm, hardness_hv FROM records WHERE origin = 'user'").rows
    assert rows == [["Cu50Zr50", float(binary["size_mm"]), 520]]
    with pytest.raises(InputError, match="exists"):
        mgtools.plan_melts("Cu-Zr", sheet=sheet)
    mgtools.plan_melts("Cu-Zr", sheet=sheet, overwrite=True)
    assert binary["melt"] not in sheet.read_text(encoding="utf-8-sig")


def test_sheet_weighs_from_stock(tmp_path):
    sheet = tmp_path / "week.csv"
    mgtools.plan_melts(candidates=["Fe80B20"], sheet=sheet, stock="Fe82B18 wt.%")
    [row] = csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines())
    boron_g = 10 * 20 * 10.81 / (20 * 10.81 + 80 * 55.845)
    assert float(row["Fe82B18 wt.% (g)"]) == pytest.approx(boron_g / 0.18, abs=2e-3) and "B (g)" not in row
    with pytest.raises(InputError, match="give sheet"):
        mgtools.plan_melts(candidates=["Fe80B20"], stock="Fe82B18 wt.%")
