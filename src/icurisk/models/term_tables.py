"""A fitted model's coefficients and partial functions, as tables."""

import polars as pl

from icurisk.errors import UsageError
from icurisk.models.blend import Blend
from icurisk.models.recipes import FORMULA, get_recipe
lazy from icurisk.models.formula.design import MISSING
lazy from icurisk.models.formula.summary import EffectPlot, Regression
lazy from icurisk.models.gam.details import Curve, PartialFunction
lazy from icurisk.models.recipes.recipe import Details
lazy from icurisk.models.risk_model import RiskModel

_NUMBERS = ("coefficient", "standard_error", "odds_ratio", "low", "high", "p")
_COEFFICIENTS = pl.Schema(
    {"term": pl.String, "contrast": pl.String, **dict.fromkeys(_NUMBERS, pl.Float64)}
)
_PARTIAL_FUNCTIONS = pl.Schema(
    {"term": pl.String, "value": pl.Float64, "level": pl.String}
    | dict.fromkeys(("log_odds", "low", "high"), pl.Float64)
)


def coefficient_frame(model: RiskModel) -> pl.DataFrame:
    details = _details(model)
    rows: list[tuple[object, ...]]
    fit = (
        details["regression"]["coefficients"]
        if "regression" in details
        else details.get("odds_ratios")
    )
    if fit:
        rows = [("intercept", None, fit["intercept"], fit["intercept_error"], *[None] * 4)]
        for term in fit["terms"]:
            ratio = term["odds_ratio"]
            interval = (ratio["estimate"], ratio["low"], ratio["high"]) if ratio else [None] * 3
            named = (term["name"], term["contrast"], term["coefficient"], term["error"])
            rows.append((*named, *interval, term["p"]))
    elif "score_equation" in details:
        equation = details["score_equation"]
        rows = [
            (term, None, value, equation["errors"][term], *[None] * 4)
            for term, value in equation["coefficients"].items()
        ]
    else:
        raise UsageError(
            f"This '{model.name}' model has no table of coefficients. The scores' models, such as "
            "'saps2-custom', 'formula' and, on a few predictors, 'logistic' have one."
        )
    return pl.DataFrame(rows, _COEFFICIENTS, orient="row")


def partial_function_frame(model: RiskModel) -> pl.DataFrame:
    details = _details(model)
    effects = details["regression"]["effects"] if "regression" in details else []
    parts = []
    if "partial_functions" in details:
        for term in details["partial_functions"]["terms"]:
            parts.append(_function(term, term["function"]))
            if term["if_missing"] is not None:
                parts.append(pl.DataFrame({"term": term["name"], **term["if_missing"]}))
    elif effects and all("centred" in effect for effect in effects):
        for effect in effects:
            parts.append(_function(effect, effect["centred"]))
            parts += _if_missing(effect["name"], details["regression"])
    else:
        raise UsageError(
            f"This '{model.name}' model has no partial functions. The models 'gam', 'gam-cutoffs' "
            "and 'gann' have them, and so has a formula without interactions."
        )
    every = pl.concat(parts, how="diagonal_relaxed").rename({"estimate": "log_odds"})
    return pl.concat([pl.DataFrame(schema=_PARTIAL_FUNCTIONS), every], how="diagonal_relaxed")


def _function(term: PartialFunction | EffectPlot, curve: Curve) -> pl.DataFrame:
    at = {"level": term["levels"]} if "levels" in term else {"value": term["values"]}
    return pl.DataFrame({"term": term["name"], **at, **curve})


def _if_missing(name: str, regression: Regression) -> list[pl.DataFrame]:
    return [
        pl.DataFrame({"term": name, **ratio}).with_columns(pl.exclude("term").log())
        for term in regression["coefficients"]["terms"]
        if (term["name"], term["contrast"]) == (name, MISSING) and (ratio := term["odds_ratio"])
    ]


def _details(model: RiskModel) -> Details:
    if model.recalibrations:
        raise UsageError(
            "This model was recalibrated, so its terms no longer give its risks. Ask the original "
            "model, and see `recalibrations` for the intercept and slope that were applied."
        )
    if isinstance(model.blend, Blend) and FORMULA in model.blend.learners_:
        return {"regression": model.blend.learners_[FORMULA].summary_}
    return get_recipe(model.name).details_of(model.blend, model.columns)
