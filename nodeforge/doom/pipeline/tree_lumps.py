"""The lumps of one tree in one format, for a program that puts them in the map itself."""

from typing import cast

from nodeforge.doom.formats.gl_lumps import with_gl_marked
from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.pipeline.node_choice import main_formats
from nodeforge.doom.pipeline.nodes import without_nodes
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.stored_trees import store_in_first_that_fits
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import MapError
from nodeforge.options import NodesChoice, Options

_TREE_LUMPS = ("VERTEXES", "SEGS", "SSECTORS", "NODES", "LEAFS", "ZNODES")


def tree_lumps(original: Original, trees: Trees, layout: NodeFormat) -> dict[str, bytes]:
    """Return every lump that changes if the map gets this tree, the emptied ones too."""
    source = original.source
    if layout.home != "gl":
        layouts = main_formats(original, Options(nodes=cast(NodesChoice, layout.name)))
        lumps = store_in_first_that_fits(original, trees, layouts, without_nodes(original)).lumps
        return {name: bytes(data) for name, data in lumps.items() if data is not None}

    if source.is_console or source.format == "udmf":
        raise MapError(f"a {source.format} map has no place for {layout.label} lumps.")

    # The marker's checksum is of the map as it stands. A GL_PVS would be of the old tree.
    lumps = store_in_first_that_fits(original, trees, [layout], dict.fromkeys(source.gl)).lumps
    _, group = with_gl_marked(with_built(source, lumps), apart=True)
    return {lump.name: bytes(lump.data) for lump in group}


def stored_lumps(source: MapLumps, layout: NodeFormat) -> dict[str, bytes]:
    """Return the lumps that hold the map's own tree in this format."""
    if layout.home == "gl":
        lumps = [lump for lump in (source.gl_marker, *source.gl.values()) if lump]
    else:
        lumps = [lump for name, lump in source.own.items() if name in _TREE_LUMPS]
    return {lump.name: bytes(lump.data) for lump in lumps}
