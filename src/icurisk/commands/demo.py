"""`icurisk demo`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from icurisk.commands.declaration import command, output
lazy from icurisk.commands.call import Call, PathLike, Result
lazy from icurisk.commands.public import evaluate, explain, predict, simulate, train

_STAYS = 2000
_QUICK = {"effort": 0.2}

_ON_REAL_DATA = """
The same job on the open data of the PhysioNet Challenge 2012 (20 MB):

  icurisk fetch physionet2012 --to data
  icurisk train data/set-a.tar.gz --out a.icurisk
  icurisk predict a.icurisk data/set-b.tar.gz --out risks.csv
  icurisk evaluate data/set-b.tar.gz --model a.icurisk --out eval
"""


@command(output("DIR", "Default: icurisk-demo.", required=False))
def demo(call: Call, *, out: PathLike = "icurisk-demo") -> Result:
    """Run the whole job on simulated data, offline.

    It simulates raw records, trains on half, then predicts, validates and explains on the rest.

    Examples
    --------
    >>> result = icurisk.demo(out="demo")
    >>> [path.name for path in result.written]
    ['simulated.icurisk', 'risks.csv', 'stay.html', 'report.html']
    """

    folder = Path(out)
    model, risks, page = (folder / n for n in ("simulated.icurisk", "risks.csv", "stay.html"))
    with TemporaryDirectory() as scratch:
        records = Path(scratch, "records")
        simulate(stays=_STAYS, out=records, sets="a,b", archive=True)
        training, new = records / "set-a.tar.gz", records / "set-b.tar.gz"
        train(training, out=model, settings=_QUICK)
        predicted = predict(model, new, out=risks).table
        sickest = predicted.sort("risk", "stay_id")["stay_id"][-1]
        explain(model, new, stay=sickest, out=page)
        result = evaluate(new, model=model, out=folder)
    opening = f"Trained on {_STAYS:,} simulated stays, and validated on {_STAYS:,} others.\n"
    return replace(
        result,
        summary=[opening, *(result.page.summary if result.page else ()), _ON_REAL_DATA],
        written=[model, risks, page, *result.written],
    )
