"""`icurisk demo`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from icurisk.commands.evaluate import evaluate
from icurisk.commands.explain import explain
from icurisk.commands.predict import predict
from icurisk.commands.result import Result
from icurisk.commands.simulate import simulate
from icurisk.commands.train import train
from icurisk.files import PathLike

_STAYS = 2000
_QUICK = {"effort": 0.2}

_ON_REAL_DATA = """
The same job on the open data of the PhysioNet Challenge 2012 (20 MB):

  icurisk fetch physionet2012 --to data
  icurisk train data/set-a.tar.gz --out a.icurisk
  icurisk predict a.icurisk data/set-b.tar.gz --out risks.csv
  icurisk evaluate data/set-b.tar.gz --model a.icurisk --out eval
"""


def demo(*, out: PathLike = "icurisk-demo") -> Result:
    """Simulate raw records, train on half, then predict, validate and explain on the rest."""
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
        summary=[opening, *result.summary, _ON_REAL_DATA],
        written=[model, risks, page, *result.written],
    )
