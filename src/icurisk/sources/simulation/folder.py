"""The folder that `simulate` writes: marked as simulated, whole, and never over anything else."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from icurisk.errors import InputError, UsageError
from icurisk.sources.cohort import SIMULATED_MARK


@contextmanager
def simulated_folder(out: Path, command: str) -> Iterator[Path]:
    """Yield an empty folder that becomes `out`, with its mark, if the block ends without error."""
    target = out.resolve()
    token = secrets.token_hex(4)
    partial, old = (target.parent / f".{target.name}.{token}.{end}" for end in ("partial", "old"))
    try:
        _check_replaceable(out)
        partial.mkdir(parents=True)
        yield partial
        mark = (
            "Everything in this folder is simulated. No row describes a person, and no result "
            f"on it says how well a model works on real patients.\n\n{command}\n\n"
            f"Contents: {_fingerprint(partial)}\n"
        )
        (partial / SIMULATED_MARK).write_text(mark, encoding="utf-8", newline="\n")
        _check_replaceable(out)
        if target.exists():
            target.rename(old)
        partial.rename(target)
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror or error}.") from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


def _check_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if Path.cwd().is_relative_to(out.resolve()):
        raise UsageError(f"{out}: the working folder cannot be replaced. Name a new folder.")
    if out.is_dir() and not any(out.iterdir()):
        return
    mark = out / SIMULATED_MARK
    if not mark.is_file() or _fingerprint(out).encode() not in mark.read_bytes():
        raise UsageError(
            f"{out}: exists, and is not an unchanged output of `simulate`, so it is kept. "
            "Name a new or empty folder."
        )


def _fingerprint(folder: Path) -> str:
    """Changes when a file is added, removed or edited, as when real data is copied in."""
    digest = sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path != folder / SIMULATED_MARK:
            digest.update(f"{path.relative_to(folder).as_posix()!a}\n".encode())
            with path.open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
    return digest.hexdigest()
