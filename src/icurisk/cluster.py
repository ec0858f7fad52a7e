"""A Dask cluster that the user names, on which partitions, folds and experiments run."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from icurisk.errors import InputError, UsageError
from icurisk.version import __version__

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Cluster:
    address: str
    client: Any

    def share(self, data: Any) -> Any:
        """What to pass in place of data that many tasks use.

        It is a task's result, not scattered data, so that a lost copy is made again.
        """
        return self.client.submit(_same, data, pure=False)

    @contextmanager
    def watched(self, advice: str = "Run this again.") -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except (KilledWorker, CancelledError, OSError) as error:
            raise InputError(f"{self.address}: the cluster stopped working. {advice}") from error


_current = ContextVar[Cluster | None]("cluster", default=None)


def current_cluster() -> Cluster | None:
    return _current.get()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, work that can run on a cluster runs on this one."""
    if not address:
        yield
        return
    try:
        import dask.config
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'.") from error

    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers. Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from error
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        _check(client, address)
        token = _current.set(Cluster(address, client))
        try:
            yield
        finally:
            _current.reset(token)


def _check(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
    except TimeoutError as error:
        raise InputError(f"{address} has no workers. Start one: dask worker {address}") from error
    for worker, version in client.run(_version, on_error="return").items():
        if version != __version__:
            raise InputError(f"The worker at {worker} needs icurisk {__version__} installed.")


def _version() -> str:
    return __version__


def _same(data: Any) -> Any:
    return data
