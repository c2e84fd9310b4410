import pytest

from mgtools.server.testing import connect_client


@pytest.fixture(scope="module")
def client():
    with connect_client() as connected:
        yield connected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Give a system"),
        ({"system": "Zr-based"}, "suggest_compositions"),
        ({"system": "Cu46Zr46Al8"}, "give Al-Cu-Zr"),
        ({"candidates": ["Cu50Zr50", "Cu46Zr36Al8"]}, "candidates, number 2"),
        ({"candidates": ["Cu50Zr50"], "bounds": "Zr > 60"}, "No candidate fits"),
        ({"system": "Cu-Zr", "pending": ["Cu-Zr"]}, "pending, number 1"),
        ({"system": "Cu-Zr", "sizes_mm": [0]}, "sizes_mm"),
        ({"system": "Cu-Zr", "aim": "hardness"}, "max hardness_hv"),
        ({"system": "Cu-Zr", "aim": "dmax, min cost"}, "one aim"),
        ({"system": "Cu-Zr", "require": "dmax_mm <= 2", "sizes_mm": [2, 3]}, "smallest mould"),
        ({"system": "Cu-Zr", "series": "Y 0, 1"}, "parent alloy"),
        ({"system": "Cu50Zr50", "series": "Y 1", "bounds": "Zr > 40"}, "Leave out"),
        ({"system": "Cu-Zr", "sheet": "week.csv"}, "unknown argument 'sheet'"),
        *[
            ({"system": "Cu-Zr", name: " " * 19_000 + "a"}, "characters")
            for name in ("system", "aim", "require", "bounds")
        ],
        ({"candidates": " " * 19_000 + "a"}, "'a' is not an element"),
    ],
)
def test_rejects_invalid_request(client, arguments, cause):
    assert cause in client.call_expecting_error("plan_melts", **arguments)
