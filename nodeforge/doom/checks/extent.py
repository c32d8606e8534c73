"""Maps that are too wide or too tall for the engines' collisions.

An engine finds a thing's blocks by subtracting BLOCKMAP's origin from the edges of its box, in
signed 16.16 fixed point. From 32,768 units on that overflows, and the thing meets no line at all.
No origin helps: moved inward, it leaves the opposite walls outside the grid.
"""

from collections.abc import Mapping

from nodeforge.doom.model.limits import MAX_EXTENT, SAFE_EXTENT

_WORDS = {"width": ("wide", "east"), "height": ("tall", "north")}


def extent_warnings(counts: Mapping[str, int]) -> list[str]:
    """Describe where collisions fail, from counts that include those of `extent_counts`."""
    texts = []
    for name, (adjective, edge) in _WORDS.items():
        extent = counts[name]
        if extent <= SAFE_EXTENT:
            continue

        if extent > MAX_EXTENT:
            harm = f"things pass through all walls more than {MAX_EXTENT:,} units {edge} of it"
        else:
            harm = f"a running player can pass through the {edge}ernmost walls"
        texts.append(
            f"the map is {extent:,} units {adjective} from BLOCKMAP's origin, so in vanilla and "
            f"some ports {harm}. Keep it within {SAFE_EXTENT:,} units."
        )
    return texts
