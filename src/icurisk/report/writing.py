"""A report's folder: the page, its numbers, figures and tables, and the spec that repeats it."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from icurisk.errors import InputError
from icurisk.files import PathLike, atomic, is_page, protect_other_files, remove, together
from icurisk.report.page import Page
from icurisk.spec import Spec, load_spec
from icurisk.version import __version__
lazy from icurisk.report.html import render

REPORT, RESULTS, STUDY = "report.html", "results.json", "study.toml"

_STUDY_MARK = "# Repeat this run with --spec"
_ATTACHMENT = re.compile(
    r"figures/[a-z0-9-]+\.(svg|pdf|png)|tables/[a-z0-9-]+\.csv"
    r"|(calculator|tables)\.html|equation\.txt|units/[\w-]+\.html"
)


def write_report(page: Page, results: Mapping[str, object], spec: Spec, folder: PathLike) -> Path:
    """Write the folder, and return the page's path. All its files change in one step."""

    root = Path(folder)
    html, attachments = render(page, spec.journal)
    document = {"icurisk": __version__, **results, "files": sorted(attachments)}
    texts = {REPORT: html, RESULTS: json.dumps(plain(document), indent=1) + "\n", **attachments}
    if not holds_spec(root / STUDY, spec):
        texts[STUDY] = f"{_STUDY_MARK} {STUDY}\n{spec.to_toml()}"
    check_report_folder(root, spec, attachments)
    stale = [name for name in earlier_attachments(root) if name not in texts]
    with together():
        for name, text in texts.items():
            with atomic(root / name) as partial:
                partial.write_bytes(text.encode() if isinstance(text, str) else text)
        for name in stale:
            remove(root / name)
    return root / REPORT


def check_report_folder(root: Path, spec: Spec, attachments: Iterable[str] = ()) -> None:
    """Refuse a folder in which the report would replace a file of the user's own."""
    protect_other_files(root / REPORT, "report", is_page)
    protect_other_files(
        root / RESULTS, "result", lambda old: b'"icurisk": ' in old.read_bytes()[:20]
    )
    if not holds_spec(root / STUDY, spec):
        protect_other_files(
            root / STUDY, "spec", lambda old: old.read_text("utf-8").startswith(_STUDY_MARK)
        )
    for name in set(attachments) - set(earlier_attachments(root)):
        protect_other_files(root / name, "part of this report", lambda _: False)


def holds_spec(path: PathLike, spec: Spec) -> bool:
    with suppress(InputError):
        return load_spec(path) == spec
    return False


def earlier_attachments(folder: Path) -> list[str]:
    """The figures and tables of the report now in `folder`, to be deleted with it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        listed = json.loads((folder / RESULTS).read_bytes())["files"]
        return [name for name in listed if _ATTACHMENT.fullmatch(name)]
    return []


def plain(value: object) -> object:
    """The value in JSON's own types, with null for any number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
