"""The model in three forms that others can use: an equation, a nomogram and a calculator."""

from icurisk.models.equation.extraction import Equation
from icurisk.models.equation.nomogram import MOST_SCALES
from icurisk.models.equation.publication import FullModel
from icurisk.report.html import rendered
from icurisk.report.model.equation_text import equation_text
from icurisk.report.model.nomogram import nomogram_figure
from icurisk.report.page import CALCULATOR, EQUATION, Attachment, Block, Section, Text


def full_model_sections(found: FullModel | None) -> list[Section]:
    if found is None:
        return []
    equation, nomogram = found["equation"], found["nomogram"]
    about = "is one page that gives this model's risks. It needs no network, and holds no patient."
    drawn: Block = Text(
        f"There is no nomogram: it would need over {MOST_SCALES} scales, or the risk is constant."
    )
    blocks = [
        Attachment(CALCULATOR, about, lambda: calculator_html(equation)),
        nomogram_figure(nomogram, equation) if nomogram else drawn,
        Attachment(
            EQUATION,
            "is the full equation, with knots, fill-in values and calibration:",
            lambda: equation_text(equation),
            shown=True,
        ),
    ]
    return [Section("The full model", blocks)]


def calculator_html(equation: Equation) -> str:
    return rendered("calculator.html", equation=equation)
