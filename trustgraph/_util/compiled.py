"""Compiling kernels, and running them on all cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numba
import numpy as np

from trustgraph._util.kernel_cache import KernelCache
from trustgraph._util.progress import task

BLOCKS_PER_THREAD = 16  # degrees are skewed, so equal blocks take unequal times


def kernel[Function: Callable[..., object]](function: Function, **options: object) -> Function:
    """Compile on first call and cache on disk. The kernel releases the GIL, so threads run it side by side."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = KernelCache(dispatcher)
    return cast(Function, dispatcher)


def vector_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """A kernel whose sums may be reordered into vector instructions. NaN and infinity keep their meaning."""
    return kernel(function, fastmath={"reassoc", "contract"})


def fused_kernel[Function: Callable[..., object]](function: Function) -> Function:
    """A kernel that may multiply and add in one instruction. Its sums keep their order."""
    return kernel(function, fastmath={"contract"})


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """A kernel for others' inner loops, where a call would count references to each array that it passes."""
    return kernel(function, inline="always")


def in_blocks[Result](work: Callable[[int, int], Result], count: int, description: str, least: int = 1) -> list[Result]:
    """Call `work(start, stop)` on blocks of at least `least` that cover `range(count)`, on NUMBA_NUM_THREADS threads.

    Plain threads rather than `prange`: numba's default pool aborts when two callers enter it at once.
    """
    threads = numba.config.NUMBA_NUM_THREADS
    size = max(least, -(-count // (threads * BLOCKS_PER_THREAD)))
    if count <= size:
        return [work(0, count)]
    starts = range(0, count, size)
    stops = [min(start + size, count) for start in starts]
    results = []
    with task(description, count) as advance:
        pool = ThreadPoolExecutor(threads)
        try:
            for start, stop, result in zip(starts, stops, pool.map(work, starts, stops), strict=True):
                results.append(result)
                advance(stop - start)
        finally:
            pool.shutdown(cancel_futures=True)
    return results


@kernel
def scramble(key: np.uint64) -> np.uint64:
    """SplitMix64's output function. Random draws hash their own coordinates, so no stream belongs to a thread."""
    key = np.uint64(key) + np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@kernel
def uniform(key: np.uint64) -> float:
    """A draw from [0, 1) that depends on the key alone."""
    return float(scramble(key) >> np.uint64(11)) * 2.0**-53
