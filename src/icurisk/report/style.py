"""The house style of figures."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, StringIO
from typing import Any

lazy import matplotlib.figure
lazy import matplotlib.style
lazy from matplotlib.figure import Figure as Canvas
lazy from matplotlib.text import Text

from icurisk.report.page import Figure

INK = "#1c2833"
GREY = "#8a96a3"
LIGHT = "#dfe5ea"
BLUE = "#14639e"
RED = "#c8402f"
# After Okabe and Ito, so that readers with a colour-vision deficiency can tell them apart.
PALETTE = (BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a4c93", "#5d6d7e")
# Lines differ in these too, so that they can be told apart in grey.
DASHES: tuple[Any, ...] = (
    "-",
    (0, (5, 1.5)),
    (0, (1, 1)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (10, 2)),
    (0, (4, 1, 1, 1, 1, 1)),
    (0, (1, 2.5)),
)

_ONE_COLUMN, _TWO_COLUMNS = 89 / 25.4, 183 / 25.4
_PRINT_DPI = 600
_PRINT_STYLE: dict[str, Any] = {
    "axes.titlesize": 7.5,
    "font.size": 7,
    "legend.fontsize": 6.5,
    "legend.handlelength": 3.5,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
}
_STYLE: dict[str, Any] = {
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": f"cycler('color', {list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "font.size": 10,
    "grid.color": "#eceff2",
    "legend.fontsize": 9,
    "legend.handlelength": 3,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "svg.fonttype": "none",
    "svg.hashsalt": "icurisk",
    "text.color": INK,
    # A dollar sign in a user's column name is not mathematics.
    "text.parse_math": False,
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


def svg_of(figure: Figure) -> str:
    drawn = StringIO()
    with _drawn(figure, 1, {}) as canvas:
        canvas.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return drawn.getvalue()


def for_print(figure: Figure) -> dict[str, bytes]:
    """The figure at the width of one or two of a journal's columns, by file suffix."""

    scale = (_TWO_COLUMNS if figure.is_wide else _ONE_COLUMN) / figure.size[0]
    pdf, png = BytesIO(), BytesIO()
    with _drawn(figure, scale, _PRINT_STYLE) as canvas:
        # Text whose size the figure set itself has not shrunk with the style.
        for text in canvas.findobj(Text):
            if (size := float(text.get_fontsize())) > _PRINT_STYLE["axes.titlesize"]:
                text.set_fontsize(size * scale)
        canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        canvas.savefig(png, format="png", dpi=_PRINT_DPI)
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}


@contextmanager
def _drawn(figure: Figure, scale: float, style: dict[str, Any]) -> Iterator[Canvas]:
    with matplotlib.style.context(["default", _STYLE, style]), warnings.catch_warnings():
        if not style:
            # Text stays text in the SVG, so the reader's fonts supply any glyph that ours lack.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        width, height = figure.size
        canvas = matplotlib.figure.Figure((width * scale, height * scale), layout="constrained")
        figure.draw(canvas)
        yield canvas
