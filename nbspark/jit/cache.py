"""Compiled kernels on disk, found by what they were compiled from.

numba's own cache looks only at the file that defines a kernel. It goes on running old code when a helper or a
constant in another file changes, and it fails for a package in a zip where the home folder is read-only.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, runtime, serialize
from numba.misc.appdirs import user_cache_dir

_CHECKSUM_BYTES = 32
config: Any = numba.config  # whose settings appear only at run time


class KernelCache(caching.NullCache):
    """One file for each kernel and list of argument types. With no folder to write in, each process compiles."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context)
        for folder in _folders():
            with suppress(OSError):
                stored = (folder / name).read_bytes()
                checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(content).digest():
                    # Machine code needs only numba's allocator. Loading its whole compiler would take far longer.
                    runtime.rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses that only this process can use
            return
        name = self._file_name(signature, compiled.target_context)
        content = serialize.dumps(compiled._reduce())
        for folder in _folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder) as staging:
                    Path(staging, name).write_bytes(hashlib.sha256(content).digest() + content)
                    os.replace(Path(staging, name), folder / name)
                return

    def _file_name(self, signature: Any, context: Any) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        settings = context.codegen().magic_tuple(), config.BOUNDSCHECK, int(config.OPT)
        key = versions, settings, list(_argument_types(signature)), list(_ingredients(self._function, set()))
        return f"{self._function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.kernel"


def _folders() -> list[Path]:
    """Where kernels are kept, in order of preference. Never a shared temporary folder: these files are run."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "nbspark")]
    return [Path(user_cache_dir("nbspark", appauthor=False)), Path(__file__).with_name("__pycache__")]


def _argument_types(types: Any) -> Iterator[object]:
    for kind in types:
        yield str(kind), getattr(kind, "fields", None)
        if isinstance(kind, numba.types.BaseTuple):
            yield from _argument_types(kind)


def _ingredients(value: Any, seen: set[FunctionType]) -> Iterator[object]:
    """Describe a value and all of this package's code and constants that it refers to, with no path or address."""
    if hasattr(value, "py_func"):  # a kernel or an inlined helper
        yield sorted(value.targetoptions.items())
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if value not in seen and value.__module__.partition(".")[0] not in ("numba", "numpy", "llvmlite"):
            seen.add(value)
            yield from _code_ingredients(value.__code__, value.__globals__, seen)
            yield from _ingredients(value.__defaults__, seen)
            yield from _ingredients(tuple(cell.cell_contents for cell in value.__closure__ or ()), seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        yield len(value)
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, type | ModuleType):
        yield value.__name__, getattr(value, "_fields", None)
    else:
        yield sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)


def _code_ingredients(code: CodeType, scope: dict[str, Any], seen: set[FunctionType]) -> Iterator[object]:
    yield code.co_code, code.co_names, code.co_argcount
    for constant in code.co_consts:
        is_code = isinstance(constant, CodeType)
        yield from _code_ingredients(constant, scope, seen) if is_code else _ingredients(constant, seen)
    used = [scope[name] for name in code.co_names if name in scope]
    modules = [value for value in used if isinstance(value, ModuleType) and value.__name__.startswith("nbspark")]
    used += [getattr(module, name) for module in modules for name in code.co_names if hasattr(module, name)]
    yield from _ingredients(tuple(used), seen)
