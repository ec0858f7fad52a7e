"""A MIMIC-III of any size: the open demo, repeated under new ids.

The copies keep every row, so unused items have their real share. They prove speed, not accuracy.
"""

import gzip
import shutil
from pathlib import Path

import numpy as np
import polars as pl
from isal import igzip

FULL_SIZE = 436
"""This many copies have 59,296 stays, 331 million chart rows and 33 million lab rows."""

_IDS = ("subject_id", "hadm_id", "icustay_id")
_PLACEHOLDER = "\x01\x02\x03"


def write_copies(demo: Path, folder: Path, copies: int) -> None:
    partial = folder.with_name(f"{folder.name}.partial")
    partial.mkdir(parents=True, exist_ok=True)
    for source in sorted(demo.glob("*.csv*")):
        content = source.read_bytes()
        table = pl.read_csv(
            gzip.decompress(content) if source.suffix == ".gz" else content, infer_schema=False
        )
        ids = [name for name in table.columns if name.lower() in _IDS]
        marked = table.with_columns((_PLACEHOLDER + pl.col(name)).alias(name) for name in ids)
        rows = np.frombuffer(marked.write_csv(include_header=False).encode(), np.uint8).copy()
        places = np.flatnonzero(rows == 1)
        with igzip.open(partial / f"{source.name.split('.')[0]}.csv.gz", "wb", 1) as file:
            file.write(table.clear().write_csv().upper().encode())
            for copy in range(copies if ids else 1):
                for offset, digit in enumerate(str(100 + copy).encode()):
                    rows[places + offset] = digit
                file.write(rows.data)
    shutil.move(partial, folder)
