"""Refusing a wrong argument of a public function, before it can fail somewhere deeper."""

import numbers
import os
from collections.abc import Collection, Iterable
from typing import Any

from nodeforge.errors import UsageError


def require_type(name: str, value: object, kind: type | tuple[type, ...], wanted: str) -> None:
    """Refuse a value of another type. `wanted` says in words what would do."""
    if not isinstance(value, kind):
        raise UsageError(f"{name} must be {wanted}, not {type(value).__name__}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} cannot be {value!r}. Choose from {', '.join(choices)}.")


def require_count(name: str, value: object, least: int = 0) -> None:
    """Refuse all but a whole number from `least` up."""
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number, {least} or more.")


def require_paths(**values: object) -> None:
    """Refuse each value that is neither a path nor None."""
    for name, value in values.items():
        require_type(name, value, (str, os.PathLike, type(None)), "a path")


def require_names(**paths: object) -> None:
    """Refuse each value that is neither None nor a path with something in it."""
    require_paths(**paths)
    for name, path in paths.items():
        if path == "":
            raise UsageError(f"the name of the {name} is empty. Give it a name.")


def require_functions(**values: object) -> None:
    """Refuse each value that cannot be called and is not None."""
    for name, value in values.items():
        if value is not None and not callable(value):
            raise UsageError(f"{name} must be a function, not {type(value).__name__}.")


def one_or_several(name: str, value: object, kinds: tuple[type, ...], wanted: str) -> list[Any]:
    """Return a value of some type, or several of them, as a list."""
    values = [value]
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes, *kinds)):
        values = list(value)

    for each in values:
        require_type(name, each, kinds, f"{wanted}, or a list of such")
    return values
