"""`icurisk score`."""

from __future__ import annotations

from dataclasses import replace

from icurisk.commands.declaration import DATA, READING, TABLE_OUT, Argument, command
from icurisk.errors import listing
from icurisk.scores.catalogue import score_names
lazy from icurisk.commands.call import Call, Data, PathLike, Result
lazy from icurisk.commands.result import table_result
lazy from icurisk.feature_sets.flow import source_flow
lazy from icurisk.feature_sets.scoring import Scored, score_cohort
lazy from icurisk.files import check_table_name
lazy from icurisk.report.tables import number
lazy from icurisk.scores.points_table import points_table


@command(
    Argument("name", "SCORE", f"One of: {', '.join(score_names())}.", str),
    DATA,
    TABLE_OUT,
    options=("hours", *READING),
)
def score(call: Call, name: str, data: Data, *, out: PathLike | None = None) -> Result:
    """Compute a severity score, item by item.

    The result's table has `stay_id`, `score`, `risk` (from the published equation),
    `missing_items`, each item's points, and a `note` that gives the reason for an empty risk.

    Examples
    --------
    >>> _ = icurisk.simulate(stays=20, layout="table", out="simulated")
    >>> icurisk.score("saps2", "simulated/registry.csv").table.columns[:4]
    ['stay_id', 'score', 'risk', 'missing_items']
    """

    points_table(name)
    check_table_name(out)
    # A study's spec may name an existing score and predictors; here the items are what counts.
    spec = call.spec.updated(score=None, predictors=(), categorical=(), subgroups=())
    cohort = call.read(data, spec)
    call.refuse_unused_outcomes(cohort)
    scored = score_cohort(name, cohort, spec, spec.hours)
    flow = source_flow(cohort, scored.reasons, scored.dropped)
    notices = _notices(scored, cohort.source.time_series)
    result = table_result(cohort.headed(scored.table), _summary(scored), notices, flow, out)
    completeness = {"partial": list(scored.partial), "no_risk": scored.no_risk}
    return replace(result, data={"flow": {**flow, **completeness}})


def _summary(scored: Scored) -> str:

    scores, risks = scored.table["score"], scored.table["risk"]
    title = f"Partial {scored.title}" if scored.partial else scored.title
    sentence = f"{title} of {scores.count():,} of {len(scores):,} stays"
    if scores.count():
        lowest, median, highest = (scores.quantile(q, "linear") for q in (0, 0.5, 1))
        sentence += f": median {median:g}, from {lowest:g} to {highest:g}"
    summary = [f"{sentence}."]
    if risks.count():
        summary.append(
            f"The published equation gives {risks.count():,} of them a risk, "
            f"{number(risks.sum() / risks.count(), '.1%')} on average."
        )
    incomplete = scored.table["missing_items"].count()
    if incomplete and not scored.partial:
        summary.append(f"{incomplete:,} lack an item or more: see missing_items.")
    return "\n".join(summary)


def _notices(scored: Scored, time_series: bool) -> list[str]:
    notices = []
    if scored.partial:
        fix = "" if time_series else " If a column holds one, map it under [variables] in --spec."
        notices.append(f"The data lacks {listing(scored.partial, most=15)}.{fix}")
    if scored.no_risk is not None:
        notices.append(f"The risks are empty: {scored.no_risk}.")
    return [*notices, *scored.remarks]
