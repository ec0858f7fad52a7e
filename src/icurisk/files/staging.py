"""Writing a file whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from psutil import pid_exists

from icurisk.errors import InputError

PathLike = str | os.PathLike[str]

_PARTIAL = re.compile(r"\..+\.(\d+)-[0-9a-f]{8}\.partial")


@contextmanager
def staged(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path beside `path`, which is removed at the end unless it was moved."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        try:
            yield partial
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror or error}.") from error


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block ends without an error."""
    with staged(path) as partial:
        yield partial
        flush_to_disk(partial)
        with suppress(OSError):  # A page that is written every hour stays as private as it was.
            shutil.copymode(path, partial)
        partial.replace(path)


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


def _remove_abandoned(folder: Path) -> None:
    """What a killed process left behind."""
    for path in folder.glob(".*.partial"):
        if (found := _PARTIAL.fullmatch(path.name)) and not _is_running(int(found[1])):
            with suppress(OSError):
                path.unlink()


def _is_running(process: int) -> bool:

    return process == os.getpid() or pid_exists(process)
