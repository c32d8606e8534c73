"""Which BLOCKMAP a map gets."""

from typing import NamedTuple

from nodeforge.core.arrays import take
from nodeforge.doom.blockmap.build import build_blockmap
from nodeforge.doom.formats.blockmap import read_blockmap, write_blockmap
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.limits import NEAR_MISS, VANILLA
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice, warning
from nodeforge.doom.pipeline.original import NewLumps, Original, cannot_keep
from nodeforge.errors import LimitError, LumpError, MapError
from nodeforge.options import Options

_VANILLA_OFFSET = VANILLA["blockmap offset"]


class BlockmapLump(NamedTuple):
    """What a stage made of a map's BLOCKMAP."""

    lumps: NewLumps
    kind: str  # for the report: a format, "empty", "kept", or "" if the map has none
    last_offset: int | None = None  # where its last list starts, in words
    notes: Notes = NO_NOTES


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
    if choice == "empty":
        return BlockmapLump({"BLOCKMAP": b""}, "empty")
    if choice != "auto":
        return _built(original, choice, options, vertex_count)

    try:
        return _built(original, "regular", options, vertex_count)
    except LimitError:
        if options.target != "any" or original.source.is_console:
            raise

    overflow = warning(
        "BLOCKMAP would overflow, so it is left empty. Ports build their own; "
        "vanilla cannot play this map."
    )
    return BlockmapLump({"BLOCKMAP": b""}, "empty", notes=overflow)


def _kept(original: Original, options: Options) -> BlockmapLump:
    data = original.source.data("BLOCKMAP")

    # An empty lump is how a map asks the port to build one.
    if not data and "BLOCKMAP" in original.source.own and options.target != "vanilla":
        return BlockmapLump({}, "kept")

    try:
        stored = read_blockmap(data, original.level.line_count)
    except LumpError as error:
        raise cannot_keep("blockmap", error if data else "the map has no BLOCKMAP.") from None
    return BlockmapLump({}, "kept", stored.last_offset, _offset_notes(stored.last_offset))


def _built(original: Original, name: str, options: Options, vertex_count: int) -> BlockmapLump:
    source = original.source
    level = original.level
    if name != "regular" and source.is_console:
        raise MapError(f"a {source.format} map cannot hold {name}. Use --blockmap auto.")

    # Some styles place the grid by every vertex that an engine would load.
    vertices = take(level.vertices, slice(vertex_count))
    blockmap = build_blockmap(level, options.blockmap_style, vertices)

    notes = NO_NOTES
    may_choose = options.blockmap == "auto" and options.blockmap_style == "exact"
    if may_choose and _just_misses_vanilla(blockmap):
        smallest = build_blockmap(level, "smallest")
        if smallest.last_offset <= _VANILLA_OFFSET:
            blockmap = smallest
            notes += notice("a longer search brought BLOCKMAP within vanilla's limit.")

    if name == "regular" and source.format != "udmf":
        notes += _offset_notes(blockmap.last_offset)
    data = write_blockmap(blockmap, name, level.line_count)
    return BlockmapLump({"BLOCKMAP": data}, name, blockmap.last_offset, notes)


def _just_misses_vanilla(blockmap: Blockmap) -> bool:
    # No search shrinks the table of blocks itself.
    if len(blockmap.lists) >= _VANILLA_OFFSET:
        return False
    return _VANILLA_OFFSET < blockmap.last_offset < NEAR_MISS * _VANILLA_OFFSET


def _offset_notes(last_offset: int) -> Notes:
    if last_offset > _VANILLA_OFFSET:
        return warning("BLOCKMAP needs a port that reads its offsets as unsigned.")
    return NO_NOTES
