"""The decorators that compile kernels, and the cache of their machine code.

Numba's own cache watches only the file that defines a kernel, though constants and inlined
functions of other files are compiled into it. Ours has a folder for each state of all those files.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching

_FROM_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _imported(source: Path, root: Path) -> list[Path]:
    """The files under `root` that a source takes names from."""
    places = []
    for module, names in _FROM_IMPORT.findall(source.read_text("utf-8")):
        home = root.joinpath(*module.split("."))
        places += [home, *(home / name for name in re.findall(r"\w+", names))]
    files = (file for at in places for file in (at.with_suffix(".py"), at / "__init__.py"))
    return [file for file in files if file.is_file()]


@cache
def _fingerprint(module: str) -> str:
    """Changes with the compiler's versions, and with any source that the module reaches."""
    source = Path(sys.modules[module].__file__ or "").resolve()
    root = source.parents[module.count(".") + (source.stem == "__init__")]
    sources = [source]
    for each in sources:
        sources.extend(file for file in _imported(each, root) if file not in sources)
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__} {np.__version__}".encode())
    for each in sources:
        digest.update(each.read_bytes())
    return digest.hexdigest()[:16]


class _Locator(caching._CacheLocator):
    def __init__(self, function: Any, source: str) -> None:
        self._function, self._py_file = function, source

    @classmethod
    def from_function(cls, function: Any, source: str) -> "_Locator":
        locator = cls(function, source)
        locator.ensure_cache_path()
        return locator

    def get_cache_path(self) -> str:
        users = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        return str(Path(users, "sav_ros", self.get_source_stamp()).expanduser())

    def get_source_stamp(self) -> str:
        return _fingerprint(self._function.__module__)

    def get_disambiguator(self) -> str:
        return str(self._function.__code__.co_firstlineno)


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Cache(caching.FunctionCache):
    _impl_class = _Files

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next start's time.
            super().save_overload(signature, result)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no home, or one that is read-only, each start compiles afresh.
    with suppress(OSError, RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher


kernel: Any = _compiled
"""Decorates a function that Python calls."""
loose_kernel: Any = partial(_compiled, fastmath=True)
"""The same, where sums may be reordered and no value is NaN."""
_HELPER: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
inline: Any = numba.njit(error_model="numpy", **_HELPER)
"""Decorates a function that only kernels call. It must not allocate."""
