"""Compiling a function with Numba, which is slow to import: import this only where it pays."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(nogil=True, cache=True)(function)
    except RuntimeError:  # Numba found no folder that it may write to.
        return njit(nogil=True)(function)
