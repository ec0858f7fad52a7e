"""Raw ICU data in; a calibrated, honestly validated model of hospital mortality out."""

# Each name loads on first use, so that `icurisk --help` pays for no numerical library.
from icurisk.version import __version__ as __version__
lazy from icurisk.commands.public import (
    audit,
    compare,
    demo,
    describe,
    draft_mapping,
    evaluate,
    explain,
    features,
    fetch,
    grid,
    predict,
    recalibrate,
    reproduce,
    score,
    simulate,
    train,
    ward,
)
lazy from icurisk.commands.result import Result
lazy from icurisk.errors import InputError, UsageError
lazy from icurisk.models.ensemble import Ensemble
lazy from icurisk.models.gam import GAM, GLM
lazy from icurisk.models.learners.boosting import BoostedTrees
lazy from icurisk.models.learners.cutoffs import CutoffModel
lazy from icurisk.models.learners.linear import PenalisedLogistic
lazy from icurisk.models.learners.perceptrons import GANN, MLP
lazy from icurisk.models.network.ensemble import NetworkEnsemble
lazy from icurisk.models.risk_model import RiskModel
lazy from icurisk.models.storage.model_file import load_model, save_model

__all__ = [
    "GAM",
    "GANN",
    "GLM",
    "MLP",
    "BoostedTrees",
    "CutoffModel",
    "Ensemble",
    "InputError",
    "NetworkEnsemble",
    "PenalisedLogistic",
    "Result",
    "RiskModel",
    "UsageError",
    "audit",
    "compare",
    "demo",
    "describe",
    "draft_mapping",
    "evaluate",
    "explain",
    "features",
    "fetch",
    "grid",
    "load_model",
    "predict",
    "recalibrate",
    "reproduce",
    "save_model",
    "score",
    "simulate",
    "train",
    "ward",
]
