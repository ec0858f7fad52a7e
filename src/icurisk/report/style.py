"""The house style of figures."""

from io import StringIO
from typing import Any

from icurisk.report.page import Figure

INK = "#1c2833"
GREY = "#8a96a3"
LIGHT = "#dfe5ea"
BLUE = "#14639e"
RED = "#c8402f"
# After Okabe and Ito, so that readers with a colour-vision deficiency can tell them apart.
PALETTE = (BLUE, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a4c93", "#5d6d7e")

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
    import warnings

    import matplotlib.figure
    import matplotlib.style

    drawn = StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's fonts supply any glyph that ours lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        canvas = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        canvas.savefig(drawn, format="svg", metadata={"Date": None, "Creator": None})
    return drawn.getvalue()
