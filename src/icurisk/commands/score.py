"""`icurisk score`."""

from collections import Counter
from typing import Any

import numpy as np

from icurisk.commands.inputs import SpecSource, read_guarded, settle
from icurisk.commands.result import Result, tabled
from icurisk.errors import listing
from icurisk.feature_sets.scoring import Scored, score_cohort
from icurisk.files import PathLike, check_table_name
from icurisk.report.tables import number
from icurisk.report.wording import flow_sentences
from icurisk.scores.points_table import points_table
from icurisk.sources.reading import Data


def score(
    name: str,
    data: Data,
    *,
    out: PathLike | None = None,
    spec: SpecSource = None,
    **options: Any,
) -> Result:
    """A severity score for every stay, as `.table`: saps2, saps1, apache2, sofa or oasis.

    The columns are `stay_id`, `score`, `risk` (from the published equation), `missing_items`,
    each item's points, and a `note` that gives the reason wherever the risk is empty.
    """
    points_table(name)
    check_table_name(out)
    # A study's spec may name an existing score and predictors; here the items are what counts.
    settled = settle("score", spec, options).updated(
        score=None, predictors=(), categorical=(), subgroups=()
    )
    cohort = read_guarded(data, settled, [out], spec)
    scored = score_cohort(name, cohort, settled, settled.hours)
    flow = {
        "source": cohort.name,
        "layout": cohort.layout,
        "simulated": cohort.simulated,
        "read": cohort.stays.height,
        "excluded": dict(Counter(scored.reasons.drop_nulls()).most_common()),
        "stays": scored.reasons.null_count(),
        "unread": cohort.unread,
        "dropped": scored.dropped,
        "partial": list(scored.partial),
        "no_risk": scored.no_risk,
    }
    summary = [*_summary(scored), *flow_sentences(flow)]
    return tabled(scored.table, summary, _notices(scored, cohort.layout == "table"), flow, out)


def _summary(scored: Scored) -> list[str]:
    scores, risks = scored.table["score"], scored.table["risk"]
    title = f"Partial {scored.title}" if scored.partial else scored.title
    sentence = f"{title} of {scores.count():,} of {len(scores):,} stays"
    if scores.count():
        lowest, median, highest = np.quantile(scores.drop_nulls(), (0, 0.5, 1))
        sentence += f": median {median:g}, from {lowest:g} to {highest:g}"
    summary = [f"{sentence}."]
    if risks.count():
        summary.append(
            f"The published equation gives {risks.count():,} of them a risk, "
            f"{number(risks.mean(), '.1%')} on average."
        )
    incomplete = scored.table["missing_items"].count()
    if incomplete and not scored.partial:
        summary.append(f"{incomplete:,} lack an item or more: see missing_items.")
    return summary


def _notices(scored: Scored, from_table: bool) -> list[str]:
    notices = []
    if scored.partial:
        fix = " If a column holds one, map it under [variables] in --spec." if from_table else ""
        notices.append(f"The data lacks {listing(scored.partial, most=15)}.{fix}")
    if scored.no_risk is not None:
        notices.append(f"The risks are empty: {scored.no_risk}.")
    return [*notices, *scored.remarks]
