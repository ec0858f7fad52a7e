"""The recipe of a formula, and how any regression treats stays with a missing predictor."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from icurisk.errors import UsageError
from icurisk.feature_sets.columns import Column
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.blend import Blend, Learner
from icurisk.models.equation.limits import complete_cases
from icurisk.models.formula.design import Design as FormulaDesign
from icurisk.models.formula.design import input_positions
from icurisk.models.formula.estimator import FormulaModel
from icurisk.models.formula.syntax import Factor, Formula, looks_like_formula, parse_formula
from icurisk.models.gam import GAM, GLM
from icurisk.models.learners.base_learner import MOST_NARROW_COLUMNS, is_wide
from icurisk.models.learners.binary import require_whole
from icurisk.models.learners.cutoffs import CutoffModel
from icurisk.models.recipes import FORMULA, get_recipe
from icurisk.models.recipes.recipe import Design, Details, Recipe
from icurisk.scores.catalogue import score_of_model
from icurisk.sources.names import folded, named
from icurisk.spec import ModelOptions

_IMPUTATIONS = 20
_DEATH = named("died", "death", "mortality", "In-hospital_death", "hospital_expire_flag")


def choose_recipes(names: Sequence[str], options: ModelOptions) -> list[Recipe]:
    """The recipes for these names or formulas, under --formula and --incomplete."""
    names = list(dict.fromkeys(names))
    if FORMULA in names and options.formula is None:
        raise UsageError("The model 'formula' needs --formula, such as 'rcs(age, 4) + sex'.")
    recipes = []
    for name in names:
        if name == FORMULA or looks_like_formula(name):
            text = options.formula or "" if name == FORMULA else name
            recipes.append(_formula_recipe(name if len(names) > 1 else FORMULA, text))
        else:
            recipes.append(get_recipe(name))
    if options.incomplete == "indicator":
        return recipes
    # A score has its own rule for a missing item.
    applies = [recipe.regression and not score_of_model(recipe.name) for recipe in recipes]
    if not any(applies):
        raise UsageError(
            "--incomplete is for --formula and the models logistic, gam and gam-cutoffs. "
            "Leave it out, or choose one of those."
        )
    change = _imputing if options.incomplete == "impute" else _on_complete_cases
    return [change(r) if is_so else r for r, is_so in zip(recipes, applies, strict=True)]


def for_reading[Options: ModelOptions](
    recipes: Sequence[Recipe], options: Options, beside_others: bool = False
) -> Options:
    """The options with the formulas' outcome, and with their variables as a table's predictors."""
    formulas = [recipe.formula for recipe in recipes if recipe.formula]
    for outcome in filter(None, (formula.outcome for formula in formulas)):
        if options.outcome is not None and not named(options.outcome)(outcome):
            raise UsageError(
                f"The formula's outcome is '{outcome}', but '{options.outcome}' is also given as "
                "the outcome. Keep one."
            )
        options = options.updated(outcome=outcome)
    if not formulas or options.set is not None:
        return options
    others = options.predictors if beside_others else ()
    every = [*others, *(name for formula in formulas for name in formula.variables)]
    spellings = {folded(name): name for name in reversed(every)}
    predictors = tuple(dict.fromkeys(spellings[folded(name)] for name in every))
    # A spec file may describe more predictors than this formula uses.
    unused = named(*(name for name in options.predictors if not named(*predictors)(name)))
    categorical = [name for name in options.categorical if not unused(name)]
    if not beside_others:  # Another model may want the same column as a number.
        categorical += [f.name for f in formulas[0].factors if f.kind == "category"]
    confirm = tuple(name for name in options.confirm if not unused(name))
    return options.updated(predictors=predictors, categorical=tuple(categorical), confirm=confirm)


def on_own_predictors(recipes: Sequence[Recipe], options: ModelOptions) -> list[Recipe]:
    """Beside formulas, the other models keep to --predictors, if that is given."""

    def keeping(recipe: Recipe) -> Recipe:
        def narrowed(data: Dataset) -> Dataset:
            if data.feature_set.name == "table":
                data = _with_columns(data, range(len(options.predictors)))
            return recipe.narrowed(data)

        return replace(recipe, narrowed=narrowed)

    if not options.predictors or not any(recipe.formula for recipe in recipes):
        return list(recipes)
    return [recipe if recipe.formula else keeping(recipe) for recipe in recipes]


def parameter_count(formula: Formula, data: Dataset) -> int:
    """For the sample size. A penalised smooth counts as one, as it does in the model gam."""
    design = FormulaDesign.of(formula, data.features.columns, data.features.values, False)
    return sum(c.role != "smooth" or not c.parts[0].curved for c in design.columns)


def separated_predictors(blend: object) -> list[str]:
    """Those at some values of which all training patients died, or all survived."""
    learners = blend.learners_.values() if isinstance(blend, Blend) else ()
    regressions = (GAM, GLM, CutoffModel, FormulaModel)
    return [name for one in learners if isinstance(one, regressions) for name in one.separated_]


def regression_details(blend: Blend, _columns: tuple[Column, ...] = ()) -> Details:
    return {"regression": blend.learners_[FORMULA].summary_}


def _formula_recipe(name: str, text: str) -> Recipe:
    formula, shown = parse_formula(text), " ".join(text.split())

    def narrowed(data: Dataset) -> Dataset:
        if formula.outcome and not data.cohort.source.user_columns and not _DEATH(formula.outcome):
            raise UsageError(
                f"The outcome of {data.cohort.name} is death in hospital, not "
                f"'{formula.outcome}'. Start the formula with its first predictor."
            )
        return _with_columns(data, input_positions(formula, data.features.columns).values())

    how = "with smoothness chosen by REML" if formula.has_smooths else "by the likelihood"
    return Recipe(
        name,
        f"a logistic regression on {shown.replace('{', '{{').replace('}', '}}')}, fitted {how} "
        "(shrinking of whole terms: {shrink})",
        "saps2",
        _learners(lambda _design: formula),
        calibrate=formula.has_smooths,
        regression=True,
        defaults={"shrink": False},
        details=regression_details,
        formula=formula,
        narrowed=narrowed,
        stated={"formula": shown},
    )


def _learners(formula_of: Callable[[Design], Formula]) -> Callable[[Design], dict[str, Learner]]:
    def learners(design: Design) -> dict[str, Learner]:
        if "imputations" in design.settings:
            require_whole("imputations", design.settings["imputations"], 2, 500)
        count, shrink = design.settings.get("imputations", 0), design.settings["shrink"]
        model = FormulaModel(formula_of(design), design.columns, shrink, count, design.seed)
        return {FORMULA: model}

    return learners


def _every_column(design: Design) -> Formula:
    """The model logistic or gam, as a formula."""
    if is_wide(design.columns):
        raise UsageError(
            f"--incomplete impute takes up to {MOST_NARROW_COLUMNS} features, and there are "
            f"{len(design.columns):,}. Choose some with --formula, or use --set saps2."
        )
    knots, linear = design.settings.get("basis_size"), design.settings.get("linear", ())
    if knots is not None:
        require_whole("basis_size", knots, 3, 100)
    names = [column.name for column in design.columns]
    for name in linear:
        if name not in names:
            raise UsageError(f"'{name}' is in the setting 'linear', but is not a predictor.")
    return Formula(
        tuple(
            (Factor(c.name, "s", knots=knots),)
            if knots and c.levels is None and c.name not in linear
            else (Factor(c.name),)
            for c in design.columns
        )
    )


def _imputing(recipe: Recipe) -> Recipe:
    if recipe.formula is None and recipe.name not in ("logistic", "gam"):
        raise UsageError(
            f"The fits of {recipe.name} cannot be pooled over imputations. Use --incomplete drop, "
            "or the model gam."
        )
    return replace(
        recipe,
        method=recipe.method + ", pooled by Rubin's rules over {imputations} imputations by "
        "chained equations with predictive mean matching",
        learners=recipe.learners if recipe.formula else _learners(_every_column),
        defaults={**recipe.defaults, "imputations": _IMPUTATIONS},
        details=regression_details,
        own_missing=True,
        stated={**recipe.stated, "incomplete": "impute"},
    )


def _on_complete_cases(recipe: Recipe) -> Recipe:
    def narrowed(data: Dataset) -> Dataset:
        return complete_cases(recipe.narrowed(data)).labelled()

    stated = {**recipe.stated, "incomplete": "drop"}
    method = f"{recipe.method}, on complete cases"
    return replace(recipe, method=method, narrowed=narrowed, stated=stated)


def _with_columns(data: Dataset, positions: Iterable[int]) -> Dataset:
    kept, features = list(positions), data.features
    columns = tuple(features.columns[position] for position in kept)
    return replace(
        data, features=replace(features, values=features.values[:, kept], columns=columns)
    )
