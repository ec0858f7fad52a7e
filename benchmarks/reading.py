"""Challenge records to the feature table, against pandas merely reading them."""

import os
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import icurisk
from benchmarks.timing import seconds


def run():
    archives = sorted(Path(os.environ["ICURISK_DATA"], "physionet2012").glob("set-[ab].tar.gz"))
    with TemporaryDirectory() as scratch:
        for archive in archives:
            with tarfile.open(archive) as packed:
                packed.extractall(scratch, filter="data")
        folders = sorted(Path(scratch).iterdir())
        files = [file for folder in folders for file in folder.iterdir()]
        peer = seconds(lambda: [pd.read_csv(file) for file in files])
        cases = {
            "folders, steinmeyer": lambda: icurisk.features(folders, set="steinmeyer"),
            "archives, steinmeyer": lambda: icurisk.features(archives, set="steinmeyer"),
            "folders, rich": lambda: icurisk.features(folders, set="rich"),
        }
        ours = {name: seconds(call) for name, call in cases.items()}
    return [
        {
            "case": f"{len(files):,} records in {name}",
            "icurisk, to features (s)": time,
            "pandas, only reading (s)": peer,
            "ratio": peer / time,
        }
        for name, time in ours.items()
    ]
