"""The classes that a model file may hold. Loading builds no other, and runs none of their code."""

from typing import TypeVar

Stored = TypeVar("Stored", bound=type)

STORED_CLASSES: dict[str, type] = {}


def stored(kind: Stored) -> Stored:
    """Let instances be saved, attribute by attribute.

    The class's name and its attributes' names thereby become part of the file format. Attributes
    may be plain data, arrays, pipelines or other stored objects, and must hold no patient's row.
    Those that start with an underscore are left out.
    """
    STORED_CLASSES[kind.__name__] = kind
    return kind
