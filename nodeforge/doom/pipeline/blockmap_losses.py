"""What a map would lose if a new BLOCKMAP replaced the one that it came with."""

from typing import NamedTuple

from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.model.limits import VANILLA, extent_counts, past_vanilla
from nodeforge.doom.pipeline.original import Original
from nodeforge.errors import LumpError

# What a lump can have, in the words of the messages.
_EVERY_PORT = "the ports that do not read XBM1"
_OWN_LISTS = "the engines that cannot build their own"
_SIGNED_OFFSETS = "offsets that vanilla can read"
_NARROW_GRID = "a grid that vanilla can reach across"


class Shape(NamedTuple):
    """All of a BLOCKMAP that decides which engines can use it."""

    kind: str  # a format, or "empty"
    last_offset: int | None = None
    origin: tuple[int, int] | None = None

    @property
    def has_signed_offsets(self) -> bool:
        return self.last_offset is not None and self.last_offset <= VANILLA["blockmap offset"]


def loss(original: Original, new: Shape) -> str:
    """Name the chief thing that the old lump has and a new one lacks, or return ""."""
    has = _merits(original, new)

    # An ordinary map's new lump has everything, so its old one is not even read.
    if all(has.values()):
        return ""

    old = _old_shape(original)
    if old is None:
        return ""

    had = _merits(original, old)
    lost = [merit for merit in has if had[merit] and not has[merit]]
    if not lost or not _old_lump_fits(original):
        return ""
    return lost[0]


def _merits(original: Original, shape: Shape) -> dict[str, bool]:
    """Tell which merits a lump has, from the one that most engines need to those of vanilla.

    An XBM1 lump has none: Woof, which alone reads it, also takes a regular lump or an empty one.
    """
    merits = {_EVERY_PORT: shape.kind != "xbm1"}

    # Every engine that reads UDMF builds its own, and reads offsets as unsigned.
    if original.source.format != "udmf":
        is_regular = shape.kind == "regular"
        is_narrow = not past_vanilla(extent_counts(original.level, shape.origin))
        merits[_OWN_LISTS] = is_regular
        merits[_SIGNED_OFFSETS] = is_regular and shape.has_signed_offsets
        merits[_NARROW_GRID] = is_regular and is_narrow
    return merits


def _old_shape(original: Original) -> Shape | None:
    """Return the old lump's shape, or None if no engine could use it."""
    if not original.source.data("BLOCKMAP"):
        return Shape("empty")

    try:
        stored = original.stored_blockmap
    except LumpError:
        return None
    return Shape(stored.format, stored.last_offset, stored.blockmap.origin)


def _old_lump_fits(original: Original) -> bool:
    """Tell whether the old lump was made for the lines as they are."""
    from nodeforge.doom.checks.blocks import check_blockmap, is_stale  # few builds come this far

    # An empty lump is deliberate only in a map that has been built.
    if not original.source.data("BLOCKMAP"):
        return original.unedited

    stored = original.stored_blockmap
    if original.unedited or main_format(original.source) is None:
        return not is_stale(original.level, stored.blockmap)

    # The nodes suggest an edit, so nothing that the lump misses is taken for a builder's saving.
    _, missing = check_blockmap(original.inert, stored.blockmap)
    return not missing
