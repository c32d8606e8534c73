"""Which BLOCKMAP a map gets.

A new lump must not lose an engine or a limit that the old one met. If it would, the smallest
blockmap is tried. Failing that, `auto` keeps the old lump, and a format or style that the user
named is built with a warning.
"""

from typing import NamedTuple

from nodeforge.core.arrays import take
from nodeforge.doom.blockmap.build import build_blockmap, without_leading_zeros
from nodeforge.doom.formats.blockmap import read_blockmap, write_blockmap
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.limits import NEAR_MISS, VANILLA
from nodeforge.doom.pipeline.blockmap_losses import Shape, loss
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, change, notice, warning
from nodeforge.doom.pipeline.original import NewLumps, Original, cannot_keep
from nodeforge.errors import LimitError, LumpError, MapError
from nodeforge.options import Options, Preferences, blockmap_style_of

_VANILLA_OFFSET = VANILLA["blockmap offset"]


class BlockmapLump(NamedTuple):
    """What a stage made of a map's BLOCKMAP."""

    lumps: NewLumps
    kind: str  # for the report: a format, "empty", "kept", or "" if the map has none
    last_offset: int | None = None  # where its last list starts, in words
    notes: Notes = NO_NOTES
    origin: tuple[int, int] | None = None  # of its grid, in whole units
    leading_zeros: bool = True

    @property
    def shape(self) -> Shape:
        return Shape(self.kind, self.last_offset, self.origin)


_EMPTY = BlockmapLump({"BLOCKMAP": b""}, "empty")
_OVERFLOW = warning(
    "BLOCKMAP would overflow, so it is left empty. Ports build their own; "
    "vanilla cannot play this map."
)


def make_blockmap(
    original: Original, choice: str, options: Options, vertex_count: int
) -> BlockmapLump:
    """Do as the plan's `choice` says. `vertex_count` is the map's with its new tree."""
    if choice == "absent":
        return BlockmapLump({}, "")
    if choice == "leave":
        return BlockmapLump({}, "kept")
    if choice == "keep":
        return _kept(original, options)

    try:
        new = _as_chosen(original, choice, options, vertex_count)
    except LimitError:
        # The old lump shows that the map can have one after all.
        rescued = _no_worse(original, choice, options, _EMPTY, was_built=False)
        if rescued is not None:
            return rescued
        if choice != "auto" or options.target != "any" or original.source.is_console:
            raise
        return _EMPTY._replace(notes=_OVERFLOW)

    return _no_worse(original, choice, options, new, was_built=True) or new


def _no_worse(
    original: Original, choice: str, options: Options, new: BlockmapLump, was_built: bool
) -> BlockmapLump | None:
    """Return what to write if the new lump would lose what the old one met, and else None."""
    if isinstance(options, Preferences):
        return None
    lost = loss(original, new.shape)
    if not lost:
        return None

    if choice in ("auto", "regular") and blockmap_style_of(options) in (None, "exact"):
        smallest = _smallest_that_fits(original, options)
        if smallest is not None and not loss(original, smallest.shape):
            return smallest

    is_named = choice != "auto" or options.blockmap_style not in (None, "exact")
    if is_named and was_built:
        text = f"the new BLOCKMAP loses {lost}, which the old one had. Use --blockmap keep."
        return new._replace(notes=new.notes + change(text))
    if choice != "auto":
        return None

    kept = _kept(original, options)
    why = notice(f"BLOCKMAP is kept, because a new one would lose {lost}.")
    return kept._replace(notes=kept.notes + why)


def _kept(original: Original, options: Options) -> BlockmapLump:
    data = original.source.data("BLOCKMAP")

    # An empty lump is how a map asks the port to build one.
    if not data and "BLOCKMAP" in original.source.own and options.target != "vanilla":
        return BlockmapLump({}, "kept")

    try:
        stored = read_blockmap(data, original.level.line_count)
    except LumpError as error:
        raise cannot_keep("blockmap", error if data else "the map has no BLOCKMAP.") from None

    notes = _offset_notes(stored.last_offset)
    return BlockmapLump({}, "kept", stored.last_offset, notes, stored.blockmap.origin)


def _as_chosen(
    original: Original, choice: str, options: Options, vertex_count: int
) -> BlockmapLump:
    """Build the lump from the lines alone. Raise LimitError if its format cannot hold it."""
    if choice == "empty":
        return _EMPTY

    name = "regular" if choice == "auto" else choice
    source = original.source
    level = original.level
    if name != "regular" and source.is_console:
        raise MapError(f"a {source.format} map cannot hold {name}. Use --blockmap auto.")

    # Some styles place the grid by every vertex that an engine would load.
    vertices = take(level.vertices, slice(vertex_count))
    style = blockmap_style_of(options) or "exact"
    blockmap = _trimmed(original, options, style, vertices)

    if options.blockmap == "auto" and style == "exact" and _just_misses_vanilla(blockmap):
        smallest = _smallest_that_fits(original, options)
        if smallest is not None and smallest.shape.has_signed_offsets:
            return smallest

    return _written(original, blockmap, name)


def _trimmed(
    original: Original, options: Options, style: str, vertices: Points | None = None
) -> Blockmap:
    """Build the blockmap in a style, with the savings that the options ask for."""
    level = original.level
    if "lines" in options.trim:
        level = level.with_effect(NO_BLOCKS, original.inert.untouchable_lines)

    blockmap = build_blockmap(level, style, vertices)
    return without_leading_zeros(blockmap) if "zero" in options.trim else blockmap


def _smallest_that_fits(original: Original, options: Options) -> BlockmapLump | None:
    """Search for the smallest blockmap. Return None if even that overflows a regular lump."""
    try:
        lump = _written(original, _trimmed(original, options, "smallest"), "regular")
    except LimitError:
        return None

    limit = "vanilla's limit" if lump.shape.has_signed_offsets else "16 bits"
    found = notice(f"a longer search brought BLOCKMAP within {limit}.")
    return lump._replace(notes=lump.notes + found)


def _written(original: Original, blockmap: Blockmap, name: str) -> BlockmapLump:
    data = write_blockmap(blockmap, name, original.level.line_count)

    notes = NO_NOTES
    if name == "regular" and original.source.format != "udmf":
        notes = _offset_notes(blockmap.last_offset)
    if not blockmap.leading_zeros:
        notes += notice("block lists have no leading 0, so Boom and MBF, and Odamex, miss walls.")

    lumps: NewLumps = {"BLOCKMAP": data}
    offset = blockmap.last_offset
    return BlockmapLump(lumps, name, offset, notes, blockmap.origin, blockmap.leading_zeros)


def _just_misses_vanilla(blockmap: Blockmap) -> bool:
    # No search shrinks the table of blocks itself.
    if len(blockmap.lists) >= _VANILLA_OFFSET:
        return False
    return _VANILLA_OFFSET < blockmap.last_offset < NEAR_MISS * _VANILLA_OFFSET


def _offset_notes(last_offset: int) -> Notes:
    if last_offset > _VANILLA_OFFSET:
        return warning("BLOCKMAP needs a port that reads its offsets as unsigned.")
    return NO_NOTES
