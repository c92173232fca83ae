"""Processes that take the slow, pure work off Snakemake's threads, which share one interpreter lock."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

failures: dict[Path, BaseException] = {}  # by study folder
_pool: ProcessPoolExecutor | None = None


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def use_one_blas_thread() -> None:
    """Threaded sums are rounded differently for each number of threads, and these matrices are too small to gain."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1" or "ORDSAP_COMMAND" not in os.environ:
        import scipy.linalg  # noqa: F401  # its own BLAS must be loaded to be limited
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it: a worker may hold its lock."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def process_pool(size: int) -> Iterator[ProcessPoolExecutor]:
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(size, context, _follow_parent)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in multiprocessing.active_children():
            worker.kill()


@contextmanager
def helping(size: int, warm_up: Callable[[], object]) -> Iterator[None]:
    """Lend `offload` a pool. It starts on `warm_up` at once, while the parent is still importing."""
    global _pool
    with process_pool(size) as _pool:
        _pool.submit(warm_up)
        try:
            yield
        finally:
            _pool = None


def offload(work: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
    return _pool.submit(work, *arguments, **named).result() if _pool else work(*arguments, **named)
