"""The engine that runs tasks on a Ray cluster. Its machines share one working folder."""

import io
import logging
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba.core.dispatcher import Dispatcher

from erstwhile.errors import ErstwhileError
from erstwhile.kernels import Outcome, Task, using_threads
from erstwhile.parts import DiskEngine, Kept, Value, discard, keep, using

try:
    import ray
    from ray.cloudpickle import CloudPickler
except ImportError as error:
    raise ErstwhileError(
        '--cluster needs Ray: install erstwhile with its extra, as in pip install ".[ray]".'
    ) from error

_PATIENCE = 5
_RETRIES = 5
_LEAST_ROOM = 1_000


class ClusterEngine(DiskEngine):
    def share(self, value: Value) -> Kept[Value]:
        return self.keep(value)

    def run(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
        """A task keeps nothing but files, so one whose worker dies is simply run again."""
        remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_run_task)
        shared = ray.put(_pickled((DiskEngine(self.folder, self.room), work)))
        running = [remote.remote(shared, _pickled(task)) for task in tasks]
        try:
            outcomes = [pickle.loads(outcome) for outcome in ray.get(running)]
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            raise ErstwhileError(
                f"The cluster failed a task ({type(cause).__name__}: {_last_line(cause)}). "
                "Check that each worker has this version of erstwhile, and enough memory."
            ) from error
        for fault in (outcome for outcome in outcomes if isinstance(outcome, Exception)):
            raise fault
        return outcomes

    def stream(self, work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> Iterator[Outcome]:
        parts: list[Kept[Outcome]] = self.run(lambda task: keep(work(task)), tasks)
        for part in parts:
            yield part()
            discard([part])


def join_cluster(address: str, folder: Path, rows: int) -> ClusterEngine:
    """A program that has joined a cluster already stays on that one."""
    if not ray.is_initialized():
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            if address != "auto":  # Ray itself would go on trying for minutes
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), _PATIENCE).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
            raise ErstwhileError(
                f"Cannot reach a Ray cluster at {address}: give the HOST:PORT that `ray start "
                "--head` printed, and run this on one of the cluster's machines."
            ) from error
    cores = int(ray.cluster_resources().get("CPU", 0))
    if not cores:
        raise ErstwhileError(f"The cluster at {address} has no workers: start some first.")
    return ClusterEngine(folder, max(rows // cores, _LEAST_ROOM))


def _run_task(shared: bytes, task: bytes) -> bytes:
    engine, work = pickle.loads(shared)
    try:
        if not engine.folder.is_dir():
            raise ErstwhileError(
                f"The worker {socket.gethostname()} cannot see {engine.folder.parent}: "
                "name a folder that all machines share with --work-dir."
            )
        with using(engine), using_threads(1):
            return _pickled(work(pickle.loads(task)))
    except (ErstwhileError, OSError) as fault:
        return _pickled(fault)


class _Pickler(CloudPickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        """A kernel goes by name, so that a worker loads it from its cache and does not compile."""
        if isinstance(item, Dispatcher):
            return resolve_name, (f"{item.py_func.__module__}:{item.py_func.__name__}",)
        return super().reducer_override(item)


def _pickled(item: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(item)
    return file.getvalue()


def _last_line(error: BaseException) -> str:
    return str(error).strip().rpartition("\n")[2][:200]
