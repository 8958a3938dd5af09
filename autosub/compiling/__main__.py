"""`python -m autosub.compiling [GROUP]...` compiles those groups of kernels, or all, unless that has been done.

With no group, it also compiles the package's bytecode, which an editable install lacks.
"""

import compileall
import gc
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name

from numba.core.registry import cpu_target

from autosub.compiling.listing import Listed, mark_of, read_groups, source_of
from autosub.compiling.signatures import decode
from autosub.tasks.threads import available_cores

MOST_PROCESSES = 8
"""More would wait for the slowest module."""


def compile_kernels(listed: Listed) -> None:
    """Put each into Numba's cache."""
    for name, arguments in listed:
        with suppress(Exception):  # an outdated entry can fail in any way
            resolve_name(name).compile(tuple(map(decode, arguments)))


def compile_in_parallel(listed: Listed) -> None:
    """A module's kernels go to one process, since they share their steps. The longest modules go first."""
    by_module: dict[str, Listed] = defaultdict(list)
    for name, arguments in listed:
        with suppress(ImportError):
            import_module(module := name.partition(":")[0])
            by_module[module].append((name, arguments))
    modules = sorted(by_module, key=lambda module: -source_of(module).stat().st_size)
    cpu_target.target_context.refresh()  # like the imports, once for all the forked processes
    with ProcessPoolExecutor(min(available_cores(), MOST_PROCESSES), get_context("fork")) as pool:
        list(pool.map(compile_kernels, map(by_module.get, modules)))


if __name__ == "__main__":
    gc.disable()  # a tenth of Numba's time would go into looking for garbage
    if not sys.argv[1:]:  # under PYTHONDONTWRITEBYTECODE, every process would otherwise parse the source again
        compileall.compile_dir(Path(__file__).parents[1], quiet=2)
    groups = read_groups()
    marks = {group: mark_of(groups[group]) for group in sys.argv[1:] or groups}
    if missing := [group for group, mark in marks.items() if not mark.exists()]:
        compile_in_parallel([entry for group in missing for entry in groups[group]])
    for group in missing:
        marks[group].touch()
    gc.freeze()
