"""Numbers such as 999 and -1, which registries write for "unknown" and a model takes for values."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from icurisk.arrays import Floats
from icurisk.errors import InputError, counted
from icurisk.sources.cohort import Cohort
from icurisk.sources.names import confirm_flag, named
from icurisk.spec import ReadingOptions

_LOW_CODES = (-1, -9, -99, -999, -9999)
_HIGH_CODES = (9, 99, 999, 9999, 99999)
USUAL_CODES = (*_LOW_CODES, *_HIGH_CODES)
_FEWEST_VALUES_OF_A_MEASUREMENT = 10


def refuse_codes_for_unknown(
    cohort: Cohort, options: ReadingOptions, trained: Mapping[str, Floats] | None = None
) -> None:
    """`trained` gives a model's quantiles by predictor, so that even one row can be judged."""
    for name in options.predictors:
        values = cohort.columns[name]
        if values.dtype == pl.String or named(*options.confirm)(name):
            continue
        quantiles = (trained or {}).get(name, np.empty(0))
        if (code := code_for_unknown(values, quantiles[np.isfinite(quantiles)])) is not None:
            count = int((values == code).sum())
            raise InputError(
                f"{cohort.name}, column '{name}': {code} occurs in {counted(count, 'row')}, "
                "apart from all other values, like a code for unknown. "
                f"Give --missing {name}={code} or, if it is a real value, "
                f"{confirm_flag(*options.confirm, name)}."
            )


def code_for_unknown(values: pl.Series, quantiles: Floats) -> int | None:
    """A usual code that lies far from the other values, or is a measurement's only negative."""
    ends = [code for code in _LOW_CODES if code == values.min()]
    ends += [code for code in _HIGH_CODES if code == values.max()]
    for code in ends:
        own = values.filter(~values.is_in([float(c) for c in (code, *_LOW_CODES)])).to_numpy()
        others = np.union1d(own, quantiles)
        if len(others) < 2:
            continue
        low, high = others[[0, -1]]
        far = max(low - code, code - high) > 2 * (high - low)
        quantiles_all_differ = len(set(quantiles)) == len(quantiles) > 0
        measurement = quantiles_all_differ or len(others) >= _FEWEST_VALUES_OF_A_MEASUREMENT
        if far or (code < 0 <= low and measurement):
            return code
    return None
