import zipfile

import pytest

import mgtools
from mgtools.errors import InputError
from mgtools.store import records
from mgtools.tabular import layout, readers, workbooks

CLEAN = """\
Composition,Outcome,Diameter (mm),Tg (°C),Note
Cu46Zr46Al8,glass,2.5,428.5,Müller
Zr52.5Cu17.9Ni14.6Al10Ti5,crystal,12,,
"""


@pytest.mark.parametrize(
    ("codec", "note"), [("gbk", "样品很脆"), ("cp932", "脆い試料です"), ("cp1251", "хрупкий образец")]
)
def test_non_latin_code_pages_are_detected(load, codec, note):
    load(CLEAN.replace("Müller", note), codec)
    assert next(records.iter_active_records()).note == note


@pytest.mark.parametrize(
    ("codec", "note"),
    [
        ("cp1252", "spröde Probe, Größe 5 µm"),
        ("cp1252", "très fragile"),
        ("gbk", "样品很脆"),
        ("cp1251", "хрупкий образец"),
        ("utf-8", "Å"),
    ],
)
def test_encoding_is_detected_from_single_note(load, codec, note):
    plain = "".join(f"Fe{100 - n}B{n};CR;row {copy}\n" for n in range(1, 50) for copy in range(20))
    load(f"Alloy;Result;Note\n{plain}Cu50Zr50;AM;{note}", codec)
    assert list(records.iter_active_records())[-1].note == note


def test_utf_8_is_not_detected_as_code_page(load):
    load("Alloy,Result,Sample\nCu50Zr50,AM,Noë Tänî-Soçnédö\nCu60Zr40,AM,Noë Tänî-Soçnédö\n")
    assert next(records.iter_active_records()).sample == "Noë Tänî-Soçnédö"


@pytest.mark.parametrize(("codec", "named"), [("cp1250", "windows-1250"), ("utf-8-sig",) * 2, ("utf-8-sig", "utf8")])
def test_encoding_option_overrides_detection(load, codec, named):
    load(CLEAN.replace("Müller", "łamliwa"), codec, encoding=named)
    assert next(records.iter_active_records()).note == "łamliwa"


def test_unknown_encoding_option_is_rejected(load):
    with pytest.raises(InputError, match="no encoding 'western'"):
        load(CLEAN, encoding="western")


def test_files_beyond_limits_are_rejected(load, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(readers.MAX_FILE_MB * 10**6 + 1)
    with pytest.raises(InputError, match="limit of 32 MB"):
        mgtools.import_records(tmp_path / "huge.csv")

    monkeypatch.setattr(workbooks, "MAX_UNPACKED_MB", 1)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("sheet.xml", " " * 1_000_001)
    with pytest.raises(InputError, match="unpacks to more"):
        mgtools.import_records(tmp_path / "packed.xlsx")

    monkeypatch.setattr(layout, "MAX_ROWS", 2)
    assert load(CLEAN).added == 2
    with pytest.raises(InputError, match="limit of 2 rows"):
        load(CLEAN + "Cu50Zr50,glass,1,,\n")


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"PAR1 cut short", bytes(range(256)) * 9])
def test_malformed_file_raises_input_error(tmp_path, content):
    (tmp_path / "lab.xlsx").write_bytes(content)
    with pytest.raises(InputError, match=r"lab\.xlsx"):
        mgtools.import_records(tmp_path / "lab.xlsx")
