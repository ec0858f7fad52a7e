"""Independent pieces of work, one to a core."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import threadpool_limits

from icurisk.progress import progress

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_worker = threading.local()


def parallel_map(
    work: Callable[[Item], Answer], items: Sequence[Item], jobs: int | None, label: str
) -> list[Answer]:
    """Apply `work` to each item on `jobs` threads (None: one a core), keeping the order.

    Threads suffice because LightGBM, XLA and BLAS release the interpreter lock. BLAS is held to
    one thread, so that sums run in one order and any `jobs` gives the same answer. A call made
    from inside another runs in its caller's thread.
    """
    if getattr(_worker, "busy", False):
        return [work(item) for item in items]

    with progress(label, len(items)) as advance, threadpool_limits(1, user_api="blas"):

        def run(item: Item) -> Answer:
            _worker.busy = True
            try:
                return work(item)
            finally:
                _worker.busy = False
                advance(1)

        pool = Parallel(n_jobs=effective_n_jobs(jobs or -1), backend="threading")
        return list(pool(delayed(run)(item) for item in items))
