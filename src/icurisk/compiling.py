"""Compiling a function with Numba, which is slow to import: import this only where it pays."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    """It runs beside other threads, and divides by zero as NumPy does."""
    try:
        return njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:  # Numba found no folder that it may write to.
        return njit(nogil=True, error_model="numpy")(function)
