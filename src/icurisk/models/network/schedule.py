"""How long, and by what steps, a network is trained."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int | None = None
    """None takes every row in every step."""
    optimiser: Literal["adam", "momentum"] = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.9
    weight_decay: float = 0.0
    """Decoupled from the gradient, as in AdamW. Biases do not decay."""
    drop_rate: float = 0.0
    averaging: float = 0.0
    """The share of the last steps whose weights are averaged to give the result."""
    anneal: bool = False
    """Lower the learning rate to zero along a cosine."""
