"""Names of the alloy model's outputs, and the networks and kernels that they share."""

from mgtools.records.properties import PROPERTIES
from mgtools.records.sample_state import MAGNETIC_PROPERTIES as MAGNETIC_PROPERTIES
from mgtools.records.vocabulary import Route

DMAX = "dmax_mm"
SUPERCOOLED_RANGE = "supercooled_range_k"
LIQUIDUS_GAP = "liquidus_gap_k"
"""Tl - Tx. It is modelled so that Tl exceeds Tx, and is not reported."""

MEASURED_PROPERTIES = tuple(name for name in PROPERTIES if name != DMAX)
TEMPERATURE_QUANTITIES = ("tg_k", "tx_k", "tl_k", SUPERCOOLED_RANGE, "reduced_tg", "gamma")
"""The quantities whose medians follow from one consistent set of Tg, Tx and Tl."""
PREDICTED_QUANTITIES = (DMAX, *MEASURED_PROPERTIES, SUPERCOOLED_RANGE, "reduced_tg", "gamma")
PROPERTY_OUTPUTS = (*PREDICTED_QUANTITIES[1:], LIQUIDUS_GAP)

RIBBON: Route = "melt-spun"
ROUTE_OUTPUTS: tuple[Route, ...] = (RIBBON, "deposited", "milled", "printed")
"""The outputs whose observations are outcomes: 1 for a glass and -1 for a crystal. All others are logarithms."""

KERNEL_GROUPS: dict[str, tuple[str, ...]] = {
    DMAX: (DMAX,),
    **{route: (route,) for route in ROUTE_OUTPUTS},
    "properties": tuple(output for output in PROPERTY_OUTPUTS if output not in MAGNETIC_PROPERTIES),
    "magnetic": tuple(output for output in PROPERTY_OUTPUTS if output in MAGNETIC_PROPERTIES),
}
"""The outputs of a group share length scales and training points, so one kernel evaluation serves them all."""
GROUP_BY_OUTPUT = {output: group for group, outputs in KERNEL_GROUPS.items() for output in outputs}

FORMATION_HEADS = (RIBBON, "glass_former", "bulk", "deposited", "milled", DMAX)
"""Log-odds of: a glassy ribbon; belonging with the glass formers and not the known crystals; a 1 mm rod of a ribbon
glass; a glassy film; a glassy powder. Last, ln Dmax of an alloy that forms a rod."""
NETWORK_HEADS: dict[str, tuple[str, ...]] = {"formation": FORMATION_HEADS, "properties": PROPERTY_OUTPUTS}

LIKELY_PROBABILITY = 0.5
RIBBON_THICKNESS_MM = 0.03
MAX_RIBBON_THICKNESS_MM = 0.1
