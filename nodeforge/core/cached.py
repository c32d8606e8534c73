"""A cached property that lets threads work side by side."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached(Generic[Value]):
    """Compute a property on first use, and keep it in the instance.

    `functools.cached_property` does the same, but in Python 3.11 all instances share its lock,
    so that only one map at a time could compute anything.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            raise AttributeError(self.compute.__name__)

        # An entry of the instance's own hides this descriptor from then on.
        value = self.compute(instance)
        instance.__dict__[self.compute.__name__] = value
        return value
