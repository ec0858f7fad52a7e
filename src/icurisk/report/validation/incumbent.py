"""The comparison with the score in use today."""

from collections.abc import Mapping
from typing import Any

from icurisk.report.page import Block, Cell, Section, Table, Text
from icurisk.report.performance_plots import calibration_figure, decision_figure, roc_figure
from icurisk.report.tables import limits, number
from icurisk.report.validation.metrics import MAIN_METRICS, metric_cells
from icurisk.report.validation.verdict import counted


def incumbent_sections(found: Mapping[str, Any] | None, name: str) -> list[Section]:
    """`name` is that of the model which was set against the incumbent."""
    if found is None:
        return []
    theirs = found["name"]
    published = f"{theirs}, as published" if found["gives_risks"] else f"{theirs}, as a score"
    rivals = {published: found["published"]}
    if found["recalibrated"]:
        rivals[f"{theirs}, recalibrated"] = found["recalibrated"]
    every = {name: found["ours"]} | rivals
    with_risks = {label: each for label, each in every.items() if "calibration_curve" in each}
    scores = [{"Risks": k, **metric_cells(v["metrics"], MAIN_METRICS)} for k, v in every.items()]
    gaps = [
        {"Against": label, **difference_cells(each["differences"], "p")}
        for label, each in rivals.items()
    ]
    blocks: list[Block] = [
        Text(" ".join(_sentences(found, name))),
        *map(Text, found["remarks"]),
        Table("incumbent", "On the same stays, with 95 % intervals.", scores),
        Table("incumbent-differences", f"Paired differences: {name} minus the other.", gaps),
        roc_figure({name: found["ours"], theirs: found["published"]}, "incumbent-roc"),
        decision_figure(with_risks, "incumbent-decision-curve"),
    ]
    if len(with_risks) > 1:
        blocks.append(calibration_figure(with_risks, "incumbent-calibration"))
    return [Section(f"Against {theirs}", blocks)]


def difference_cells(differences: Mapping[str, Any], p: str) -> dict[str, Cell]:
    """A table row's cells for paired differences, with the kind of p-value that `p` names."""
    cells = {}
    for name, label, form in (("auroc", "AUROC", "+.3f"), ("brier", "Brier", "+.4f")):
        gap = differences.get(name)
        cells[f"{label} difference"] = Cell(gap, form)
        cells[f"p ({label})"] = p_cell(gap and gap[p])
    return cells


def p_cell(p: float | None) -> Cell:
    return Cell("<\u00a00.001" if p is not None and p < 0.001 else p, ".3f")


def _sentences(found: Mapping[str, Any], name: str) -> list[str]:
    theirs, gap = found["name"], found["published"]["differences"]["auroc"]
    ranks = _standing(gap, "worse", "neither clearly better nor worse", "better")
    interval = f", 95\u00a0% interval {limits(gap, '+.3f')}" if gap["low"] is not None else ""
    sentences = [
        f"On {counted(found['ours']['stays'], 'stay')}, {name} ranks patients {ranks} than "
        f"{theirs} (AUROC {number(gap['estimate'], '+.3f')}{interval})."
    ]
    if found["recalibrated"]:
        gap = found["recalibrated"]["differences"]["brier"]
        accuracy = _standing(
            gap, "more accurate", "not clearly more or less accurate", "less accurate"
        )
        sentences.append(
            f"Once {theirs} is recalibrated to these patients, the risks of {name} are {accuracy} "
            f"(Brier score {number(gap['estimate'], '+.4f')})."
        )
    else:
        sentences.append(f"The data is too thin to recalibrate {theirs}.")
    if found["missing"]:
        sentences.append(f"Left out for lack of {theirs}: {counted(found['missing'], 'stay')}.")
    return sentences


def _standing(gap: Mapping[str, Any], below: str, level: str, above: str) -> str:
    if gap["low"] is None or gap["low"] <= 0 <= gap["high"]:
        return level
    return above if gap["estimate"] > 0 else below
