"""Maps that are too wide or too tall for the engines' collisions.

An engine finds a thing's blocks by subtracting BLOCKMAP's origin from the edges of its box, in
signed 16.16 fixed point. From 32,768 units on that overflows, and the thing meets no line at all.
No origin helps: moved inward, it leaves the opposite walls outside the grid.
"""

from collections.abc import Mapping

from nodeforge.doom.model.limits import MAX_EXTENT, SAFE_EXTENT
from nodeforge.doom.model.messages import message
from nodeforge.reports import Message

_WORDS = {"width": ("wide", "east"), "height": ("tall", "north")}


def extent_warnings(counts: Mapping[str, int]) -> list[Message]:
    """Describe where collisions fail, from counts that include those of `extent_counts`."""
    warnings = []
    for name, (way, edge) in _WORDS.items():
        extent = counts[name]
        if extent > SAFE_EXTENT:
            code = "too-wide" if extent > MAX_EXTENT else "nearly-too-wide"
            limits = {"most": MAX_EXTENT, "safe": SAFE_EXTENT}
            warnings.append(message(code, None, extent=extent, way=way, edge=edge, **limits))
    return warnings
