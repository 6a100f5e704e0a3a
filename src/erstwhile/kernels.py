"""How compiled kernels are built and spread over threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from hashlib import sha256
from itertools import pairwise
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_thread_count: ContextVar[int | None] = ContextVar("thread_count", default=None)

int32, int64 = (cast(Callable[[Any], int], kind) for kind in (np.int32, np.int64))
"""Casts for kernels, where each other type of an argument is compiled again."""

_FEW = 10_000

# Kernels never allocate: callers pass the buffers. That lets Numba drop reference counting,
# whose atomic updates would otherwise make threads wait on each other.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of compiled code, made to notice changes in other files and to load fast."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first spend half a second setting up its compiler, which these do not need.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _digest(self._py_func)


@cache
def _digest(function: Any) -> bytes:
    """A hash of a kernel's code, and of the kernels and constants that it uses."""
    code, scope = function.__code__, function.__globals__
    used = [scope.get(name) for name in code.co_names]
    modules = [item for item in used if isinstance(item, ModuleType)]
    used += [vars(module).get(name) for module in modules for name in code.co_names]
    parts = [_digest(item.py_func) for item in used if hasattr(item, "py_func")]
    parts += [
        np.array(item).tobytes() for item in used if isinstance(item, int | float | np.ndarray)
    ]
    return sha256(repr((code.co_code, code.co_names, code.co_consts, parts)).encode()).digest()


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls, and keep it on disk for the next run."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small, hot function into each kernel that calls it."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, i)` starts loading `array.flat[i]`. Any `i` is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # read, keep, data
        shape = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        builder.call(
            cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0"),
            [address, *hints],
        )

    return numba.void(array, numba.intp), generate


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Set how many threads `in_threads` uses. None means one for each core."""
    token = _thread_count.set(count)
    try:
        yield
    finally:
        _thread_count.reset(token)


def in_threads(work: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
    """Do `work` on each task, and return the outcomes in the order of the tasks."""
    tasks = list(tasks)
    threads = min(_thread_count.get() or numba.config.NUMBA_DEFAULT_NUM_THREADS, len(tasks))
    if threads <= 1:
        return [work(task) for task in tasks]
    with using_threads(1):  # a task starts no threads of its own
        context = copy_context()
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(lambda task: context.copy().run(work, task), tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into pieces of `size`, the same whatever the number of threads."""
    return [slice(start, stop) for start, stop in pairwise([*range(0, count, size), count])]


def stable_order(keys: Array) -> Array:
    """A stable argsort of 32-bit keys, several times as fast as NumPy's own."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))).astype(np.int32)


def taken(values: Array, index: Array) -> Array:
    """`values.take(index)` for 32-bit numbers, twice as fast on large arrays."""
    if len(index) < _FEW or values.itemsize != 4 or index.dtype != np.int32:
        return values.take(index)
    found = np.empty(len(index), values.dtype)
    _take(
        *(np.require(own.view(np.int32), requirements=["C", "W"]) for own in (values, index, found))
    )
    return found


@kernel
def _take(values: Array, index: Array, found: Array) -> None:
    for i in range(len(index)):
        prefetch(values, index[min(i + 24, len(index) - 1)])
        found[i] = values[index[i]]


def tally(values: Array, size: int, is_counted: Array | None = None) -> Array:
    """How often each of `size` codes occurs. Negative ones are passed over."""
    counts = np.zeros(size, np.int32)
    is_counted = np.zeros(0, bool) if is_counted is None else is_counted
    _tally(np.require(values, np.int32, ["C", "W"]), is_counted, counts)
    return counts


@kernel
def _tally(values: Array, is_counted: Array, counts: Array) -> None:
    for i, value in enumerate(values):
        prefetch(counts, values[min(i + 24, len(values) - 1)])
        if value >= 0:
            counts[value] += len(is_counted) == 0 or is_counted[i]
