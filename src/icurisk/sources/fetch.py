"""Downloading open data sets from PhysioNet, each file checked against its checksum."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pooch
import requests

from icurisk.clinical.dictionary import load_data_file
from icurisk.errors import InputError, UsageError
from icurisk.progress import progress
from icurisk.sources.cohort import SIMULATED_MARK

PHYSIONET = "https://physionet.org/files"

_CHECKSUMS = "SHA256SUMS.txt"
_STAGE = ".downloading"
# No part of a name starts with a dot, so none can lead out of the folder.
_CHECKSUM_LINE = re.compile(r"([0-9a-f]{64}) [ *]?(\w[\w.-]*(?:/\w[\w.-]*)*)")


@dataclass(frozen=True)
class Download:
    folder: str
    terms: str
    files: dict[str, str] = field(default_factory=dict)


@cache
def downloads() -> dict[str, Download]:
    return load_data_file("icurisk.sources", "downloads.toml", dict[str, Download])


def download(source: Download, to: Path, mirror: str | None = None) -> dict[str, bool]:
    """Complete the folder `to`. For each file, whether it was there already.

    Files wait in a hidden folder until all are checked, so that a data set is never read with
    tables missing, and a second attempt resumes with the first file that it lacks.
    """
    address = f"{(mirror or PHYSIONET).rstrip('/')}/{source.folder}"
    if (to / SIMULATED_MARK).exists():
        raise UsageError(f"{to}: holds simulated data. Give real data a folder of its own.")
    checksums = source.files or _published_checksums(f"{address}/{_CHECKSUMS}")
    stage = to / _STAGE
    try:
        present = {name: _is_present(to / name, checksum) for name, checksum in checksums.items()}
        wanted = [name for name in checksums if not present[name]]
        with progress("Downloading", len(wanted)) as advance:
            for name in wanted:
                _stage(f"{address}/{name}", stage / name, checksums[name], advance)
        for name in wanted:
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            (stage / name).replace(to / name)
        shutil.rmtree(stage, ignore_errors=True)
    except OSError as error:
        raise InputError(f"{to}: cannot be written: {error.strerror or error}.") from error
    finally:
        for folder in (stage, to):
            with suppress(OSError):
                folder.rmdir()  # Only if a failure has left it empty.
    return present


def _is_present(path: Path, checksum: str) -> bool:
    if path.exists() and pooch.file_hash(path) != checksum:
        raise InputError(
            f"{path}: exists and is not the official file, so it is kept. "
            "Move it away, or name another folder with --to."
        )
    return path.exists()


def _stage(address: str, path: Path, checksum: str, advance: Callable[[float], None]) -> None:
    if path.exists() and pooch.file_hash(path) == checksum:
        advance(1)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("wb") as file:
            _get(address, file, _FileProgress(advance))
        if pooch.file_hash(path) != checksum:
            raise InputError(
                f"{address}: the download does not match its checksum, and was discarded. "
                "Try again; a proxy or a login page may be blocking it."
            )
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _published_checksums(address: str) -> dict[str, str]:
    content = BytesIO()
    _get(address, content, None)
    lines = content.getvalue().decode(errors="replace").strip().splitlines()
    entries = [found for line in lines if (found := _CHECKSUM_LINE.fullmatch(line))]
    if not lines or len(entries) < len(lines):
        raise InputError(
            f"{address}: is not a list of checksums and file names. "
            "A proxy or a login page may be blocking it."
        )
    return {entry[2]: entry[1] for entry in entries}


@dataclass
class _FileProgress:
    """Turns the bytes that Pooch reports, as it would to tqdm, into a share of one file."""

    advance: Callable[[float], None]
    total: int = 0
    share: float = 0

    def update(self, size: int) -> None:
        step = min(size / self.total, 1 - self.share) if self.total else 0
        self.share += step
        self.advance(step)

    def reset(self) -> None:
        """Pooch resets a bar only in order to fill it, which `close` does."""

    def close(self) -> None:
        self.advance(1 - self.share)


def _get(address: str, file: BinaryIO, bar: _FileProgress | None) -> None:
    try:
        pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16)(address, file, None)
    except requests.HTTPError as error:
        answer = "with an error" if error.response is None else error.response.status_code
        raise InputError(f"{address}: the server answered {answer}. Try again later.") from error
    except requests.exceptions.SSLError as error:
        raise InputError(
            f"{address}: the server's certificate was not accepted. Behind a proxy, point "
            "REQUESTS_CA_BUNDLE at its certificate."
        ) from error
    except ValueError as error:
        raise UsageError(f"{address}: not a web address. Start --mirror with https://.") from error
    except requests.RequestException as error:
        raise InputError(
            f"{address}: the connection failed or was interrupted. Check the network (HTTPS_PROXY "
            "names a proxy) and try again: finished files are not fetched twice."
        ) from error
