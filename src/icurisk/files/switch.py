"""Replacing several files in one step, so that a kill leaves all the old ones or all the new.

For a moment each file is a link, through one hidden link, to its old content. Turning that one link
changes them all. Then the new files take the places of their links. No other file is touched.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

type Changes = Mapping[Path, Path | None]
"""For each file, the hidden one beside it with its new content, or None to remove it."""

_CURRENT, _OLD, _NEW, _TARGETS = "current", "old", "new", "targets"


def prepare(switch: Path, changes: Changes, spare: Mapping[Path, tuple[Path, Path]]) -> None:
    """Make every link, and change nothing yet. `spare` has two hidden names beside each file."""
    for side in (_OLD, _NEW, _TARGETS):
        (switch / side).mkdir(parents=True)
    (switch / _CURRENT).symlink_to(_OLD, target_is_directory=True)
    (switch / "next").symlink_to(_NEW, target_is_directory=True)
    for number, (target, new) in enumerate(changes.items()):
        name, (old, link) = str(number), spare[target]
        _link(switch / _TARGETS / name, target)
        _link(link, switch / _CURRENT / name)
        if os.path.lexists(target):
            os.link(target, old, follow_symlinks=False)
            _link(switch / _OLD / name, old)
        if new is not None:
            _link(switch / _NEW / name, new)


def turn(switch: Path, links: Mapping[Path, Path]) -> None:
    """`links` has each file's link from `prepare`."""
    try:
        for target, link in links.items():
            link.replace(target)
        (switch / "next").replace(switch / _CURRENT)
    finally:
        for target in links:
            restore(target)


def targets_of(switch: Path) -> list[Path]:
    return [_destination(link) for link in switch.glob(f"{_TARGETS}/*") if link.is_symlink()]


def restore(target: Path) -> None:
    """If this is a link through a switch, put the file that it shows in its place."""
    if not target.is_symlink():
        return
    entry = _destination(target)
    if entry.parent.name != _CURRENT or entry.parent.parent.suffix != ".partial":
        return
    if not entry.is_symlink():
        target.unlink()
        return
    shown = _destination(entry)
    if shown.parent == target.parent and shown.suffix == ".partial":
        with suppress(FileNotFoundError):
            shown.replace(target)


def _link(link: Path, destination: Path) -> None:
    """Relative, so that it survives a move of its folder."""
    link.symlink_to(os.path.relpath(destination, link.parent))


def _destination(link: Path) -> Path:
    return Path(os.path.normpath(link.parent / link.readlink()))
