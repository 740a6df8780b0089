"""Making threadpoolctl's limits apply, without importing it ourselves."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from . import _leastcost

_NAME = "threadpoolctl"


def register_when_imported() -> None:
    if sys.modules.get(_NAME) is not None:
        _register(sys.modules[_NAME])
    else:
        sys.meta_path.insert(0, _Watcher())


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before version 3.2.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "leastcost"
        filename_prefixes = ("_leastcost",)

        def get_num_threads(self) -> int:
            return _leastcost.get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            _leastcost.set_num_threads(max(num_threads, 0))

        def get_version(self) -> str:
            return _leastcost.VERSION

    threadpoolctl.register(Controller)


class _Watcher:
    """An import hook that answers for threadpoolctl alone, and registers once that has loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == _NAME else None
        # A loader that serves other modules too, as that of a zip file does, is left alone.
        if spec is None or getattr(spec.loader, "name", None) != _NAME:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            _register(module)

        loader.exec_module = execute_and_register
        return spec
