"""How these files were made, from simulated data. They stand for users' files: never rerun it."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import icurisk
from icurisk.models.recipes import MODELS
from icurisk.sources.simulation import simulate_cohort, simulate_registry

HERE = Path(__file__).parent
TABLE = {"outcome": "died", "predictors": "Age,GCS,BUN_mg_dl,admission_type"}
SMALL = {"ensemble": {"effort": 0.05}, "boosting": {"effort": 0.05}, "network": {"members": 1}}

registry = simulate_registry(400, seed=1)[0]
registry.write_csv(HERE / "training.csv")
simulate_registry(12, seed=2)[0].write_csv(HERE / "table.csv")
with TemporaryDirectory() as scratch:
    icurisk.simulate(stays=6, seed=2, archive=True, out=Path(scratch, "new"))
    for name in ("set-a.tar.gz", "SIMULATED.txt"):
        shutil.copy(Path(scratch, "new", name), HERE)

models = {
    f"table-{name}": icurisk.train(
        registry, model=name, settings=SMALL, **({"outcome": "died"} if "saps2" in name else TABLE)
    ).model
    for name in MODELS
}
models["table-recalibrated"] = icurisk.recalibrate(
    models["table-logistic"], simulate_registry(400, seed=3)[0]
).model
records, mimic = (
    simulate_cohort(200, 1, layout).cohort for layout in ("physionet2012", "mimic-iii")
)
models |= {
    "records-ensemble": icurisk.train(records, settings={"effort": 0.34}).model,
    "records-network": icurisk.train(records, model="network", settings=SMALL).model,
    "records-gam": icurisk.train(records, model="gam").model,
    "records-mimic-network": icurisk.train(
        mimic, model="network", settings={"members": 1, "width": 10}
    ).model,
}

risks = {}
for name, model in models.items():
    icurisk.save_model(model, HERE / f"{name}.icurisk")
    data = HERE / ("table.csv" if name.startswith("table") else "set-a.tar.gz")
    risks[name] = icurisk.predict(model, data).table["risk"].to_list()
(HERE / "risks.json").write_text(json.dumps(risks, indent=1) + "\n")

with TemporaryDirectory() as scratch:
    grid = {"depth": [1, 2], "members": 1, "folds": 2, "repeats": 1}
    icurisk.grid(HERE / "training.csv", grid=grid, out=scratch, **TABLE)
    for name in ("experiments.jsonl", "searched.toml", "study.toml"):
        shutil.copy(Path(scratch, name), HERE)
