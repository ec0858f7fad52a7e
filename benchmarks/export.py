"""A large simulated export, against a bare DuckDB query on the same files.

`python -m benchmarks export` times `features` and `explain` on 40,000 stays (1.3 GB).
`export:large` gives the memory of `features`, `predict` and `train` on 200,000 stays, which needs
12 GB of disk. `export:SIZE:FOLDER` makes the files in FOLDER once, and then reuses them.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import process

STAYS, COPIES, REPEATS = 40_000, 5, 3

# It joins the stays and takes six summaries, but has no units and no checks.
QUERY = """
SELECT stay_id, variable, min(value), max(value), avg(value), count(*),
       arg_min(value, time), arg_max(value, time)
FROM read_csv($events) AS events JOIN read_csv($stays) AS stays USING (stay_id)
WHERE time BETWEEN admitted_at AND admitted_at + INTERVAL 48 HOUR
GROUP BY ALL
"""


def run(size="usual", folder=None):
    with TemporaryDirectory() as name:
        scratch = Path(name)
        folder = Path(folder or scratch)
        data, model = folder / "e40k", scratch / "model.icurisk"
        if not data.exists():
            icurisk("simulate", "--stays", STAYS, "--layout", "export", "--out", data)
        # This also leaves Numba's compiled code in its cache, as any first run does.
        icurisk("simulate", "--stays", 2000, "--layout", "export", "--out", scratch / "small")
        icurisk("train", scratch / "small", "--out", model, "--cache", scratch / "first")
        if size == "usual":
            return speed(data, model, scratch)
        if not (folder / "e200k").exists():
            write_copies(data, folder / "e200k")
        return memory(folder / "e200k", model, scratch)


def icurisk(*arguments):
    """Wall seconds and peak memory in MB."""
    return process("-m", "icurisk", *arguments)[1:]


def speed(data, model, scratch):
    cache = ("--cache", scratch / "cache")
    features = ("features", data, "--set", "rich", "--out", scratch / "features.parquet", *cache)
    explain = ("explain", model, data, "--stay", 10020001, "--out", scratch / "stay.html", *cache)
    peer, raw = [], []
    for _ in range(REPEATS):
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        peer.append(process("-m", __name__, data)[1:])
        raw.append(icurisk(*features))
    cases = {"raw to rich features": raw}
    for case, arguments in {
        "cached to rich features": features,
        "cached to one explanation": explain,
    }.items():
        cases[case] = [icurisk(*arguments) for _ in range(REPEATS)]
    cases["draft-mapping"] = [icurisk("draft-mapping", data, "--out", scratch / "mapping.toml")]
    return [row(f"{STAYS:,} stays, {case}", min(runs), min(peer)) for case, runs in cases.items()]


def memory(data, model, scratch):
    peer = process("-m", __name__, data)[1:]
    rows = []
    for command, *arguments in (
        ("features", data, "--set", "rich", "--out", scratch / "features.parquet"),
        ("predict", model, data, "--out", scratch / "risks.csv"),
        ("train", data, "--out", scratch / "large.icurisk"),
    ):
        ours = icurisk(command, *arguments, "--cache", scratch / "cache")
        shutil.rmtree(scratch / "cache")
        rows.append(row(f"{STAYS * COPIES:,} stays, raw, {command}", ours, peer))
    return rows


def row(case, ours, peer):
    return {
        "case": case,
        "icurisk (s)": ours[0],
        "icurisk, peak (MB)": ours[1],
        "DuckDB's query (s)": peer[0],
        "DuckDB, peak (MB)": peer[1],
        "icurisk / DuckDB": ours[0] / peer[0],
    }


def write_copies(source, folder):
    """The export several times over, with the number of the copy before each id."""
    import polars as pl

    partial = folder.with_name(f"{folder.name}.partial")
    partial.mkdir(exist_ok=True)
    shutil.copy(source / "SIMULATED.txt", partial)
    stays = pl.read_csv(source / "stays.csv", infer_schema=False)
    ids = pl.col("stay_id", "patient_id", "admission_id")
    numbers = range(1, COPIES + 1)
    copies = (stays.with_columns(ids.str.replace("^", str(number))) for number in numbers)
    pl.concat(copies).write_csv(partial / "stays.csv")
    with (source / "events.csv").open("rb") as events, (partial / "events.csv").open("wb") as out:
        out.write(header := events.readline())
        for number in numbers:
            events.seek(len(header))
            while block := events.read(2**24) + events.readline():
                out.write(b"%d%s\n" % (number, block[:-1].replace(b"\n", b"\n%d" % number)))
    partial.rename(folder)


if __name__ == "__main__":
    import duckdb

    files = {table: str(Path(sys.argv[1], f"{table}.csv")) for table in ("stays", "events")}
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"CREATE TABLE summaries AS {QUERY}", files)
