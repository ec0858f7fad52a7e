"""The model file: a zip archive of one JSON document and NumPy arrays. It holds no code."""

import json
import math
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from icurisk.errors import InputError
from icurisk.files import PathLike, atomic
from icurisk.models.recipes import get_recipe
from icurisk.models.risk_model import RiskModel
from icurisk.stored import STORED_CLASSES

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2**30

_DOCUMENT = "model.json"
# What a damaged archive, or a document that is not a model, can raise as it is read or first used.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


def save_model(model: RiskModel, path: PathLike) -> None:
    """Write a model to a file, as `train` does when it is given `out`."""
    arrays: list[np.ndarray] = []
    document = {"format": FORMAT_VERSION, "recipe": model.name, "model": _encode(model, arrays)}
    members = {_DOCUMENT: json.dumps(document, allow_nan=False).encode()}
    for index, array in enumerate(arrays):
        buffer = BytesIO()
        np.save(buffer, array, allow_pickle=False)
        members[f"arrays/{index}.npy"] = buffer.getvalue()
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in members.items():
            # ZipInfo's fixed date makes the same model the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def load_model(path: PathLike) -> RiskModel:
    """Read a model file that `train` or `recalibrate` wrote."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such model file. `icurisk train` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise _RefusedError(f"it unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT_VERSION:
                raise _RefusedError(
                    f"it has format {document['format']}, and this icurisk reads up to "
                    f"{FORMAT_VERSION}. Upgrade icurisk"
                )
            get_recipe(document["recipe"])  # Imports the classes that it stores.
            model = _decode(document["model"], archive)
        if not isinstance(model, RiskModel):
            raise TypeError("it holds no model")
        if not np.isfinite(model.logit(np.zeros((1, len(model.columns))))).all():
            raise ValueError("it gives no finite risk")
    except _RefusedError as error:
        raise InputError(f"{path}: {error}.") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path}: not an icurisk model, or damaged ({error}). Copy or train it again."
        ) from error
    return model


class _RefusedError(Exception):
    """A sound file that this version will not open."""


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON in which every object is `{kind: content}`, so that no data can pass for a class."""
    match value:
        case np.generic():
            return _encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
        case np.ndarray():
            arrays.append(value.astype(str) if value.dtype == object else value)
            return {"array": len(arrays) - 1}
        case Pipeline():
            return {"pipeline": _encode(list(value.steps), arrays)}
    name = type(value).__name__
    if STORED_CLASSES.get(name) is not type(value):
        raise TypeError(f"{name} cannot be saved: it is not marked @stored")
    kept = {key: _encode(item, arrays) for key, item in vars(value).items() if key[0] != "_"}
    return {name: kept}


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(node, list):
        return [_decode(item, archive) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    match kind:
        case "float":
            return float(content)
        case "tuple":
            return tuple(_decode(content, archive))
        case "dict":
            return dict(_decode(content, archive))
        case "array":
            return np.load(BytesIO(archive.read(f"arrays/{content}.npy")), allow_pickle=False)
        case "pipeline":
            return Pipeline(_decode(content, archive))
    instance: object = object.__new__(STORED_CLASSES[kind])
    if is_dataclass(instance) and {field.name for field in fields(instance)} != content.keys():
        raise ValueError(f"its {kind} lacks a part")
    vars(instance).update({key: _decode(item, archive) for key, item in content.items()})
    return instance
