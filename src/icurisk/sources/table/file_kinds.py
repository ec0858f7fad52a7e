"""What a file is, by its first bytes."""

import gzip
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

PARQUET, WORKBOOK = "Parquet file", "workbook"
STATA, SPSS, SAS, SAS_TRANSPORT = "Stata table", "SPSS table", "SAS table", "SAS transport file"
STATISTICAL = (STATA, SPSS, SAS, SAS_TRANSPORT)

_SIGNATURES = {
    PARQUET: rb"PAR1",
    WORKBOOK: rb"PK\x03\x04",
    STATA: rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    SPSS: rb"\$FL[23]",
    SAS: rb"\x00{12}\xc2\xea\x81\x60",
    SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB",
    "an old (.xls) or password-protected workbook": rb"\xd0\xcf\x11\xe0",
    "a SAS catalogue of formats": rb"\x00{12}\xc2\xea\x81\x63",
    "an SPSS portable file": rb"(?s:.{0,40})ASCII SPSS PORT FILE",
    "an R data file": rb"RD[XA]\d\n|X\n\x00\x00",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an Access database": rb"\x00\x01\x00\x00Standard (?:Jet|ACE)",
    "a PostgreSQL dump": rb"PGDMP",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an archive other than gzip": rb"7z\xbc|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd",
    "a tar archive": rb"(?s:.{257})ustar",
    # Text has no run of control characters. In UTF-16 and UTF-32 they could be part of letters.
    "a binary file": rb"(?!\xff\xfe|\xfe\xff|\x1f\x8b)(?:[^\x01-\x08]*[\x01-\x08]){4}",
}
_ZIP_MEMBERS = {
    "content.xml": "an OpenDocument file",
    "word/document.xml": "a Word document",
    "xl/workbook.bin": "a binary (.xlsb) workbook",
    "xl/workbook.xml": WORKBOOK,
    "model.json": "an icurisk model",
}
_TOP_BYTES = 512


def file_kind(path: Path) -> str | None:
    """One of the constants above, or words for a file that cannot be read. None for text."""
    with path.open("rb") as file:
        top = file.read(_TOP_BYTES)
    packed = top.startswith(b"\x1f\x8b")
    if packed:
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unpacked:
            top = unpacked.read(_TOP_BYTES)
    kind = next((kind for kind, start in _SIGNATURES.items() if re.match(start, top)), None)
    if packed and kind and not kind.startswith(("a ", "an ")):
        return f"a gzipped {kind}"
    if kind == WORKBOOK and zipfile.is_zipfile(path):
        with (
            suppress(zipfile.BadZipFile, ValueError, RuntimeError),
            zipfile.ZipFile(path) as archive,
        ):
            members = set(archive.namelist())
            return next((v for name, v in _ZIP_MEMBERS.items() if name in members), "a zip archive")
    return kind
