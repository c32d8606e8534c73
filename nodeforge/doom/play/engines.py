"""Which engines can load a map, going by its formats and sizes.

An engine is one row of `ENGINES`, and docs/findings.md has the same rows. The node formats that
it reads are not repeated here: each row of `formats/node_formats.py` names its engines.
"""

from collections.abc import Mapping
from typing import NamedTuple

from nodeforge.doom.formats.blockmap import blockmap_format_of
from nodeforge.doom.formats.disorder import disorder_of
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import CONSOLE, NODE_FORMATS, NodeFormat, second_format
from nodeforge.doom.model.level import SRB2_NAMESPACES, Level
from nodeforge.doom.model.limits import VANILLA

ANY = None
"""In place of a list of names: the name makes no difference."""

NO_LIMITS: Mapping[str, int] = {}

# What an engine may build for itself.
EMPTY_BLOCKMAP = "an empty BLOCKMAP"  # or one that is too large for 16 bits
DAMAGED_BLOCKMAP = "a damaged BLOCKMAP"
MISSING_NODES = "missing nodes"  # of a binary map
EVERYTHING = "everything"

# What an engine may need of a map.
REJECT = "a REJECT"
LEADING_ZEROS = "the 0 in each block list"
LUMP_NAMES = "the right lump names"
NAMESPACE = "a namespace"
BLOCKMAP_LUMP = "a BLOCKMAP lump in UDMF"
NODE = "a node"  # which a map of one convex room goes without
PARTED_POLYOBJECTS = "a subsector for each polyobject"

# How an engine finds a binary map's lumps.
BY_PLACE = "by place"  # so all ten must be there
IN_ORDER = "by name, in order"
BY_NAME = "by name"

# Ports take a BLOCKMAP only if it has a header, and is small enough for 16-bit offsets.
_BLOCKMAP_BYTES_USED = range(8, 1 << 17)


class Engine(NamedTuple):
    """What one engine, or one family of engines, can load."""

    name: str
    map_formats: tuple[str, ...]
    namespaces: tuple[str, ...] | None = ()  # of UDMF
    blockmap_formats: tuple[str, ...] | None = ("regular",)
    limits: Mapping[str, int] = NO_LIMITS
    builds: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    finds_lumps: str = BY_PLACE
    tries_any_namespace: bool = False  # it only warns of one that is not its own

    @property
    def node_formats(self) -> tuple[str, ...]:
        """The names of the node formats that it reads."""
        layouts = (*NODE_FORMATS.values(), CONSOLE)
        return tuple(layout.name for layout in layouts if self.name in layout.engines)

    def can_build(self, what: str) -> bool:
        return what in self.builds or EVERYTHING in self.builds


ENGINES = (
    Engine(
        "vanilla", map_formats=("doom", "hexen"), limits=VANILLA, needs=(REJECT, PARTED_POLYOBJECTS)
    ),
    Engine("limit-removing", map_formats=("doom",), builds=(EMPTY_BLOCKMAP,), needs=(REJECT,)),
    Engine(
        "DSDA-Doom",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=("doom", "heretic", "hexen", "zdoom", "dsda"),
        builds=(EMPTY_BLOCKMAP,),
        needs=(PARTED_POLYOBJECTS,),
    ),
    Engine(
        "Woof",
        map_formats=("doom", "udmf"),
        namespaces=("doom", "woof"),
        blockmap_formats=("regular", "xbm1"),
        builds=(EMPTY_BLOCKMAP, MISSING_NODES),
        needs=(LUMP_NAMES, BLOCKMAP_LUMP),
    ),
    Engine(
        "Eternity",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=("doom", "heretic", "hexen", "strife", "eternity"),
        builds=(EMPTY_BLOCKMAP, DAMAGED_BLOCKMAP),
        needs=(LUMP_NAMES, NAMESPACE),
    ),
    Engine(
        "GZDoom",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=ANY,
        finds_lumps=IN_ORDER,
        builds=(EVERYTHING,),
        needs=(LUMP_NAMES,),
    ),
    Engine(
        "EDGE-Classic",
        map_formats=("doom", "udmf"),
        namespaces=("doom", "heretic", "zdoomtranslated", "woof", "edge-classic"),
        tries_any_namespace=True,
        blockmap_formats=ANY,
        builds=(EVERYTHING,),
        needs=(LUMP_NAMES,),
    ),
    Engine(
        "Helion",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=("doom", "zdoom", "dsda", "helion"),
        finds_lumps=IN_ORDER,
        blockmap_formats=ANY,
        builds=(EVERYTHING,),
        needs=(LUMP_NAMES, NAMESPACE),
    ),
    Engine(
        "Odamex",
        map_formats=("doom", "hexen"),
        builds=(EMPTY_BLOCKMAP,),
        needs=(LEADING_ZEROS, NODE, PARTED_POLYOBJECTS),
    ),
    Engine(
        "Doom Retro",
        map_formats=("doom",),
        builds=(EMPTY_BLOCKMAP, DAMAGED_BLOCKMAP, MISSING_NODES),
    ),
    Engine(
        "SRB2",
        map_formats=("doom", "udmf"),
        namespaces=SRB2_NAMESPACES,
        tries_any_namespace=True,
        finds_lumps=BY_NAME,
        builds=(EMPTY_BLOCKMAP,),
        needs=(LEADING_ZEROS, LUMP_NAMES, NAMESPACE, NODE),
    ),
    Engine("PSX Doom", map_formats=("psx",), blockmap_formats=ANY, limits=VANILLA, needs=(REJECT,)),
    Engine(
        "Doom 64", map_formats=("doom64",), blockmap_formats=ANY, limits=VANILLA, needs=(REJECT,)
    ),
)


