"""Whether a measured value belongs to the glass, or to a sample that may have crystallized."""

import re

from mgtools.records.record import Measurement, Record
from mgtools.records.vocabulary import FAILURE_OUTCOMES

MAGNETIC_PROPERTIES = ("saturation_t", "coercivity_a_m", "curie_k")
"""These are often reported after an anneal that makes a ribbon nanocrystalline."""

_ANNEAL_MARGIN_K = 50.0
_DEFAULT_TX_K = 700.0
"""For a record without a Tx. Few Fe-based soft magnetic glasses start to crystallize below this temperature."""
_NUCLEATED_TX_K = 650.0
"""The same for an alloy with Cu and over `_NUCLEATED_MIN_FE_PERCENT` of Fe: its Cu clusters nucleate bcc Fe earlier."""
_NUCLEATED_MIN_FE_PERCENT = 80.0
_ANNEAL_TEMPERATURE = re.compile(r"(\d+(?:\.\d+)?)\s*(K|°?\s?C)\b")


def is_glassy_sample(record: Record, measurement: Measurement) -> bool:
    """Return whether the sample was still amorphous when `measurement` was made."""
    conditions = (measurement.conditions or "").lower()
    if record.outcome in FAILURE_OUTCOMES or "nanocryst" in conditions:
        return False
    if "anneal" not in conditions:
        return True
    if not (match := _ANNEAL_TEMPERATURE.search(measurement.conditions or "")):
        return record.outcome == "glass"
    anneal_k = float(match[1]) + (0 if match[2] == "K" else 273.15)
    return anneal_k <= _estimate_tx_k(record) - _ANNEAL_MARGIN_K


def _estimate_tx_k(record: Record) -> float:
    """Return the record's Tx, or a low estimate for its class of alloy."""
    percents = record.composition.atomic_percent
    is_nucleated = "Cu" in percents and percents.get("Fe", 0) > _NUCLEATED_MIN_FE_PERCENT
    return record.get_exact_value("tx_k") or (_NUCLEATED_TX_K if is_nucleated else _DEFAULT_TX_K)


def may_be_crystallized(record: Record, property_name: str) -> bool:
    """Return whether `property_name` is magnetic, and `record` has it from a sample that is not known to be glassy."""
    measurement = record.get_measurement(property_name) if property_name in MAGNETIC_PROPERTIES else None
    return measurement is not None and not is_glassy_sample(record, measurement)
