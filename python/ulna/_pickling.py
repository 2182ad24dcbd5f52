"""A model is pickled as its file's bytes and the arguments that it was loaded with."""

import copy
import copyreg
import functools
import os
from collections.abc import Callable
from typing import Any, ParamSpec

from ulna import _core

_Arguments = ParamSpec("_Arguments")


def _keeping_options(load: Callable[_Arguments, _core.Model]) -> Callable[_Arguments, _core.Model]:
    @functools.wraps(load)
    def wrapper(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _core.Model:
        operators: Any = options.get("custom_operators")
        if operators is not None:
            options["custom_operators"] = list(operators)  # An iterator can be read only once.
        model = load(*arguments, **options)
        recipe: dict[str, Any] = {
            name: copy.copy(value) if isinstance(value, dict | list) else value
            for name, value in options.items()
        }
        source = arguments[0] if arguments else recipe.pop("source")
        path = source if isinstance(source, str | os.PathLike) else recipe.get("path")
        model._recipe = recipe | {"path": path and os.path.abspath(path)}
        return model

    wrapper.__module__ = "ulna"
    return wrapper


load = _keeping_options(_core.load)


def _restore(file: bytes, recipe: dict[str, Any]) -> _core.Model:
    return load(file, **recipe)


copyreg.pickle(_core.Model, lambda model: (_restore, (model._file(), model._recipe)))
