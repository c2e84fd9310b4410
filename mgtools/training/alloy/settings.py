"""The settings of an alloy model."""

from typing import Literal

from pydantic import Field

from mgtools.training.settings import TrainingSettings

INNER_FOLD_COUNT = 5

Component = Literal[
    "network",
    "process",
    "descriptors",
    "descriptor_ranks",
    "element_amounts",
    "root_fractions",
    "study_offsets",
    "evidence_grades",
    "skewed_errors",
]


class AlloySettings(TrainingSettings):
    """Each can be overridden with `mgtools train --setting`."""

    networks: int = Field(default=3, ge=1, le=INNER_FOLD_COUNT)
    """Ensemble members. Member k holds out inner fold k, whose errors fit the kernel and calibrate the intervals."""
    graph_steps: int = Field(default=900, ge=1, le=100_000)
    graph_width: int = Field(default=128, ge=1, le=1024)
    node_width: int = Field(default=24, ge=1, le=256)
    crystals: int = Field(default=6000, ge=0, le=50_000)
    """Maximum number of stable compounds, and of random solutions, that serve as synthetic negatives."""
    kernel_steps: int = Field(default=45, ge=1, le=1000)
    """Adam steps on the marginal likelihood. An output with few observations takes fewer."""
    without: tuple[Component, ...] = ()
    """Components to omit, for an ablation."""


QUICK_SETTINGS = AlloySettings(networks=2, graph_steps=450, crystals=3000)
"""For benchmarks that need many models."""
