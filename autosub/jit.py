"""How autosub compiles its kernels: lazily, cached on disk, and free of the GIL."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import serialize

_njit: Callable[..., Any] = numba.njit  # its stub lacks the options that leave out wrappers

# A kernel calls this Python function to find its results' types, and crashes if a pending Ctrl-C is raised there.
# `cache` answers in C, so the interrupt waits until the kernel has returned.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that Python calls. Its result must hold no named tuple inside a tuple: Ctrl-C would crash it."""
    return _njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, inlined into it.

    Numba notices edits only in a kernel's own file: `make clean` after changing a step used elsewhere.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return _njit(error_model="numpy", **options)(function)


def leaf(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step that makes no array. It counts no references, which in an inner loop would cost more than the work."""
    return _njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, _nrt=False)(
        function
    )
