"""The public `Textmap`."""

from typing import Any

from numpy.typing import NDArray

from nodeforge.arguments import require_type
from nodeforge.doom.formats.udmf import textmap as inner


class Textmap:
    """The text of a UDMF map, from which any key can be read as a column."""

    def __init__(self, text: bytes | bytearray | memoryview) -> None:
        require_type("text", text, (bytes, bytearray, memoryview), "the lump's bytes")
        self._textmap = inner.Textmap(memoryview(text))

    @property
    def namespace(self) -> str:
        """The map's namespace in small letters, or "" if it names none."""
        return self._textmap.namespace

    def count(self, block: str) -> int:
        """Return how many blocks there are of one type, such as "linedef"."""
        require_type("block", block, str, "a name")
        return self._textmap.count(block)

    def column(
        self, block: str, key: str, default: bool | int | float | str | None = None
    ) -> NDArray[Any]:
        """Return one key of every block of a type, with the default where it is not given.

        The default's type is the column's. Without one, a key outside the dsda namespace takes
        the type of its values, and zero, false or "" as its default.
        """
        require_type("block", block, str, "a name")
        require_type("key", key, str, "a name")
        require_type("default", default, (int, float, str, type(None)), "a number, flag or string")
        return self._textmap.column(block, key, default)
