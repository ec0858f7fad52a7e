"""The migration from format 1, which named Python classes and all their attributes.

It works on the document alone. format_1.toml holds what that format left to the code of its day.
"""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from icurisk.feature_sets.flow import outcome_name
from icurisk.sources.source import SOURCES


def migrate(model: Any) -> Any:
    """The `model` of a format 1 document as that of format 2. Arrays keep their numbers."""
    new = _converted(model)
    name, settings = new.pop("name"), new.pop("settings")
    new["method"] = {
        "part": "method",
        "name": name,
        "description": _format_1()["methods"][name].format_map(settings),
        "settings": settings,
        "calibrated": name not in ("logistic", "saps2", "saps2-custom"),
        "learnt": name != "saps2",
    }
    if new["feature_set"] == "saps2-score":
        new["feature_set"] = "saps2-score-as-charted"
    for flow in (new["training"], *new["recalibrations"]):
        source = SOURCES[flow["layout"]]
        flow["description"] = source.description
        flow["outcome"] = outcome_name(source, new["reading"].get("outcome"), None)
        flow["time_series"] = source.time_series
        flow["long_stays_only"] = source.long_stays_only
    return new


def _converted(node: Any) -> Any:
    if isinstance(node, list):
        return [_converted(item) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    match tag:
        case "array":
            return node
        case "float" | "tuple":
            return _converted(content)
        case "dict":
            return {str(key): _converted(item) for key, item in content}
        case "pipeline":
            return {"part": "pipeline", "steps": _converted(content)}
    entry = _format_1()["classes"][tag]
    names = {old: old.rstrip("_") for old in entry["kept"].split()} | entry.get("renamed", {})
    return {"part": entry["part"]} | {new: _converted(content[old]) for old, new in names.items()}


@cache
def _format_1() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("format_1.toml").read_text("utf-8"))
