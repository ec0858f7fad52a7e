"""Values that fall as mortality rises: a score such as the GCS, or a reversed outcome."""

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.errors import InputError
from icurisk.validation.statistics.estimates import bounds, point
from icurisk.validation.statistics.ranking import Ranking

# Of deaths, and of survivors. With fewer, DeLong's interval is far too narrow.
_FEWEST = 5


def direction_of(died: Ints, scores: Floats) -> int:
    """1 for a score that rises with mortality, and -1 for one that falls. NaN is unknown."""
    known = np.isfinite(scores)
    return -1 if Ranking(died[known], scores[known]).auroc().value < 0.5 else 1


def refuse_reversed_outcome(source: str, died: Ints, risks: Floats) -> None:
    """Stop where the risks rank the stays clearly worse than chance."""
    auroc = Ranking(died, risks).auroc().interval(None)
    if bounds(auroc)[1] < 0.5 and min(died.sum(), len(died) - died.sum()) >= _FEWEST:
        raise InputError(
            f"{source}: the survivors have higher risks than those who died (AUROC "
            f"{point(auroc):.2f}), so the outcome seems to be turned round. Say which value means "
            "death with --died VALUE, and check that the risks are of death, not of survival."
        )
