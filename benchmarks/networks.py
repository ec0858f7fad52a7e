"""Network training beside scikit-learn, Keras and a large matrix product, on every core.

Times are milliseconds a network and epoch on 6,144 rows of 20 features, without compilation.
"""

import json
import os
import sys
import time
import warnings
from importlib.util import find_spec
from itertools import pairwise
from statistics import geometric_mean

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_info

from benchmarks.timing import process, seconds

ROWS, FEATURES = 6144, 20
SHAPES = (
    *((1, 20, 32), (5, 20, 32), (4, 100, 32), (7, 200, 32)),
    *((5, 20, 256), (4, 100, 256), (7, 200, 256)),
)
"""Depth, width and batch size."""
EPOCHS = 20
PEER_EPOCHS = 4


def stays():
    rng = np.random.default_rng(0)
    values = rng.random((ROWS, FEATURES), dtype=np.float32)
    return values, (values[:, :3].sum(axis=1) + rng.normal(0, 0.5, ROWS) > 1.5).astype(int)


def ours(depth, width, batch):
    from icurisk.models.network.ensemble import NetworkEnsemble

    members = 2 * cpu_count()
    model = NetworkEnsemble(depth, width, members, EPOCHS, batch, sampling=None, drop_rate=0)
    data = stays()
    # The first run compiles, and so is never the fastest.
    return 1000 * seconds(lambda: model.fit(*data), 2 if width > 100 else 3) / members / EPOCHS


def scikit_learn(depth, width, batch):
    """A process a core, each timing itself, so that starting them is left out."""
    jobs = (delayed(_one_mlp)(depth, width, batch) for _ in range(cpu_count()))
    return 1000 * np.mean(Parallel(cpu_count())(jobs)) / cpu_count() / PEER_EPOCHS


def _one_mlp(depth, width, batch):
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier((width,) * depth, alpha=0, batch_size=batch, max_iter=PEER_EPOCHS)
    data = stays()
    with warnings.catch_warnings(action="ignore"):
        return seconds(lambda: model.fit(*data), 2)


def keras_times(backend):
    """For every shape, in a process of its own; None where Keras or the backend is missing."""
    if not (find_spec("keras") and find_spec(backend)):
        return [None] * len(SHAPES)
    return json.loads(process("-m", __name__, backend)[0].splitlines()[-1])


def _one_keras(depth, width, batch):
    import keras

    hidden = (keras.layers.Dense(width, "relu") for _ in range(depth))
    model = keras.Sequential([keras.Input((FEATURES,)), *hidden, keras.layers.Dense(2, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(*stays(), batch_size=batch, epochs=PEER_EPOCHS, verbose=0, callbacks=[clock])
    return 1000 * float(np.diff(ends).min())


def sgemm_rates():
    """GFLOP/s of a 4,096 by 4,096 product, by NumPy's BLAS and by XLA."""
    import jax

    matrix = np.random.default_rng(0).random((4096, 4096), dtype=np.float32)
    placed, product = jax.device_put(matrix), jax.jit(jax.numpy.matmul)
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    calls = {
        f"{blas['internal_api']} {blas.get('architecture', '')}": lambda: matrix @ matrix,
        "XLA": lambda: product(placed, placed).block_until_ready(),
    }
    return {name: 2 * 4096**3 / seconds(call, 4) / 1e9 for name, call in calls.items()}


def operations(depth, width):
    """An epoch's floating-point operations in matrix products; the inputs need no gradient."""
    layers = [a * b for a, b in pairwise((FEATURES, *[width] * depth, 1))]
    return ROWS * (6 * sum(layers) - 2 * layers[0])


def run():
    own = [ours(*shape) for shape in SHAPES]
    rates = sgemm_rates()
    peers = {
        "scikit-learn": [scikit_learn(*shape) for shape in SHAPES],
        "Keras on JAX": keras_times("jax"),
    }
    rows = [
        {"depth x width, batch": "{} x {}, {}".format(*shape), "icurisk": own[index]}
        | {name: times[index] for name, times in peers.items()}
        for index, shape in enumerate(SHAPES)
    ]
    rows += [
        {"peer": name, "times slower, geometric mean": geometric_mean(np.divide(times, own))}
        for name, times in peers.items()
        if None not in times
    ]
    reached = operations(*SHAPES[-1][:2]) / own[-1] / 1e6
    rows += [
        {"sgemm by": name, "GFLOP/s": rate, "widest shape": reached, "share": reached / rate}
        for name, rate in rates.items()
    ]
    return rows


if __name__ == "__main__":
    os.environ.update(KERAS_BACKEND=sys.argv[1])
    print(json.dumps([_one_keras(*shape) for shape in SHAPES]))
