"""Tests of whether an annealed sample counts as glassy."""

import pytest

from mgtools.chemistry.compositions import parse_composition
from mgtools.records.record import Measurement, Record
from mgtools.records.sample_state import is_glassy_sample


@pytest.mark.parametrize(
    ("formula", "anneal_k", "tx_k", "expected"),
    [
        ("Fe83B16Cu1", 640, None, False),
        ("Fe83B16Cu1", 570, None, True),
        ("Fe83B16Cu1", 640, 720, True),
        ("Fe83B17", 640, None, True),
        ("Fe75Si14B10Cu1", 640, None, True),
    ],
)
def test_copper_lowers_anneal_limit_of_iron_rich_alloy_without_tx(formula, anneal_k, tx_k, expected):
    saturation = Measurement("saturation_t", 1.7, conditions=f"annealed at {anneal_k} K for 600 s")
    measurements = (saturation, Measurement("tx_k", tx_k)) if tx_k else (saturation,)
    record = Record(parse_composition(formula), "unknown", "melt-spun", measurements=measurements)
    assert is_glassy_sample(record, saturation) == expected
