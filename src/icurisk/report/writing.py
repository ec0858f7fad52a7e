"""A report's folder: the page, its numbers, figures and tables, and the spec that repeats it."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from icurisk import __version__
from icurisk.errors import InputError
from icurisk.files import PathLike, atomic
from icurisk.report.page import Page
from icurisk.spec import Spec, load_spec

REPORT, RESULTS, STUDY = "report.html", "results.json", "study.toml"

_ATTACHMENT = re.compile(r"figures/[a-z0-9-]+\.svg|tables/[a-z0-9-]+\.csv")


def write_report(page: Page, results: Mapping[str, object], spec: Spec, folder: PathLike) -> Path:
    """Write the folder, and return the page's path. No file is replaced until all are written."""
    from icurisk.report.html import render

    root = Path(folder)
    html, attachments = render(page)
    document = {"icurisk": __version__, **results, "files": sorted(attachments)}
    texts = {REPORT: html, RESULTS: json.dumps(plain(document), indent=1) + "\n", **attachments}
    if not holds_spec(root / STUDY, spec):
        texts[STUDY] = f"# Repeat this run with --spec {STUDY}\n{spec.to_toml()}"
    outdated = set(earlier_attachments(root)) - set(attachments)
    with ExitStack() as pending:
        for name, text in texts.items():
            partial = pending.enter_context(atomic(root / name))
            partial.write_text(text, encoding="utf-8", newline="\n")
    for name in outdated:
        (root / name).unlink(missing_ok=True)
    return root / REPORT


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
