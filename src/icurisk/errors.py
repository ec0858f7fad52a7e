"""The errors that a user can correct. Each message names the place, the cause and the fix."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches


class InputError(ValueError):
    """The data, or a file, cannot be used as it is. The command exits with status 1."""

    def __init__(
        self, text: str, *, without_ids: str | None = None, parts: Sequence[InputError] = ()
    ) -> None:
        super().__init__(text)
        self.without_ids = without_ids or text
        """For a report, which holds no ids."""
        self._parts = parts

    @property
    def parts(self) -> list[InputError]:
        """The single faults that the message names."""
        return [single for part in self._parts for single in part.parts] or [self]


class UsageError(InputError):
    """The options are wrong or incomplete. The command exits with status 2."""


class NoStaysError(InputError):
    """A table of stays has a header and no rows, which only a ward can accept."""


_tolerated = ContextVar[list[InputError] | None]("tolerated", default=None)


@contextmanager
def tolerating_faults() -> Iterator[list[InputError]]:
    """In this block and thread, readers add to the list each fault that they can read past."""
    found: list[InputError] = []
    with _tolerated.set(found):
        yield found


def faults_are_tolerated() -> bool:
    return _tolerated.get() is not None


def tolerate(error: InputError) -> None:
    """Raise the error, unless faults are tolerated."""
    if (found := _tolerated.get()) is None:
        raise error from None
    found += error.parts


class Faults:
    """Collects an input's errors, so that one message names them all.

    Leaving `with Faults() as faults` raises what the `with faults.caught()` blocks inside raised.
    """

    MOST_SHOWN = 20

    def __init__(self, tolerable: bool = False) -> None:
        self._tolerable = tolerable
        self._errors: dict[str, InputError] = {}

    def __enter__(self) -> Faults:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InputError):
            self._errors.setdefault(str(error), error)
        elif error is not None or not self._errors:
            return
        first, count = next(iter(self._errors.values())), len(self._errors)
        lines = [f"- {text}" for text in list(self._errors)[: self.MOST_SHOWN]]
        more = f" The first {self.MOST_SHOWN}:" if count > self.MOST_SHOWN else ""
        text = "\n".join([f"There are {count} faults.{more}", *lines])
        every = first if count == 1 else InputError(text, parts=list(self._errors.values()))
        if error is not None or not self._tolerable:
            raise every from None
        tolerate(every)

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
