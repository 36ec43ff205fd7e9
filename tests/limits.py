"""Caps on memory and processor time, for a part of a test."""

import signal
import sys
from contextlib import contextmanager

import psutil
import pytest


@contextmanager
def capped(megabytes, seconds):
    """Fail as soon as the process has taken that much more of either."""
    if sys.platform != "linux":
        pytest.skip("Only Linux caps a process's memory.")
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"It took over {seconds} s."))
    resource.setrlimit(
        resource.RLIMIT_DATA, (psutil.Process().memory_info().data + megabytes * 10**6, before[1])
    )
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_DATA, before)
        signal.signal(signal.SIGPROF, handler)
