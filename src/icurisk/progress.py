"""A progress bar on stderr for long work."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress

_drawing = threading.Lock()


@contextmanager
def progress(label: str, total: float | None, done: float = 0) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. Only the outermost of nested bars is drawn."""
    if not sys.stderr.isatty() or not _drawing.acquire(blocking=False):
        yield lambda _amount: None
        return
    try:
        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(label), total=total, completed=int(done))
            yield lambda amount: bar.advance(task, amount)
    finally:
        _drawing.release()