class MapFacts(NamedTuple):
    """All that decides which engines load a map, whether it is stored or only planned."""

    map_format: str
    nodes: NodeFormat | None  # of the main tree, if there is one
    blockmap: str  # the lump's format, or "" if it is empty
    counts: Mapping[str, int]  # under the names that the limits have; any may be left out
    namespace: str = ""  # "" if the map names none, as no binary map does
    ee_compat: bool = False
    damaged_nodes: bool = False
    damaged_blockmap: bool = False
    oversized_blockmap: bool = False  # ports that do not know its format build their own
    lacks: frozenset[str] = frozenset()  # of what engines may need
    lumps_found: tuple[str, ...] = (BY_PLACE, IN_ORDER, BY_NAME)  # the ways that find them
    gl_nodes: NodeFormat | None = None  # of a second tree, if there is one


def facts_of(
    source: MapLumps,
    level: Level,
    nodes: NodeFormat | None,
    counts: Mapping[str, int],
    leading_zeros: bool,
    shared_polyobjects: bool,
) -> MapFacts:
    """Gather the facts of a stored map, taking its lumps to be undamaged."""
    blockmap = source.data("BLOCKMAP")
    is_udmf = source.format == "udmf"
    is_lacking = {
        REJECT: not source.data("REJECT"),
        LEADING_ZEROS: not leading_zeros,
        LUMP_NAMES: bool(source.misnamed),
        NAMESPACE: is_udmf and not level.namespace,
        BLOCKMAP_LUMP: is_udmf and "BLOCKMAP" not in source.own,
        NODE: nodes is NODE_FORMATS["regular"] and not source.data("NODES"),
        PARTED_POLYOBJECTS: shared_polyobjects,
    }

    disorder = disorder_of(source)
    finds = {BY_PLACE: not disorder.misplaced, IN_ORDER: not disorder.out_of_order, BY_NAME: True}
    return MapFacts(
        map_format=source.format,
        nodes=nodes,
        blockmap=blockmap_format_of(blockmap) if blockmap else "",
        counts=counts,
        namespace=level.namespace,
        ee_compat=level.ee_compat,
        oversized_blockmap=bool(blockmap) and ports_replace_blockmap(len(blockmap)),
        lacks=frozenset(need for need, lacking in is_lacking.items() if lacking),
        lumps_found=tuple(way for way, is_found in finds.items() if is_found),
        gl_nodes=second_format(source),
    )


def ports_replace_blockmap(size: int) -> bool:
    """Tell whether ports build their own in place of a lump of this size, unless it is XBM1."""
    return size not in _BLOCKMAP_BYTES_USED


def needs_blockmap_lump(namespace: str) -> bool:
    """Tell whether some engine would load a UDMF map of this namespace but for that lump."""
    return any(
        BLOCKMAP_LUMP in engine.needs and namespace in (engine.namespaces or ())
        for engine in ENGINES
    )


def engines_that_load(facts: MapFacts) -> list[str]:
    """Name the engines that load a map, in the order of `ENGINES`.

    The consoles' limits on a lump and on a leaf need the lumps: see `consoles.past_console`.
    """
    return [engine.name for engine in ENGINES if _loads(engine, facts)]


def _loads(engine: Engine, facts: MapFacts) -> bool:
    """Tell whether one engine loads the map."""
    if facts.map_format not in engine.map_formats or not facts.lacks.isdisjoint(engine.needs):
        return False

    if engine.finds_lumps not in facts.lumps_found:
        return False

    is_let_in = engine.tries_any_namespace or (facts.ee_compat and engine.name == "Eternity")
    if not is_let_in and not _accepts(engine.namespaces, facts.namespace):
        return False

    for name, most in engine.limits.items():
        if facts.counts.get(name, 0) > most:
            return False
    return _gets_blockmap(engine, facts) and _gets_nodes(engine, facts)


def _accepts(accepted: tuple[str, ...] | None, name: str) -> bool:
    """Tell whether a name is no obstacle. An empty one never is."""
    return not name or accepted is None or name in accepted


def _gets_blockmap(engine: Engine, facts: MapFacts) -> bool:
    """Tell whether the engine can use the map's BLOCKMAP, or builds its own."""
    if not facts.blockmap:
        return engine.can_build(EMPTY_BLOCKMAP)

    is_known = _accepts(engine.blockmap_formats, facts.blockmap)
    has_no_size_limit = is_known and facts.blockmap == "xbm1"
    if facts.oversized_blockmap and not has_no_size_limit and engine.can_build(EMPTY_BLOCKMAP):
        return True
    return is_known and (not facts.damaged_blockmap or engine.can_build(DAMAGED_BLOCKMAP))


def _gets_nodes(engine: Engine, facts: MapFacts) -> bool:
    """Tell whether the engine can use the map's main tree, or builds its own."""
    if EVERYTHING in engine.builds:
        return True
    if facts.damaged_nodes:
        return False

    is_udmf = facts.map_format == "udmf"
    if facts.nodes is None:
        return MISSING_NODES in engine.builds and not is_udmf

    # A UDMF map's ZNODES must hold GL nodes, though Woof takes any stream there.
    if is_udmf and not facts.nodes.closed and engine.name != "Woof":
        return False

    # Of two streams, SRB2 tries only the one in SSECTORS.
    if engine.name == "SRB2" and facts.gl_nodes and facts.gl_nodes.is_gl_stream:
        return engine.name in facts.gl_nodes.engines
    return engine.name in facts.nodes.engines
