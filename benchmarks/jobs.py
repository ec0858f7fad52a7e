"""The usual jobs on open data, from the folder that ICURISK_DATA names. Nothing is scored."""

import os
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import icurisk
from benchmarks.accuracy import SUPPORT_PREDICTORS
from benchmarks.timing import process, seconds

SIX_MODELS = "logistic,gam,gam-cutoffs,gann,mlp-mse,mlp-kl"


def one_stay(model, archive, folder):
    with tarfile.open(archive) as packed:
        record = next(member for member in packed if member.name.endswith(".txt"))
        packed.extract(record, folder, filter="data")
    loaded = icurisk.load_model(model)
    return seconds(lambda: icurisk.predict(loaded, Path(folder, record.name)), 20)


def run():
    data = Path(os.environ["ICURISK_DATA"]).resolve()
    a, b = (data / "physionet2012" / f"set-{name}.tar.gz" for name in "ab")
    support = [data / "tables" / "support2.csv", "--outcome", "hospdead"]
    support += ["--predictors", ",".join(SUPPORT_PREDICTORS)]
    commands = {
        "train on set A": ["train", a, "--out", "a.icurisk"],
        "train on sets A and B": ["train", a, b, "--out", "ab.icurisk"],
        "predict 4,000 stays": ["predict", "a.icurisk", b, "--out", "risks.csv"],
        "compare six models on SUPPORT2": ["compare", *support, "--models", SIX_MODELS, "--out=c"],
    }
    with TemporaryDirectory() as scratch:
        for job, words in commands.items():
            _, time, peak = process("-m", "icurisk", *words, folder=scratch)
            yield {"job": job, "seconds": time, "peak memory (MB)": round(peak)}
        time = one_stay(Path(scratch, "a.icurisk"), b, scratch)
        yield {"job": "one record, from a loaded model", "seconds": time, "peak memory (MB)": None}
