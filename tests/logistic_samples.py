"""Normal columns, and outcomes drawn from a known function of them."""

import numpy as np
from scipy.special import expit


def drawn(logit_of, rows=1500, columns=6):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((rows, columns)).astype(np.float32)
    return values, (rng.random(rows) < expit(logit_of(values))).astype(int)
