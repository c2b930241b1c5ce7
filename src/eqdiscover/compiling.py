"""Numba kernels whose cache on disk is never stale, and never needed."""

import ast
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` with a cache, used as `@kernel` or `@kernel(nogil=True)`.

    Numba watches only a kernel's own file, though it compiles in the functions and constants of
    others. It names the cache after the function, so the name here gains a digest of them all.
    """
    if function is None:
        return partial(kernel, **options)
    function.__qualname__ += f"_{_digest(function.__module__)}"
    compiled = numba.njit(**options)(function)
    if compiled is not function:  # as it is under NUMBA_DISABLE_JIT
        with suppress(RuntimeError):  # no folder is writable, so each process compiles anew
            compiled.enable_caching()
    return compiled


@cache
def _digest(module: str) -> str:
    """Of the source of a module, and of all that it imports from its package, at any remove."""
    package, modules, digest = module.partition(".")[0], [module], hashlib.sha256()
    for name in modules:
        file = getattr(sys.modules[name], "__file__", None)  # a namespace package has none
        source = Path(file).read_bytes() if file else b""
        digest.update(source)
        for other in _imports(source):
            if other.partition(".")[0] == package and other in sys.modules and other not in modules:
                modules.append(other)
    return digest.hexdigest()[:12]


def _imports(source: bytes) -> list[str]:
    """The names at the top of a module that may be other modules."""
    names = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
