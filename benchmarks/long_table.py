"""The default model on a long simulated registry, beside one plain LightGBM fit of 500 trees.

`long_table` takes 200,000 rows. `long_table:memory:5000000` only trains, as a whole process.
icurisk goes from file to file. LightGBM is given a matrix that is already in memory.
"""

import tempfile
from pathlib import Path

import lightgbm
import polars as pl
from scipy.special import xlogy

import icurisk
from benchmarks.timing import process, seconds
from icurisk.sources.simulation import simulate_registry

_PART_ROWS = 100_000
_NOT_PREDICTORS = ("stay_id", "date", "died")


def _write(path, rows, seed):
    """In parts, so that the benchmark itself takes little memory. Gives the predictors."""
    with path.open("wb") as file:
        for start in range(0, rows, _PART_ROWS):
            part = simulate_registry(min(_PART_ROWS, rows - start), seed + start)[0]
            part = part.with_columns(pl.col("stay_id") + start)
            part.write_csv(file, include_header=start == 0)
    return [name for name in part.columns if name not in _NOT_PREDICTORS]


def _matrix(path):
    table = pl.read_csv(path)
    values = table.drop(_NOT_PREDICTORS).with_columns(pl.col(pl.String).rank("dense"))
    return values.cast(pl.Float64).to_numpy(), table["died"].to_numpy()


def _log_loss(died, risks):
    return float(-(xlogy(died, risks) + xlogy(1 - died, 1 - risks)).mean())


def _train_command(data, predictors, model):
    columns = ("--outcome", "died", "--predictors", ",".join(predictors))
    return process("-m", "icurisk", "train", data, *columns, "--out", model)[1:]


def _speed(folder, rows):
    old, new, model, out = (folder / name for name in ("a.csv", "b.csv", "m.icurisk", "risks.csv"))
    predictors = _write(old, rows, 0)
    _write(new, rows, 1)
    (values, died), (new_values, new_died) = _matrix(old), _matrix(new)
    peer = lightgbm.LGBMClassifier(n_estimators=500, verbosity=-1)
    # The command goes first, and leaves the compiled code on disk.
    jobs = {
        "train": (
            _train_command(old, predictors, model),
            seconds(
                lambda: icurisk.train(old, outcome="died", predictors=predictors, out=model), 2
            ),
            seconds(lambda: peer.fit(values, died)),
        ),
        "predict": (
            process("-m", "icurisk", "predict", model, new, "--out", out)[1:],
            seconds(lambda: icurisk.predict(model, new, out=out)),
            seconds(lambda: peer.predict_proba(new_values)),
        ),
    }
    for job, ((command, peak), call, theirs) in jobs.items():
        yield {
            "job": f"{job}, {rows:,} rows",
            "command, s": command,
            "peak MB": peak,
            "call, s": call,
            "LightGBM, s": theirs,
            "call over LightGBM": call / theirs,
            "command over LightGBM": command / theirs,
        }
    yield {
        "held-out log loss, icurisk": _log_loss(new_died, pl.read_csv(out)["risk"].to_numpy()),
        "LightGBM": _log_loss(new_died, peer.predict_proba(new_values)[:, 1]),
    }


def _memory(folder, rows):
    data = folder / "a.csv"
    time, peak = _train_command(data, _write(data, rows, 0), folder / "m.icurisk")
    yield {"rows": rows, "train, s": time, "peak MB": peak}


def run(part="speed", rows="200000"):
    with tempfile.TemporaryDirectory() as folder:
        return list({"speed": _speed, "memory": _memory}[part](Path(folder), int(rows)))
