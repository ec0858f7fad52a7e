"""Stored parts to JSON and arrays, and back with every value checked against its declared type."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np

from icurisk.arrays import Bools, Floats, Ints
from icurisk.stored import PARTS, Field, stored_fields

ARRAY_KINDS: dict[object, str] = {Floats: "f", Ints: "iu", Bools: "b"}

_PIPELINE = "pipeline"


class SchemaError(ValueError):
    """A value that is not what its field declares."""


def every_part() -> dict[str, type]:
    """`PARTS`, once all are registered. That takes a second, which the default model is spared."""
    import icurisk.models.storage.parts  # noqa: F401

    return PARTS


def fields_of(kind: type) -> dict[str, Field]:
    if kind is PARTS.get(_PIPELINE):
        return {"steps": Field("steps", list[tuple[str, Any]])}
    return stored_fields(kind)


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as JSON. Its arrays are appended to `arrays`, and stand as their positions."""
    match value:
        case np.generic():
            return encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return repr(value)
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple() | range():
            return [encode(item, arrays) for item in value]
        case Mapping():
            return {str(key): encode(item, arrays) for key, item in value.items()}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
    part = next((name for name, kind in every_part().items() if kind is type(value)), None)
    if part is None:
        raise TypeError(f"{type(value).__name__} cannot be saved: it is not marked @stored")
    fields = fields_of(type(value)).items()
    return {"part": part} | {n: encode(getattr(value, f.attribute), arrays) for n, f in fields}


@dataclass(frozen=True)
class Decoder:
    """Builds values from JSON. As a declared type, `Any` is any part, and `object` any JSON."""

    arrays: dict[int, np.ndarray]
    """Each is handed out once, so that a small file cannot grow by repeating one."""
    migrated: bool = False
    """Whether a field that is absent may take its class's default."""

    def decode(self, node: Any, kind: Any, place: str) -> Any:
        origin, inner = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            return self._one_of(
                node, [k for k in inner if k is not NoneType or node is None], place
            )
        match node:
            case _ if kind is object or (origin is Literal and node in inner):
                return node
            case {"array": int(index)} if kind in ARRAY_KINDS and index in self.arrays:
                if self.arrays[index].dtype.kind in ARRAY_KINDS[kind]:
                    return self.arrays.pop(index)
            case dict() if is_typeddict(kind):
                hints = get_type_hints(kind)
                _require_fields(node, set(hints), kind.__required_keys__, place)
                return {n: self.decode(item, hints[n], f"{place}.{n}") for n, item in node.items()}
            case dict() if origin in (dict, Mapping):
                key, of = inner
                key = int if key is int else str
                return {key(n): self.decode(item, of, f"{place}.{n}") for n, item in node.items()}
            case {"part": str(part)} if origin is None:
                if part not in PARTS and part not in every_part():
                    raise SchemaError(f"{place} is an unknown part, '{part:.40}'")
                if kind is Any or issubclass(PARTS[part], kind):
                    return self._part(node, PARTS[part], place)
            case list() if origin in (list, tuple, Sequence):
                kinds = inner if origin is tuple and ... not in inner else inner[:1] * len(node)
                if len(kinds) == len(node):
                    items = [self.decode(n, kinds[i], f"{place}[{i}]") for i, n in enumerate(node)]
                    return items if origin is list else tuple(items)
            case "nan" | "inf" | "-inf" | int() if kind is float and not isinstance(node, bool):
                return float(node)
            case 0 | 1 if kind is bool:
                return bool(node)
            case None | bool() | int() | float() | str() if type(node) is kind:
                return node
        raise SchemaError(f"{place} has the wrong type")

    def _one_of(self, node: Any, kinds: list[Any], place: str) -> Any:
        for kind in kinds[:-1]:
            with suppress(SchemaError):
                return self.decode(node, kind, place)
        return self.decode(node, kinds[-1], place)

    def _part(self, node: dict[str, Any], kind: type, place: str) -> object:
        fields = fields_of(kind)
        needed = {
            n for n, f in fields.items() if not (self.migrated and hasattr(kind, f.attribute))
        }
        _require_fields(node, {"part", *fields}, needed, place)
        part: object = kind([]) if kind is PARTS.get(_PIPELINE) else object.__new__(kind)
        for name, (attribute, annotation) in fields.items():
            if name in node:
                vars(part)[attribute] = self.decode(node[name], annotation, f"{place}.{name}")
        return part


def _require_fields(node: dict[str, Any], known: set[str], needed: set[str], place: str) -> None:
    if absent := needed - node.keys():
        raise SchemaError(f"{place} lacks the field '{min(absent)}'")
    if unknown := node.keys() - known:
        raise SchemaError(f"{place} has an unknown field, '{min(unknown):.40}'")
