"""Seeded, simulated ICU data with a known true risk. It tests the software, not its accuracy."""

from icurisk.sources.simulation.cohorts import Simulation, simulate_batches, simulate_cohort
from icurisk.sources.simulation.registry import simulate_registry

__all__ = ["Simulation", "simulate_batches", "simulate_cohort", "simulate_registry"]
