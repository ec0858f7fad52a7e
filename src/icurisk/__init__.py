"""Raw ICU data in; a calibrated, honestly validated model of hospital mortality out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    pass

# Names load on first use, so that `icurisk --help` pays for no numerical library.
_HOMES = {
    "audit": "commands.audit",
    "compare": "commands.compare",
    "demo": "commands.demo",
    "draft_mapping": "commands.draft_mapping",
    "evaluate": "commands.evaluate",
    "explain": "commands.explain",
    "features": "commands.features",
    "fetch": "commands.fetch",
    "grid": "commands.grid",
    "predict": "commands.predict",
    "recalibrate": "commands.recalibrate",
    "reproduce": "commands.reproduce",
    "score": "commands.score",
    "simulate": "commands.simulate",
    "train": "commands.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'icurisk' has no attribute {name!r}")
    return getattr(import_module(f"icurisk.{_HOMES[name]}"), name)
