"""Which engines can load a map, going by its formats and sizes.

An engine is one row of `ENGINES`, and docs/findings.md has the same rows. The node formats that
it reads are not repeated here: each row of `formats/node_formats.py` names its engines.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from nodeforge.doom.formats.node_formats import CONSOLE, NODE_FORMATS, NodeFormat
from nodeforge.doom.model.limits import VANILLA

ANY = None
"""In place of a list of names: the name makes no difference."""

NO_LIMITS: Mapping[str, int] = {}


class Engine(NamedTuple):
    """What one engine, or one family of engines, can load."""

    name: str
    map_formats: tuple[str, ...]
    namespaces: tuple[str, ...] | None = ()  # of UDMF
    blockmap_formats: tuple[str, ...] | None = ("regular",)
    limits: Mapping[str, int] = NO_LIMITS
    # What it builds for itself: a BLOCKMAP whose lump is empty, or also nodes and a BLOCKMAP that
    # are missing or damaged.
    builds: Literal["nothing", "an empty BLOCKMAP", "nodes and BLOCKMAP"] = "nothing"

    @property
    def node_formats(self) -> tuple[str, ...]:
        """The names of the node formats that it reads."""
        layouts = (*NODE_FORMATS.values(), CONSOLE)
        return tuple(layout.name for layout in layouts if self.name in layout.engines)


ENGINES = (
    Engine("vanilla", map_formats=("doom", "hexen"), limits=VANILLA),
    Engine("limit-removing", map_formats=("doom",), builds="an empty BLOCKMAP"),
    Engine(
        "DSDA-Doom",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=("doom", "heretic", "hexen", "zdoom", "dsda"),
        builds="an empty BLOCKMAP",
    ),
    Engine(
        "Woof",
        map_formats=("doom", "udmf"),
        namespaces=("doom", "woof"),
        blockmap_formats=("regular", "xbm1"),
        builds="an empty BLOCKMAP",
    ),
    Engine(
        "Eternity",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=("doom", "heretic", "hexen", "eternity"),
        builds="an empty BLOCKMAP",
    ),
    Engine(
        "GZDoom",
        map_formats=("doom", "hexen", "udmf"),
        namespaces=ANY,
        builds="nodes and BLOCKMAP",
    ),
    Engine("PSX Doom", map_formats=("psx",), blockmap_formats=ANY, limits=VANILLA),
    Engine("Doom 64", map_formats=("doom64",), blockmap_formats=ANY, limits=VANILLA),
)


class MapFacts(NamedTuple):
    """All that decides which engines load a map, whether it is stored or only planned."""

    map_format: str
    nodes: NodeFormat | None  # of the main tree, if there is one
    blockmap: str  # the lump's format, or "" if it is empty
    counts: Mapping[str, int]  # under the names that the limits have; any may be left out
    namespace: str = ""  # "" if the map names none, as no binary map does
    damaged: bool = False  # the nodes or the BLOCKMAP cannot be read


def engines_that_load(facts: MapFacts) -> list[str]:
    """Name the engines that load a map, in the order of `ENGINES`.

    The consoles' limits on a lump and on a leaf need the lumps: see `consoles.past_console`.
    """
    return [engine.name for engine in ENGINES if _loads(engine, facts)]


def _loads(engine: Engine, facts: MapFacts) -> bool:
    """Tell whether one engine loads the map."""
    if facts.map_format not in engine.map_formats:
        return False
    if not _accepts(engine.namespaces, facts.namespace):
        return False
    if not _accepts(engine.blockmap_formats, facts.blockmap):
        return False
    for name, most in engine.limits.items():
        if facts.counts.get(name, 0) > most:
            return False

    if engine.builds == "nodes and BLOCKMAP":
        return True
    if engine.builds == "nothing" and not facts.blockmap:
        return False
    return not facts.damaged and _reads_nodes(engine, facts)


def _accepts(accepted: tuple[str, ...] | None, name: str) -> bool:
    """Tell whether a name is no obstacle. An empty one never is."""
    return not name or accepted is None or name in accepted


def _reads_nodes(engine: Engine, facts: MapFacts) -> bool:
    """Tell whether the engine can use the map's main tree."""
    if facts.nodes is None:
        return False

    # A UDMF map's ZNODES must hold GL nodes.
    if facts.map_format == "udmf" and not facts.nodes.closed:
        return False
    return engine.name in facts.nodes.engines
