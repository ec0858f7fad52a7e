"""Where experiments run: a process for each core of this machine, or a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from joblib import effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor

from icurisk.cluster import Cluster
from icurisk.errors import InputError

# XLA and BLAS would each start one thread per core in every worker.
_ONE_THREAD = dict.fromkeys(("PJRT_NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_IDLE_SECONDS = 30
_CLUSTER_QUEUE = 2000
_RESUME = "The results so far are kept: run the same command again to resume."


@dataclass(frozen=True)
class Workers:
    executor: Executor
    queue: int
    """The most experiments that may be submitted and unfinished."""
    share: Callable[[Any], Any] = lambda fold: fold
    """Gives what to pass in place of a fold that many experiments use."""


@contextmanager
def local_workers(jobs: int | None) -> Iterator[Workers]:
    """Processes, not threads: each has XLA to itself, and a clock for its own CPU time."""
    count = effective_n_jobs(jobs or -1)
    executor = _pool(count)
    try:
        with warnings.catch_warnings():
            # Between experiments, loky replaces a worker that is idle or uses too much memory.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield Workers(executor, 4 * count)
    except BaseException as error:
        _pool.cache_clear()
        executor.shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise InputError(
                f"A worker was killed, perhaps for lack of memory. {_RESUME}"
            ) from error
        raise


@cache
def _pool(count: int) -> Any:
    """Kept for the next search. joblib's shared pool would break the user's own `n_jobs`."""
    return ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, env=_ONE_THREAD)


@contextmanager
def cluster_workers(cluster: Cluster) -> Iterator[Workers]:
    with cluster.watched(_RESUME):
        yield Workers(cluster.client.get_executor(pure=False), _CLUSTER_QUEUE, cluster.share)
