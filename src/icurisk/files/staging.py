"""Writing a file, or several together, whole or not at all."""

import os
import re
import secrets
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from threading import current_thread, main_thread

lazy from psutil import pid_exists

from icurisk.errors import InputError
from icurisk.files import switch

PathLike = str | os.PathLike[str]

_PARTIAL = re.compile(r"\..+\.(\d+)-[0-9a-f]{8}\.partial")


@dataclass
class _Pending:
    changes: dict[Path, Path | None] = field(default_factory=dict)
    hidden: list[Path] = field(default_factory=list)
    """Removed at the end, unless they were moved."""

    def beside(self, target: Path) -> Path:
        name = f".{target.name}.{os.getpid()}-{secrets.token_hex(4)}.partial"
        self.hidden.append(target.with_name(name))
        return self.hidden[-1]

    def apply(self) -> None:
        if len(self.changes) > 1:
            folder = self.beside(next(iter(self.changes)))
            spare = {path: (self.beside(path), self.beside(path)) for path in self.changes}
            try:
                switch.prepare(folder, self.changes, spare)
            except OSError, NotImplementedError:
                pass  # A file system without links, such as a USB stick's.
            else:
                with _writing(next(iter(self.changes))):
                    return switch.turn(folder, {path: link for path, (_, link) in spare.items()})
        for target, new in self.changes.items():
            with _writing(target):
                if new is None:
                    target.unlink(missing_ok=True)
                else:
                    new.replace(target)
        return None


_pending = ContextVar[_Pending | None]("pending", default=None)


@contextmanager
def together() -> Iterator[_Pending]:
    """All that is written or removed in the block changes in one step, if it ends without error."""
    if (outer := _pending.get()) is not None:
        yield outer
        return
    pending = _Pending()
    try:
        with _pending.set(pending):
            yield pending
        with _uninterrupted():
            pending.apply()
            _remove(pending.hidden)
    finally:
        _remove(pending.hidden)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends without an error."""
    with together() as pending, _writing(path):
        target = _in_clean_folder(path)
        if target.is_dir():
            raise IsADirectoryError("Is a directory")
        partial = pending.beside(target)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # A page that is written every hour stays as private as it was.
            shutil.copymode(target, partial)
        pending.changes[target] = partial


def remove(path: Path) -> None:
    with together() as pending, _writing(path):
        pending.changes[_in_clean_folder(path)] = None


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}.") from error


def _in_clean_folder(path: PathLike) -> Path:
    """The file's full path. Its folder is made, and cleared of what a killed process left."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    folder = Path(path).parent.resolve()
    hidden = (_PARTIAL.fullmatch(each.name) for each in folder.glob(".*.partial"))
    abandoned = [folder / found[0] for found in hidden if found and not _is_running(int(found[1]))]
    if abandoned:
        with suppress(OSError):
            linked = [target for each in abandoned for target in switch.targets_of(each)]
            for target in (*linked, *folder.iterdir()):
                switch.restore(target)
            _remove(abandoned)
    return folder / Path(path).name


def _remove(hidden: list[Path]) -> None:
    for path in hidden:
        with suppress(OSError):
            if path.is_dir(follow_symlinks=False):
                shutil.rmtree(path)
            else:
                path.unlink()


def _is_running(process: int) -> bool:
    return process == os.getpid() or pid_exists(process)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and a polite kill until the block ends. Only the main thread gets them."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    handlers = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
