"""How compiled kernels are built and spread over threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)

# Kernels never allocate: callers pass the buffers. That lets Numba drop reference counting,
# whose atomic updates would otherwise make threads wait on each other.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls, and keep it on disk for the next run."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small, hot function into each kernel that calls it."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def in_threads(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
    """Do `work` on each task, and return the outcomes in the order of the tasks."""
    pool = ThreadPoolExecutor(thread_count.get() or os.cpu_count())
    try:
        return list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into pieces of `size`, the same whatever the number of threads."""
    return [slice(start, stop) for start, stop in pairwise([*range(0, count, size), count])]
