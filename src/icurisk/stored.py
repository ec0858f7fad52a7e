"""How a class declares the state that a model file holds for it. See docs/model-files.md."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

_T = TypeVar("_T")
_MARK = object()

# Not a `type` statement, whose alias would hide the mark from `get_type_hints`.
Stored = Annotated[_T, _MARK]
"""Marks an attribute as saved: `forest_: Stored[Forest]`. With no mark, all fields are saved."""

PARTS: dict[str, type] = {}
"""The only classes that loading builds, by their names in the file."""


class Field(NamedTuple):
    attribute: str
    annotation: object


def stored[Class: type](part: str) -> Callable[[Class], Class]:
    """Let a class be saved under this name, which never changes once it is released.

    A field's name in the file is its attribute's, without a trailing underscore. An attribute
    that is renamed keeps its field by `Annotated[Stored[Forest], "forest"]`. A field that older
    formats lack takes the class's default. No field may hold a patient's row.
    """

    def register(kind: Class) -> Class:
        if PARTS.setdefault(part, kind) is not kind:
            raise TypeError(f"two classes are stored as '{part}'")
        return kind

    return register


@cache
def stored_fields(kind: type) -> dict[str, Field]:
    """A class's declared state, inherited state included, by the names in the file."""
    marked: dict[str, Field] = {}
    others: dict[str, Field] = {}
    for attribute, hint in get_type_hints(kind, include_extras=True).items():
        annotation, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        name = next((mark for mark in marks if isinstance(mark, str)), attribute.rstrip("_"))
        (marked if _MARK in marks else others)[name] = Field(attribute, annotation)
    return marked or others
