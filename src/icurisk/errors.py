"""The errors that a user can correct. Each message names the place, the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, or a file, cannot be used as it is. The command exits with status 1."""


class UsageError(InputError):
    """The options are wrong or incomplete. The command exits with status 2."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice to a misspelt name, or else lists some."""
    by_folded = {choice.casefold(): choice for choice in choices}
    longer = [
        choice for choice in by_folded if len(name) > 2 and choice.startswith(name.casefold())
    ]
    close = get_close_matches(name.casefold(), by_folded, n=1) or longer
    if close:
        return f"Did you mean '{by_folded[close[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), most=15)}."


def listing(names: Iterable[str], most: int = 6) -> str:
    """Names joined by commas, cut short so that a message stays a line or two."""
    every = list(names)
    shown = ", ".join(every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most} more"
