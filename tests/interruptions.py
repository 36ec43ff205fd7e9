"""Stopping a job at every moment at which it could harm a file."""

import sys
from contextlib import contextmanager

import pytest

_CHANGES_FILES = {
    "open",
    "write",
    "flush",
    "close",
    "__exit__",
    "fsync",
    "mkdir",
    "rmdir",
    "unlink",
    "rename",
}
_CHANGES_FILES |= {"replace", "chmod", "chown", "truncate", "writelines"}


@contextmanager
def at_each_moment(action):
    """Call `action` after each call that may change a file. What it sees is what a kill then would leave."""

    def watch(frame, event, function):
        of_text = isinstance(getattr(function, "__self__", None), str | bytes)
        if event == "c_return" and function.__name__ in _CHANGES_FILES and not of_text:
            action()

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


@contextmanager
def interrupted_at(moment):
    """Ctrl+C, at one of those moments."""
    moments = iter(range(moment))

    def interrupt():
        if next(moments, None) is None:
            raise KeyboardInterrupt

    try:
        with at_each_moment(interrupt):
            yield
    except KeyboardInterrupt:
        pass


@contextmanager
def room_for(size):
    """No file can grow past `size` bytes, as on a disk that fills."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
