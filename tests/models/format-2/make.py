"""How these files were made, from simulated data. They stand for users' files: never rerun it.

They are applied to the new stays of ../format-1.
"""

import json
from pathlib import Path

import icurisk
from icurisk.models.recipes import MODELS
from icurisk.sources.simulation import simulate_cohort, simulate_registry

HERE = Path(__file__).parent
NEW = HERE.with_name("format-1")
TABLE = {"outcome": "died", "predictors": "Age,GCS,BUN_mg_dl,admission_type"}
SMALL = {"ensemble": {"effort": 0.05}, "boosting": {"effort": 0.05}, "network": {"members": 1}}
FORMULA = {"outcome": "died", "formula": "rcs(Age, 3) * admission_type + log(BUN_mg_dl) + GCS"}

registry = simulate_registry(400, seed=1)[0]
trained = {
    f"table-{name}": icurisk.train(
        registry, model=name, settings=SMALL, **({"outcome": "died"} if "saps2" in name else TABLE)
    )
    for name in MODELS
}
records, mimic = (
    simulate_cohort(200, 1, layout).cohort for layout in ("physionet2012", "mimic-iii")
)
trained |= {
    "table-formula": icurisk.train(registry, **FORMULA),
    "table-formula-imputed": icurisk.train(registry, incomplete="impute", **FORMULA),
    "table-formula-smooth": icurisk.train(registry, outcome="died", formula="s(Age) + GCS"),
    "table-harmful": icurisk.train(registry, harmful="Age:high,GCS:low", settings=SMALL, **TABLE),
    "table-sofa-custom": icurisk.train(registry, outcome="died", model="sofa-custom"),
    "records-hourly": icurisk.train(records, settings={"effort": 0.1}),
    "records-hourly-full": icurisk.train(
        simulate_cohort(1000, 4).cohort, settings={"effort": 0.34}
    ),
    "records-rich": icurisk.train(records, set="rich", settings={"effort": 0.34}),
    "records-network": icurisk.train(records, model="network", settings=SMALL),
    "records-mimic-network": icurisk.train(
        mimic, model="network", settings={"members": 1, "width": 10}
    ),
}
for name, local in {
    "table-logistic": simulate_registry(400, seed=3)[0],
    "records-hourly": simulate_cohort(300, 3).cohort,
}.items():
    trained[f"{name}-recalibrated"] = icurisk.recalibrate(trained[name].model, local)

risks = {}
for name, result in trained.items():
    icurisk.save_model(result.model, HERE / f"{name}.icurisk")
    data = NEW / ("table.csv" if name.startswith("table") else "set-a.tar.gz")
    every = 6 if "hourly" in name else None
    risks[name] = icurisk.predict(result.model, data, every=every).table["risk"].to_list()
(HERE / "risks.json").write_text(json.dumps(risks, indent=1) + "\n")
