"""A cached property that lets threads work side by side."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached(Generic[Value]):
    """Like `functools.cached_property`, whose lock in Python 3.11 is shared by all instances,
    so that only one map at a time could compute anything."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            raise AttributeError(self.compute.__name__)
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value
