"""Table 1, as `describe` and the reports of training, comparison and evaluation show it."""

from collections.abc import Iterator
from math import floor, log10

from icurisk.report.page import Cell, Section, Table
from icurisk.validation.description.table_one import Distribution, TableOne, VariableRow

_SHOWN, _SHOWN_IF_WIDE = 150, 20


def table_one_sections(found: TableOne | None, title: str = "Table 1") -> list[Section]:
    if found is None or not found["variables"]:
        return []
    sizes = [("All", found["stays"]), *found["groups"].items()]
    headings = [f"{name} (n\u00a0=\u00a0{size:,})" for name, size in sizes]
    is_wide = len(sizes) > 4
    rows: list[dict[str, object]] = []
    for row in found["variables"]:
        once: dict[str, object] = {"Missing": row["overall"]["missing"]}
        if found["groups"]:
            once["Standardised difference"] = Cell(row["standardised_difference"], ".2f")
        for label, cells in _lines(row):
            values = dict(zip(headings, cells, strict=True))
            # A wide table scrolls, so what sums it up comes first.
            rows.append({"Variable": label} | (once | values if is_wide else values | once))
            once = dict.fromkeys(once, "")
    name = "table-1" if found["by"] in (None, "outcome") else f"table-1-by-{found['by']}"
    shown = _SHOWN_IF_WIDE if is_wide else _SHOWN
    return [Section(title, [Table(name, _caption(found), rows, shown=shown)])]


def _caption(found: TableOne) -> str:
    sentences = [
        f"The stays by {found['by']}." if found["by"] else "All stays.",
        "Median (quartiles) or count (%), among the stays that have a value.",
    ]
    if found["time_series"]:
        sentences.append(
            "A time series counts once a stay, by its mean in the window, and a treatment by "
            "whether it was charted."
        )
    if len(found["groups"]) > 2:
        sentences.append("The difference is the largest between one group and all the others.")
    return " ".join(sentences)


def _lines(row: VariableRow) -> Iterator[tuple[str, list[object]]]:
    name, columns = row["variable"], [row["overall"], *row["groups"]]
    if not row["levels"]:
        form = _format([each["quartiles"] for each in columns if "quartiles" in each])
        label = f"{name} ({row['unit']})" if row["unit"] and row["unit"] != name else name
        yield label, [_median(each, form) for each in columns]
    for level in ["1"] if row["levels"] == ["0", "1"] else row["levels"]:
        yield f"{name}: {level}", [_count(each, level) for each in columns]


def _format(by_column: list[list[float]]) -> str:
    """Enough decimals for two digits of the distance between the quartiles, as a pH needs."""
    if all(value.is_integer() for quartiles in by_column for value in quartiles):
        return ",.0f"
    low, _, high = by_column[0]
    spread = high - low or abs(high) or 1
    return f",.{min(max(1 - floor(log10(spread)), 0), 6)}f"


def _median(found: Distribution, form: str) -> Cell | None:
    if "quartiles" not in found:
        return None
    low, median, high = found["quartiles"]
    return Cell({"estimate": median, "low": low, "high": high}, form)


def _count(found: Distribution, level: str) -> dict[str, float] | None:
    if "counts" not in found:
        return None
    count = found["counts"][level]
    return {"estimate": count, "share": count / sum(found["counts"].values())}
