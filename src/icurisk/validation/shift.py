"""How new data differs from a model's training data, in case mix and in what is charted."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from icurisk.errors import listing
from icurisk.feature_sets.dataset import Dataset
from icurisk.models.profile import case_mix

if TYPE_CHECKING:
    from icurisk.models.risk_model import RiskModel

Summary = Mapping[str, Any]

# A difference is named only if it is both large and beyond chance, so one stay raises no alarm.
_UNLIKELY = 0.001
_ERRORS = 3.3
_SHARE_GAP = 0.3
_READINGS_RATIO = 2.5
_STANDARDISED_GAP = 1.0
_FEWEST_STAYS = 20
_RARELY_MEASURED = 0.05

_SENTENCES = {
    "absent": "The data lacks {}, which the model was trained with.",
    "measured less": "Far fewer stays than in training have {}.",
    "measured more": "Far more stays than in training have {}.",
    "charted less": "There are far fewer readings a stay than in training of {}.",
    "charted more": "There are far more readings a stay than in training of {}.",
    "values differ": "Values lie far from those of training for {}: check their units.",
}


def charting_differences(model: "RiskModel", data: Dataset) -> list[str]:
    """Sentences naming the variables that the data lacks, and those charted very differently."""
    sentences: list[str] = shift(model, data)["sentences"]
    return sentences


def shift(model: "RiskModel", data: Dataset) -> dict[str, Any]:
    """Each variable in training and here, with its `flags`, and sentences on those flagged."""
    stays = len(data.rows)
    here = case_mix(data) if stays else {}
    variables: list[dict[str, Any]] = [
        {
            "variable": name,
            "training": then,
            "here": here[name],
            "standardised_difference": _standardised(then, here[name]),
            "flags": list(_flags(then, here[name], stays)),
        }
        for name, then in model.profile.case_mix.items()
        if name in here
    ]
    sentences = [
        sentence.format(listing(names, most=12))
        for flag, sentence in _SENTENCES.items()
        if (names := [row["variable"] for row in variables if flag in row["flags"]])
    ]
    return {"variables": variables, "sentences": sentences}


def _standardised(then: Summary, now: Summary) -> float | None:
    """The difference in means over the pooled SD; for a category, its most changed level's."""
    if "levels" in then and "levels" in now:
        shares = [
            (then["levels"].get(level, 0.0), now["levels"].get(level, 0.0))
            for level in then["levels"] | now["levels"]
        ]
        gaps = [_gap(a, a * (1 - a), b, b * (1 - b)) for a, b in shares]
        return max((abs(gap) for gap in gaps if gap is not None), default=None)
    if then.get("sd") is None or now.get("sd") is None:
        return None
    return _gap(then["mean"], then["sd"] ** 2, now["mean"], now["sd"] ** 2)


def _gap(then: float, then_variance: float, now: float, now_variance: float) -> float | None:
    pooled = math.sqrt((then_variance + now_variance) / 2)
    return (now - then) / pooled if pooled > 0 else None


def _flags(then: Summary, now: Summary, stays: int) -> Iterator[str]:
    usual, measured = then["measured"], now["measured"]
    if measured == 0:
        if usual >= _RARELY_MEASURED and (1 - usual) ** stays < _UNLIKELY:
            yield "absent"
        return
    if usual == 0:
        return
    middle = (usual + measured) / 2
    if abs(measured - usual) > max(_SHARE_GAP, _ERRORS * math.sqrt(middle * (1 - middle) / stays)):
        yield "measured less" if measured < usual else "measured more"
    if measured * stays < _FEWEST_STAYS:
        return
    if "readings" in then and "readings" in now:
        ratio = now["readings"] / then["readings"]
        if max(ratio, 1 / ratio) >= _READINGS_RATIO:
            yield "charted less" if ratio < 1 else "charted more"
    if "mean" in then and abs(_standardised(then, now) or 0) > _STANDARDISED_GAP:
        yield "values differ"
