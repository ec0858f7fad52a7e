"""The ward page and hourly risks as whole processes, with the default model trained on set A.

The ward is simulated, with stays of up to four days. The hourly risks are those of set B.
"""

import os
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

import icurisk
from benchmarks.timing import process


def timed(job, *arguments, repeats=1):
    runs = []
    for _ in range(repeats):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        _, wall, peak = process("-m", "icurisk", *arguments)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        runs.append((wall, sum(after[:2]) - sum(before[:2]), round(peak)))
    return dict(zip(("job", "seconds", "CPU seconds", "peak MB"), (job, *min(runs)), strict=True))


def run():
    sets = Path(os.environ["ICURISK_DATA"]) / "physionet2012"
    with TemporaryDirectory() as scratch:
        model, today, page, risks = (
            Path(scratch, name) for name in ("a.icurisk", "today", "ward.html", "risks.csv")
        )
        icurisk.train(sets / "set-a.tar.gz", out=model)
        icurisk.simulate(stays=50, layout="ward", out=today)
        hourly = ("predict", model, sets / "set-b.tar.gz", "--every", 1, "--out", risks)
        return [
            timed("ward of 50 stays", "ward", model, today, "--out", page, repeats=3),
            timed("48 hourly risks for each of 4,000 stays", *hourly),
        ]
