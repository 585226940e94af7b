"""Spreading work that is mostly Python, and so gains nothing from threads, over the cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import cv2

from region_drosonet_ros.signals import deferred_endings, ending_signals
from region_drosonet_ros.work import WORKERS, Item, Result

_CHUNKS_A_WORKER, _LARGEST_CHUNK = 4, 32
_task: Callable[[int], Any]


def forked_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`. The workers inherit the function and the items, so only results are copied."""
    # OpenCV's own threads do not survive a fork.
    if min(WORKERS, len(items)) < 2 or cv2.getNumThreads() > 1:
        yield from map(function, items)
        return
    context, task = multiprocessing.get_context('fork'), lambda index: function(items[index])
    pool = ProcessPoolExecutor(WORKERS, context, _start_worker, (task,))
    chunk = min(-(-len(items) // (_CHUNKS_A_WORKER * WORKERS)), _LARGEST_CHUNK)
    try:
        with deferred_endings():  # Python would lose one that came during a fork.
            results = pool.map(_work, range(len(items)), chunksize=chunk)
        yield from results
    except BrokenProcessPool as error:  # The kernel's way to free memory is to kill a process.
        raise MemoryError from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(task: Callable[[int], Any]) -> None:
    global _task
    _task = task
    for number in ending_signals():  # The parent decides when to stop.
        signal.signal(number, signal.SIG_IGN if number != signal.SIGTERM else signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _work(index: int) -> Any:
    return _task(index)
