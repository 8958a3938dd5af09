"""How autosub compiles its kernels: lazily, cached on disk, and free of the GIL."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import codegen, compiler, serialize

_njit: Callable[..., Any] = numba.njit  # its stub lacks the options that leave out wrappers

# A kernel calls this Python function to find its results' types, and crashes if a pending Ctrl-C is raised there.
# `cache` answers in C, so the interrupt waits until the kernel has returned.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


class _InlinedCode(codegen.JITCodeLibrary):
    """The code of a step. Kernels take in its intermediate code, so machine code of its own would never run."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # Numba would write into that machine code

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _StepCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _InlinedCode(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_INLINED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "pipeline_class": _StepCompiler}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that Python calls. Its result must hold no named tuple inside a tuple: Ctrl-C would crash it."""
    return _njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, inlined into it.

    Numba notices edits only in a kernel's own file: `make clean` after changing a step used elsewhere.
    """
    return _njit(error_model="numpy", **_INLINED)(function)


def leaf(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step that makes no array. It counts no references, which in an inner loop would cost more than the work."""
    return _njit(error_model="numpy", _nrt=False, **_INLINED)(function)
