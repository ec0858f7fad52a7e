"""The model file: a zip archive of one JSON document and NumPy arrays. It holds no code."""

import json
import zipfile
import zlib
from io import BytesIO
from pathlib import Path
from tokenize import TokenError

import numpy as np

from icurisk.errors import InputError
from icurisk.feature_sets.catalogue import FEATURE_SETS
from icurisk.files import MODEL_DOCUMENT, PathLike, atomic, is_model_file, protect_other_files
from icurisk.models.checks.profile import QUANTILES

# The default model's parts. `state` registers the others when a file needs one.
from icurisk.models.monotone import interactions, networks  # noqa: F401
from icurisk.models.risk_model import RiskModel
from icurisk.models.storage.format_1 import migrate
from icurisk.models.storage.state import Decoder, SchemaError, encode
from icurisk.spec import load_spec

FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 2**30

# What a damaged archive, or a document that is not a model, can raise as it is read or first used.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError, TokenError),
    *(ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError),
)


def save_model(model: RiskModel, path: PathLike) -> None:
    """Write a model to a file, as `train` does when it is given `out`.

    Parameters
    ----------
    model : RiskModel
        The `model` of a result of `train` or `recalibrate`, or one from `load_model`.
    path : str or Path
        The file to write, always in the newest format. It holds no code, patient rows or ids.

    Examples
    --------
    >>> import icurisk
    >>> _ = icurisk.simulate(stays=500, layout="table", out="simulated")
    >>> model = icurisk.train(
    ...     "simulated/registry.csv", model="logistic", outcome="died", predictors=["Age", "GCS"]
    ... ).model
    >>> icurisk.save_model(model, "model.icurisk")
    """
    arrays: list[np.ndarray] = []
    document = {"format": FORMAT_VERSION, "model": encode(model, arrays)}
    # A file that could not be loaded is never written.
    Decoder(dict(enumerate(arrays))).decode(document["model"], RiskModel, "model")
    members = {MODEL_DOCUMENT: json.dumps(document, allow_nan=False).encode()}
    for index, array in enumerate(arrays):
        buffer = BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"arrays/{index}.npy"] = buffer.getvalue()
    protect_other_files(path, "model file", is_model_file)
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            # ZipInfo's fixed date makes the same model the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load_model(path: PathLike) -> RiskModel:
    """Read a model file of this or any earlier release. No code from the file is run.

    Parameters
    ----------
    path : str or Path
        A file that `train`, `recalibrate` or `save_model` wrote.

    Returns
    -------
    RiskModel

    Raises
    ------
    InputError
        If the file is absent, damaged, or from a newer release.

    Examples
    --------
    >>> import icurisk
    >>> _ = icurisk.simulate(stays=500, layout="table", out="simulated")
    >>> model = icurisk.train(
    ...     "simulated/registry.csv", model="logistic", outcome="died", predictors=["Age", "GCS"]
    ... ).model
    >>> icurisk.save_model(model, "model.icurisk")
    >>> icurisk.load_model("model.icurisk")
    RiskModel('logistic', trained on 500 stays of 'registry.csv')
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file. `icurisk train` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            model = _read(archive)
        _check(model)
    except _RefusedError as error:
        raise InputError(f"{path}: {error}.") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path}: not an icurisk model, or damaged ({error}). Copy or train it again."
        ) from error
    return model


class _RefusedError(Exception):
    """An undamaged file that this version will not open."""


def _read(archive: zipfile.ZipFile) -> RiskModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise _RefusedError(f"it unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
    document = json.loads(archive.read(MODEL_DOCUMENT))
    version, content = document["format"], document["model"]
    if version > FORMAT_VERSION:
        raise _RefusedError(
            f"it has format {version}, and this icurisk reads up to {FORMAT_VERSION}. "
            "Upgrade icurisk"
        )
    arrays = {
        int(Path(name).stem): np.lib.format.read_array(
            BytesIO(archive.read(name)), allow_pickle=False
        )
        for name in archive.namelist()
        if name.startswith("arrays/") and name.endswith(".npy")
    }
    decoder = Decoder(arrays, migrated=version == 1)
    model: RiskModel = decoder.decode(
        migrate(content) if version == 1 else content, RiskModel, "model"
    )
    return model


def _check(model: RiskModel) -> None:
    """Try the model: that shows whether its parts, each of the right type, agree."""
    if model.feature_set not in FEATURE_SETS:
        raise _RefusedError(f"its feature set '{model.feature_set}' is unknown. Upgrade icurisk")
    load_spec(**model.reading)
    row = np.zeros((1, len(model.columns)))
    with np.errstate(all="ignore"):
        folds = (None, *range(len(model.blend.fold_learners_)))
        logits = np.concatenate([model.logit(row, fold) for fold in folds])
        model.logit(row * np.nan)  # Only missing values reach the imputers' state.
        for seen, _ in model.known_stays:
            seen.fold_of(row)
    if logits.shape != (len(folds),) or not np.isfinite(logits).all():
        raise SchemaError("it gives no finite risk")
    if not 0 <= model.threshold <= 1:
        raise SchemaError("its threshold is not a risk")
    if not _profile_agrees(model):
        raise SchemaError("its profile is impossible for its columns")


def _profile_agrees(model: RiskModel) -> bool:
    profile, count = model.profile, len(model.columns)
    if (profile.quantiles.shape, profile.missing.shape) != ((len(QUANTILES), count), (count,)):
        return False
    codes_have_levels = not any(
        ((codes < 0) | (codes >= len(column.levels))).any()
        for column, codes in zip(model.columns, profile.quantiles.T, strict=True)
        if column.levels is not None
    )
    return codes_have_levels and all(
        0 <= one["measured"] <= 1
        and ("mean" in one) == ("sd" in one)
        and one.get("readings", 1) > 0
        for one in profile.case_mix.values()
    )
