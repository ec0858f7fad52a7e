"""Reading gzip files, and tar or zip archives, into memory. Nothing is unpacked onto disk."""

import re
import tarfile
import zipfile
import zlib
from gzip import BadGzipFile
from io import BytesIO
from pathlib import Path
from typing import cast

from isal import igzip, isal_zlib

from icurisk.errors import InputError

# The three challenge sets together unpack to under 100 MB.
MAX_UNPACKED_BYTES = 2**31
MAX_EXPANSION = 200

GZIP_DAMAGE = (EOFError, BadGzipFile, cast("type[Exception]", isal_zlib.error))

_BLOCK_BYTES = 2**22
_COUNTED_IN_ZIP64 = 0xFFFF
_SUFFIX = re.compile(r"\.(tar\.gz|tgz|tar|zip)$", re.IGNORECASE)
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def archive_stem(path: Path) -> str | None:
    """An archive's name without its suffix; None for any other file."""
    stem, found = _SUFFIX.subn("", path.name)
    return stem if found else None


def unpacked(path: Path, limit: int) -> bytes | None:
    """A file's contents, decompressed if it is gzipped; None if they would grow past the limit."""
    data = path.read_bytes()
    if not data.startswith(b"\x1f\x8b"):
        return data
    content = BytesIO()
    try:
        # Decompressing to the very end checks gzip's checksum, which tarfile would stop short of.
        with igzip.open(BytesIO(data)) as file:  # type: ignore[no-untyped-call]
            while content.tell() <= limit and content.write(file.read(_BLOCK_BYTES)):
                pass
    except GZIP_DAMAGE as error:
        raise InputError(
            f"{path}: is cut short or damaged ({error}). Download or copy it again."
        ) from error
    return content.getvalue() if content.tell() <= limit else None


def read_members(path: Path, wanted: re.Pattern[str]) -> dict[str, bytes]:
    """The contents of the files whose names match, after checking the whole archive."""
    limit = min(MAX_UNPACKED_BYTES, max(2**24, MAX_EXPANSION * path.stat().st_size))
    read = _zip_members if path.suffix.lower() == ".zip" else _tar_members
    try:
        members = read(path, wanted, limit)
    except _DAMAGE as error:
        raise InputError(
            f"{path}: the archive is cut short or damaged ({error}). Download or copy it again."
        ) from error
    if members is None:
        raise InputError(
            f"{path}: unpacks to over {MAX_EXPANSION} times its size or {MAX_UNPACKED_BYTES >> 30} "
            "GiB, the limits for an archive. Unpack it and give the folder."
        )
    if len(dict(members)) < len(members):
        raise InputError(f"{path}: holds two files of one name. Pack it again.")
    return dict(members)


def _zip_members(path: Path, wanted: re.Pattern[str], limit: int) -> list[tuple[str, bytes]] | None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            return None
        # zipfile never compares the two, and one damaged length can hide the entries after it.
        if _stated_zip_entries(path) not in (len(archive.infolist()), _COUNTED_IN_ZIP64):
            raise EOFError("its list of files is incomplete")
        # Reading a member checks its name, so a record with a damaged name is not passed over.
        members = [(member.filename, archive.read(member)) for member in archive.infolist()]
    return [(name, content) for name, content in members if wanted.search(name)]


def _stated_zip_entries(path: Path) -> int:
    end_record = path.read_bytes().rpartition(b"PK\x05\x06")[2]
    return int.from_bytes(end_record[6:8], "little")


def _tar_members(path: Path, wanted: re.Pattern[str], limit: int) -> list[tuple[str, bytes]] | None:
    if path.stat().st_size > limit or (content := unpacked(path, limit)) is None:
        return None
    with tarfile.open(fileobj=BytesIO(content), mode="r:") as archive:
        members = [m for m in archive if m.isfile() and wanted.search(m.name)]
        # tarfile takes a missing or damaged header for the end of the archive.
        if content[archive.offset : archive.offset + 1024] != bytes(1024):
            raise EOFError("its end marker is missing")
    return [(m.name, content[m.offset_data : m.offset_data + m.size]) for m in members]
