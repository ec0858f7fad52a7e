"""Declared state, and its table in the docs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import numpy as np
import pytest

import icurisk.models.storage.model_file  # noqa: F401
from icurisk.arrays import Bools, Floats, Ints
from icurisk.models.storage.state import Decoder, SchemaError, encode, every_part, fields_of
from icurisk.stored import PARTS, Stored, stored

DOCS = Path(__file__).parents[3] / "docs" / "model-files.md"
WORDS = {
    Floats: "Floats",
    Ints: "Ints",
    Bools: "Bools",
    Any: "part",
    object: "json",
    NoneType: "null",
}


def written(kind):
    """A declared type in the notation of the docs."""
    origin, inner = get_origin(kind), get_args(kind)
    if kind in WORDS:
        return WORDS[kind]
    if origin in (Union, UnionType):
        return " or ".join(map(written, inner))
    if origin is Literal:
        return " or ".join(f'"{value}"' for value in inner)
    if origin is dict:
        return f"{{{written(inner[0])}: {written(inner[1])}}}"
    if origin in (list, Sequence) or ... in inner:
        return f"[{written(inner[0])}]"
    if origin is tuple:
        return f"({', '.join(map(written, inner))})"
    if is_typeddict(kind):
        keys = (
            f"{name}{'?' * (name in kind.__optional_keys__)} {written(of)}"
            for name, of in get_type_hints(kind).items()
        )
        return f"{{{', '.join(keys)}}}"
    return {of: name for name, of in PARTS.items()}.get(kind, kind.__name__)


def fields_in_docs(kind):
    return ", ".join(f"`{name}` {written(of)}" for name, (_, of) in fields_of(kind).items())


def test_the_docs_list_every_part_with_its_fields_and_types():
    rows = re.findall(r"^\| `(\w+)` \| \w[^|]* \| (`.*) \|$", DOCS.read_text("utf-8"), re.MULTILINE)
    assert dict(rows) == {name: fields_in_docs(kind) for name, kind in every_part().items()}


@pytest.fixture
def example():
    @stored("example")
    class Example:
        renamed_: Annotated[Stored[Floats], "slopes"]
        added_: Stored[int] = 7
        scratch: str

    yield Example
    del PARTS["example"]


def test_the_file_holds_declared_state_under_its_stable_names(example):
    part, arrays = example(), []
    part.renamed_, part.scratch = np.ones(2), "not stored"
    node = encode(part, arrays)
    assert node == {"part": "example", "slopes": {"array": 0}, "added": 7}
    assert Decoder(dict(enumerate(arrays))).decode(node, example, "x").renamed_ is part.renamed_


def test_only_a_migrated_file_may_lack_a_field_and_only_one_with_a_default(example):
    node = {"part": "example", "slopes": {"array": 0}}
    assert Decoder({0: np.ones(2)}, migrated=True).decode(node, example, "x").added_ == 7
    with pytest.raises(SchemaError, match="x lacks the field 'added'"):
        Decoder({0: np.ones(2)}).decode(node, example, "x")
    with pytest.raises(SchemaError, match="x lacks the field 'slopes'"):
        Decoder({}, migrated=True).decode({"part": "example"}, example, "x")


def test_two_classes_cannot_share_a_name():
    with pytest.raises(TypeError, match="two classes"):
        stored("blend")(dataclass(type("Other", (), {})))


@pytest.mark.parametrize(
    ("node", "kind"),
    [
        (True, int),
        (1.5, int),
        ("1.5", float),
        (None, str),
        ("ab", tuple[str, ...]),
        ([1, 2, 3], tuple[int, int]),
        ("c", Literal["a", "b"]),
        ({"array": 0}, Ints),
        ({"array": 1}, Floats),
        ([{"array": 0}, {"array": 0}], list[Floats]),
        ({"part": "seen_rows"}, PARTS["column"]),
        (3, Any),
    ],
)
def test_a_value_of_another_type_is_refused(node, kind):
    with pytest.raises(SchemaError, match="wrong type"):
        Decoder({0: np.ones(2)}).decode(node, kind, "x")
