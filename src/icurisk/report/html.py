"""A `Page` as one HTML file that opens offline, and its figures and tables as more files."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import replace
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined

from icurisk.report import tables
from icurisk.report.page import TABLES, Attachment, Figure, Flow, Page, Table
from icurisk.report.style import for_print, svg_of
from icurisk.version import __version__


def render(page: Page, journal: bool = False) -> tuple[str, dict[str, str | bytes]]:
    """The HTML, and each figure's and table's file by its relative path.

    For a `journal` there are also figures for print, and all tables for a word processor.
    """
    files: dict[str, str | bytes] = {}
    whole_tables: list[Table] = []

    def keep(folder: str, name: str, suffix: str, text: str) -> str:
        # A name may come from a user's column, so it is made safe for any file system.
        stem = re.sub(r"[^a-z0-9]+", "-", name.casefold()).strip("-")[:60] or folder
        path, copy = f"{folder}/{stem}.{suffix}", 1
        while path in files:
            copy += 1
            path = f"{folder}/{stem}-{copy}.{suffix}"
        files[path] = text
        return path

    def image(figure: Figure) -> str:
        svg = svg_of(figure)
        stem = keep("figures", figure.name, "svg", svg).removesuffix("svg")
        if journal:
            files.update({stem + suffix: each for suffix, each in for_print(figure).items()})
        # As an image, an SVG can run no script, and its ids cannot clash with another's.
        return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"

    def saved(table: Table) -> str:
        whole_tables.append(replace(table, shown=len(table.rows)))
        return keep("tables", table.name, "csv", tables.csv_of(table))

    def attached(attachment: Attachment) -> str:
        text = files[attachment.name] = attachment.text()
        return text

    html = rendered(
        page.template,
        page=page,
        attached=attached,
        kind=lambda block: type(block).__name__,
        image=image,
        saved=saved,
        script_hash=lambda name: _hash(rendered(name)),
        columns=tables.shown_columns,
        number=tables.number,
        losses=_losses,
    )
    if journal:
        files[TABLES] = rendered(
            TABLES, page=page, tables=whole_tables, columns=tables.shown_columns
        )
    return html, files


def rendered(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("icurisk.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(version=__version__, **values)


def _hash(script: str) -> str:
    """For the page's security policy, under which no other script can run."""
    return f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}"


def _losses(block: Flow) -> Table:
    def rows(stage: str, counts: Mapping[str, int]) -> Iterator[dict[str, object]]:
        for reason, count in sorted(counts.items(), key=lambda pair: -pair[1]):
            yield {"Left out": reason, "When": stage, "Count": count}

    flow = block.flow
    values = [*rows("reading", flow["unread"]), *rows("cleaning", flow["dropped"])]
    # The diagram beside the table shows the stays already.
    every = [*values, *rows("choosing stays", flow["excluded"])]
    return Table("left-out", "Values and stays that were left out, by reason.", every, shown=8)
