"""Which options of `Spec` each command takes. The command line is built from this table."""

READING = (
    *("outcome", "died", "id", "patient", "admission", "sheet", "decimal", "date_order"),
    *("encoding", "cache", "jobs"),
)
PREDICTORS = ("predictors", "categorical", "score", "set", "hours")
FITTING = (*PREDICTORS, "confirm", "threshold", "seed")
VALIDATION = ("split", "folds", "repeats", "site", "date", "subgroups", "incumbent")
APPLYING = ("confirm", *READING)

ACCEPTED = {
    "features": (*READING, "predictors", "categorical", "confirm", "set", "hours"),
    "train": ("model", *FITTING, *VALIDATION, *READING),
    "predict": ("threshold", *APPLYING),
    "evaluate": ("risk", "threshold", "subgroups", "incumbent", "score", "site", "seed", *APPLYING),
    "compare": ("models", *FITTING, *VALIDATION, *READING),
    "score": ("hours", *READING),
    "explain": APPLYING,
    "recalibrate": ("update", "threshold", "folds", "seed", *APPLYING),
    "audit": ("risk", "site", "date", "period", "against", "false_alarms", *APPLYING),
    "draft_mapping": ("sheet", "decimal", "date_order", "encoding"),
    "grid": ("predictors", "categorical", "confirm", "set", "hours", "seed", *READING),
    "reproduce": (
        *("test_set", "predictors", "categorical", "confirm", "score", "folds", "repeats"),
        "seed",
        *READING,
    ),
}
