"""The comparison with the score in use today."""

from typing import Literal

from icurisk.errors import counted
from icurisk.report.page import Block, Cell, Section, Table, Text
from icurisk.report.performance_plots import calibration_figure, decision_figure, roc_figure
from icurisk.report.tables import limits, number, p_cell
from icurisk.report.validation.metrics import metrics_table
from icurisk.report.validation.verdict import side
from icurisk.validation.incumbent import IncumbentResults
from icurisk.validation.statistics.assessment import Assessment, Discrimination
from icurisk.validation.statistics.estimates import Difference


def incumbent_sections(found: IncumbentResults | None, name: str) -> list[Section]:
    """`name` is that of the model which was compared with the incumbent."""
    if found is None:
        return []
    theirs = found["name"]
    published = f"{theirs}, as published" if found["gives_risks"] else f"{theirs}, as a score"
    comparators = {published: found["published"]}
    if found["recalibrated"]:
        comparators[f"{theirs}, recalibrated"] = found["recalibrated"]
    every: dict[str, Discrimination] = {name: found["ours"], **comparators}
    with_risks: dict[str, Assessment] = {name: found["ours"]}
    for label, each in comparators.items():
        if "calibration_curve" in each:
            with_risks[label] = each
    gaps = [
        {
            "Against": label,
            **difference_cells(each["differences"]["auroc"], each["differences"].get("brier"), "p"),
        }
        for label, each in comparators.items()
    ]
    blocks: list[Block] = [
        Text(" ".join([*incumbent_verdict(found, name), *_gaps(found)])),
        *map(Text, found["remarks"]),
        metrics_table("incumbent", "On the same stays, with 95 % intervals.", "Risks", every),
        Table("incumbent-differences", f"Paired differences: {name} minus the other.", gaps),
        roc_figure({name: found["ours"], theirs: found["published"]}, "incumbent-roc"),
        decision_figure(with_risks, "incumbent-decision-curve"),
    ]
    if len(with_risks) > 1:
        blocks.append(calibration_figure(with_risks, "incumbent-calibration"))
    return [Section(f"Against {theirs}", blocks)]


def difference_cells(
    auroc: Difference, brier: Difference | None, p: Literal["p", "p_adjusted"]
) -> dict[str, Cell]:
    """A table row's cells for paired differences, with the kind of p-value that `p` names."""
    cells = {}
    for gap, label, form in ((auroc, "AUROC", "+.3f"), (brier, "Brier", "+.4f")):
        cells[f"{label} difference"] = Cell(gap, form)
        cells[f"p ({label})"] = p_cell(gap[p] if gap else None)
    return cells


def incumbent_verdict(found: IncumbentResults | None, name: str) -> list[str]:
    if found is None:
        return []
    name = f"'{name}'"
    theirs, gap = found["name"], found["published"]["differences"]["auroc"]
    ranks = {-1: "worse", 0: "neither clearly better nor worse", 1: "better"}[side(gap, 0)]
    interval = f", 95\u00a0% interval {limits(gap, '+.3f')}" if gap["low"] is not None else ""
    sentences = [
        f"On {counted(found['ours']['stays'], 'stay')}, {name} ranks patients {ranks} than "
        f"{theirs} (AUROC {number(gap['estimate'], '+.3f')}{interval})."
    ]
    if found["turned_round"]:
        sentences.append(f"Lower values of {theirs} mean higher risks, so it was turned round.")
    if found["recalibrated"]:
        gap = found["recalibrated"]["differences"]["brier"]
        accuracy = {-1: "more", 0: "not clearly more or less", 1: "less"}[side(gap, 0)]
        sentences.append(
            f"Once {theirs} is recalibrated to these patients, the risks of {name} are {accuracy} "
            f"accurate (Brier score {number(gap['estimate'], '+.4f')})."
        )
    return sentences


def _gaps(found: IncumbentResults) -> list[str]:
    theirs, sentences = found["name"], []
    if not found["recalibrated"]:
        sentences.append(f"There is too little data to recalibrate {theirs}.")
    if found["missing"]:
        sentences.append(f"Left out for lack of {theirs}: {counted(found['missing'], 'stay')}.")
    return sentences
