"""Small line charts, as coordinates from 0 to 100 that a template draws at any size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_MOST_POINTS = 120
_HOUR_STEPS = (1, 2, 3, 6, 12, 24, 48, 96, 168, 336, 720, 2160)
_RISK_TOPS = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.low) / ((self.high - self.low) or 1), 1)


@dataclass(frozen=True)
class Chart:
    line: str
    """An SVG path. A lone point is a line without length, which a round cap shows as a dot."""
    last: tuple[float, float]
    reference: str = ""
    band: tuple[float, float] | None = None
    """The top and height of the normal range."""
    across: Sequence[tuple[float, str]] = ()
    up: Sequence[tuple[float, str]] = ()


def readings_chart(
    hours: Sequence[float],
    values: Sequence[float],
    normal: tuple[float, float] | None,
    span: tuple[float, float],
) -> Chart:
    low, high = min([*values, *(normal or ())]), max([*values, *(normal or ())])
    x = Scale(min(span[0], hours[0]), span[1])
    y = Scale(high, low) if high > low else Scale(high + 1, low - 1)
    kept = _extremes(values)
    line = _path([(hours[index], values[index]) for index in kept], x, y)
    band = (y(normal[1]), round(y(normal[0]) - y(normal[1]), 1)) if normal else None
    return Chart(line, (x(hours[-1]), y(values[-1])), band=band)


def risk_chart(
    hours: Sequence[float],
    risks: Sequence[float | None],
    thresholds: Sequence[float],
    top: float | None = None,
) -> Chart:
    """The last risk is never None. Without `top`, the scale suits the stay."""
    given = [risk for risk in risks if risk is not None]
    top = top or next(each for each in _RISK_TOPS if each >= max(*given, *thresholds))
    x, y = Scale(0, hours[-1]), Scale(top, 0)
    step = next((step for step in _HOUR_STEPS if hours[-1] / step < 8), hours[-1])
    return Chart(
        line=_path(list(zip(hours, risks, strict=True)), x, y),
        last=(x(hours[-1]), y(given[-1])),
        reference=_path(list(zip(hours, thresholds, strict=True)), x, y),
        across=[(x(hour), f"{hour:g}") for hour in np.arange(0, hours[-1] + 1e-9, step).tolist()],
        up=[(y(risk), f"{100 * risk:g}\u00a0%") for risk in (0, top / 2, top)],
    )


def _path(points: Sequence[tuple[float, float | None]], x: Scale, y: Scale) -> str:
    steps, joined = [], False
    for hour, value in points:
        if value is not None:
            place = f"{x(hour):g} {y(value):g}"
            steps.append(f"L{place}" if joined else f"M{place}h0")
        joined = value is not None
    return "".join(steps)


def _extremes(values: Sequence[float]) -> list[int]:
    """The positions to draw. A monitor's many readings are thinned, but no peak is lost."""
    if len(values) <= _MOST_POINTS:
        return list(range(len(values)))
    every = np.asarray(values)
    spans = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
    ends = (span[pick(every[span])] for span in spans for pick in (np.argmin, np.argmax))
    return sorted({*map(int, ends), len(values) - 1})
