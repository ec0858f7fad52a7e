"""The errors that a user can correct. Each message names the place, the cause and the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The data, or a file, cannot be used as it is. The command exits with status 1."""


class UsageError(InputError):
    """The options are wrong or incomplete. The command exits with status 2."""


class NoStaysError(InputError):
    """A table of stays has a header and no rows, which only a ward can accept."""


class Faults:
    """Collects an input's errors, so that one message names them all.

    Leaving `with Faults() as faults` raises what the `with faults.caught()` blocks inside raised.
    """

    MOST_SHOWN = 20

    def __init__(self) -> None:
        self._errors: dict[str, InputError] = {}

    def __enter__(self) -> Faults:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InputError):
            self._errors.setdefault(str(error), error)
        elif error is not None or not self._errors:
            return
        first, count = next(iter(self._errors.values())), len(self._errors)
        if count == 1:
            raise first
        lines = [f"- {text}" for text in list(self._errors)[: self.MOST_SHOWN]]
        more = f" The first {self.MOST_SHOWN}:" if count > self.MOST_SHOWN else ""
        raise InputError("\n".join([f"There are {count} faults.{more}", *lines])) from None

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._errors.setdefault(str(error), error)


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


def counted(count: int, noun: str) -> str:
    """Such as `1 stay` or `2,000 stays`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
