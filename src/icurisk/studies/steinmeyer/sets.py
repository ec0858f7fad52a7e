"""Finding the study's data: the challenge's sets by their names, or else MIMIC."""

import os
import re
from pathlib import Path

from icurisk.errors import InputError, UsageError
from icurisk.sources.archives import archive_stem
from icurisk.sources.cohort import Cohort
from icurisk.sources.reading import Data, read_cohort
from icurisk.spec import ReadingOptions

MIMIC = "mimic"
WINDOW_HOURS = 48.0

_SET_NAME = re.compile(r"set[-_ ]?([abc])", re.IGNORECASE)


def read_sets(
    data: Data, options: ReadingOptions, test_set: str | None = None
) -> dict[str, Cohort]:
    """Cohorts by the letter of their set, the test set last; or one under `MIMIC`."""
    tested = (test_set or "c").strip().lower()
    if tested not in ("b", "c"):
        raise UsageError(f"--test-set must be b or c, not '{test_set}'.")
    given = data if isinstance(data, list | tuple) else [data]
    paths = [Path(item) for item in given if isinstance(item, str | os.PathLike)]
    found = _sets_among(paths)
    if not found:
        return {MIMIC: _read_mimic(data, options, test_set)}
    for letter in ("a", tested):
        if letter not in found:
            fix = "Use --test-set b, or get" if letter == "c" and "b" in found else "Get"
            raise InputError(
                f"{', '.join(map(str, paths))}: set-{letter} is missing. {fix} all three sets "
                "with `icurisk fetch physionet2012` and give their folder."
            )
    return {name: read_cohort(found[name], options) for name in sorted(found) if name <= tested}


def _sets_among(paths: list[Path]) -> dict[str, Path]:
    """Where a set is there both packed and unpacked, the archive is the faster to read."""
    inside = [child for path in paths if path.is_dir() for child in sorted(path.iterdir())]
    found = {}
    for path in (*inside, *paths):
        stem = path.name if path.is_dir() else archive_stem(path)
        if named := _SET_NAME.fullmatch(stem or ""):
            found[named[1].lower()] = path
    return found


def _read_mimic(data: Data, options: ReadingOptions, test_set: str | None) -> Cohort:
    cohort = read_cohort(data, options, options.hours or WINDOW_HOURS)
    if not cohort.source.hospital_record:
        raise UsageError(
            f"{cohort.name}: this study needs MIMIC, or a folder with the challenge's set-a and "
            "set-c. For its model on other data, use `train --model network` or `grid`."
        )
    if test_set is not None:
        raise UsageError("--test-set is for the challenge's sets. MIMIC is split at random.")
    return cohort
