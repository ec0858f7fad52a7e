"""Running independent tasks in parallel, with results that do not depend on the core count."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits
lazy import cloudpickle

from icurisk.cluster import current_cluster
from icurisk.progress import progress

# One thread feeds them, so more would only hold more items in memory.
_MOST_STREAM_THREADS = 6


class _Worker(threading.local):
    busy = False


_worker = _Worker()


def parallel_map[Item, Answer](
    work: Callable[[Item], Answer], items: Sequence[Item], jobs: int | None, label: str
) -> list[Answer]:
    """Apply `work` to each item on `jobs` threads (None: one a core), keeping the order.

    Threads suffice because LightGBM, XLA and BLAS release the interpreter lock. BLAS is held to
    one thread, so that sums run in one order and any `jobs` gives the same answer. A call made
    from inside another runs in its caller's thread.
    """
    if _worker.busy:
        return [work(item) for item in items]

    with progress(label, len(items)) as advance, threadpool_limits(1, user_api="blas"):

        def run(item: Item) -> Answer:
            _worker.busy = True
            try:
                return work(item)
            finally:
                _worker.busy = False
                advance(1)

        threads = min(effective_n_jobs(jobs or -1), len(items))
        if threads <= 1:
            return [run(item) for item in items]
        # joblib polls for results, which adds a third to a small fit; an executor's threads
        # would make Ctrl-C wait for the running tasks.
        with ThreadPool(threads) as pool:
            return list(pool.imap(run, items))


def cluster_map[Answer, Item](
    work: Callable[[Any], Answer],
    items: Sequence[Item],
    jobs: int | None,
    label: str,
    load: Callable[[Item], Any] = lambda item: item,
) -> list[Answer]:
    """`parallel_map` of `work(load(item))`, but on the user's cluster if there is one.

    `work` is sent there with all that it refers to, so it must have no effect but its answer.
    `load` runs here, and only a few items ahead of the workers.
    """
    cluster = current_cluster()
    if cluster is None or _worker.busy:
        return parallel_map(lambda item: work(load(item)), items, jobs, label)

    shared, answers = cluster.share(cloudpickle.dumps(work)), []
    with progress(label, len(items)) as advance, cluster.watched():
        most, coming = 2 * sum(cluster.client.nthreads().values()), deque[Any]()
        for index, item in enumerate(items, 1):
            # As bytes, since Dask would look inside a tuple for tasks of its own.
            task = pickle.dumps(load(item))
            coming.append(cluster.client.submit(_on_worker, shared, task, pure=False))
            while coming and (len(coming) > most or index == len(items)):
                answers.append(pickle.loads(coming.popleft().result()))
                advance(1)
    return answers


def _on_worker(work: bytes, item: bytes) -> bytes:

    function, argument = pickle.loads(work), pickle.loads(item)
    # Never undone, since the worker's other threads run tasks too.
    threadpool_limits(1, user_api="blas")
    _worker.busy = True
    try:
        return bytes(cloudpickle.dumps(function(argument)))
    finally:
        _worker.busy = False


def pipelined[Item, Answer](
    work: Callable[[Item], Answer], items: Iterable[Item], jobs: int | None
) -> Iterator[Answer]:
    """`map` on threads that run only a few items ahead, for a stream too long to hold.

    Errors come in the order of the items, as they would from one thread.
    """
    threads = effective_n_jobs(jobs or -1)
    if threads <= 1 or _worker.busy:
        yield from map(work, items)
        return
    coming = deque[Future[Answer]]()
    with ThreadPoolExecutor(min(threads, _MOST_STREAM_THREADS)) as pool:
        remaining = iter(items)
        while True:
            try:
                coming.append(pool.submit(work, next(remaining)))
            except StopIteration:
                break
            except Exception:
                for earlier in coming:
                    yield earlier.result()
                raise
            if len(coming) > min(threads, _MOST_STREAM_THREADS):
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


def ahead[Item](items: Iterable[Item], count: int, jobs: int | None) -> Generator[Item]:
    """The items, of which a thread makes up to `count` before they are asked for."""
    if effective_n_jobs(jobs or -1) <= 1 or _worker.busy:
        yield from items
        return
    following = partial(next, ((item,) for item in items), None)
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(following) for _ in range(count))
        while made := coming.popleft().result():
            coming.append(pool.submit(following))
            yield made[0]
    finally:
        pool.shutdown(cancel_futures=True)
