"""`Finding`: something noticed in the data or a result, with a code for programs to test."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """Logic reads `code`, never `text`. It prints, and is written to JSON, as its text."""

    code: str
    text: str

    def __str__(self) -> str:
        return self.text
