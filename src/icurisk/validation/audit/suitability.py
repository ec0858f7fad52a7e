"""Which risks give a fair count of expected deaths."""

from icurisk.errors import UsageError, listing
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.feature_sets.dataset import Dataset
from icurisk.spec import ReadingOptions
lazy from icurisk.models.risk_model import RiskModel

FIRST_DAY_HOURS = 24

_TRAIN = "Train a suitable model with `icurisk train DATA --set saps2 --out MODEL`"
_UNKNOWN_TIMING = (
    "icurisk cannot tell when {} recorded. The audit is fair only if {} admission data and the "
    "worst values of the first day alone, and the rows include short stays and early deaths."
)


def check_model(model: RiskModel, options: ReadingOptions) -> None:
    """Refuse a model under which poor care would raise its own expected mortality."""
    if model.feature_set == "table":
        if options.site and options.site.casefold() in map(str.casefold, _predictors(model)):
            raise UsageError(
                f"This model has '{options.site}' as a predictor, so it expects each site's own "
                "death rate and can show no difference. Train it without that column."
            )
    elif not FEATURE_SETS[model.feature_set].day_one:
        raise UsageError(
            f"This model follows each stay for {model.hours:g} hours and leaves out deaths before "
            f"then, so poor care would raise its own expected mortality. {_TRAIN}."
        )
    elif model.hours > FIRST_DAY_HOURS:
        raise UsageError(
            f"This model sees {model.hours:g} hours of each stay, so poor care after the first "
            f"day would raise its own expected mortality. {_TRAIN}, without --hours."
        )


def _predictors(model: RiskModel) -> list[str]:
    return list(model.reading.get("predictors", model.inputs))


def caveats(data: Dataset, model: RiskModel | None, options: ReadingOptions) -> list[str]:
    """What may bias this audit and cannot be checked or corrected here."""
    notices = []
    if model is None:
        notices.append(
            _UNKNOWN_TIMING.format(f"the values behind '{options.risk}' were", "it uses")
        )
    elif model.feature_set == "table":
        predictors = listing(_predictors(model), most=12)
        notices.append(
            _UNKNOWN_TIMING.format(f"the model's predictors ({predictors}) were", "they are")
        )
    if data.cohort.source.long_stays_only:
        notices.append(
            "The challenge holds only stays of 48 hours or more. Without the early deaths, "
            "this only demonstrates the method. It is not a valid audit of the units."
        )
    elif model is not None and _learnt_without_early_deaths(model):
        notices.append(
            "The model was trained on the challenge's stays, which all lasted 48 hours or more, "
            "so it may be miscalibrated for short stays and early deaths. Recalibrate it first."
        )
    dead = data.stays.filter("died")["patient_id"]
    if twice := dead.filter(dead.is_duplicated()).n_unique():
        notices.append(
            f"{twice:,} patients are counted as dying more than once. Name the column that "
            "identifies the hospital admission with --admission, so that each counts once."
        )
    return notices


def _learnt_without_early_deaths(model: RiskModel) -> bool:
    sources = [model.training] * model.learnt + list(model.recalibrations)
    return bool(sources) and sources[-1]["long_stays_only"]
