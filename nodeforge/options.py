"""What to build, and for which engines."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from nodeforge.arguments import require_choice, require_paths, require_type
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.errors import UsageError

DEFAULT_RAYS = 50_000
"""How many rays `check` tries each REJECT with."""

DEFAULT_VIEWPOINTS = 250
"""From how many places `check` estimates vanilla's visplanes and drawsegs."""

VisLevel = Literal["none", "fast", "full"]
VIS_LEVELS = get_args(VisLevel)
"""How much visibility a Quake 3 map may be given."""

Quake3Format = Literal[
    "quake3",
    "openarena",
    "quakelive",
    "wolf",
    "et",
    "nexuiz",
    "xonotic",
    "tremulous",
    "unvanquished",
]
QUAKE3_FORMATS = get_args(Quake3Format)
"""The games that a Quake 3 map may be compiled for."""

LightLevel = Literal["none", "full"]
LIGHT_LEVELS = get_args(LightLevel)
"""Whether a Quake 3 map is lit."""

Family = Literal["rooms", "caves", "arena", "city", "maze", "spiral", "tricks", "palace"]
FAMILIES = get_args(Family)
"""The kinds of map that `generate` makes."""

MapFormatName = Literal["doom", "hexen", "udmf"]
MAP_FORMATS = get_args(MapFormatName)
"""The formats that `generate` writes."""

Trim = Literal["lines", "zero", "segs", "sidedefs"]
TRIMS = get_args(Trim)
"""The savings that `trim` may list."""

_MAIN_FORMATS = [name for name, row in NODE_FORMATS.items() if row.home != "gl"]
_GL_LUMP_FORMATS = [name for name, row in NODE_FORMATS.items() if row.home == "gl"]
_GL_STREAMS = [name for name, row in NODE_FORMATS.items() if row.is_gl_stream]
_OPEN_STREAMS = [name for name, row in NODE_FORMATS.items() if row.is_open_stream]

# A type checker cannot read the rows of the node formats, so their names are repeated for it.
_GlStream = Literal["xgln", "zgln", "xgl2", "zgl2", "xgl3", "zgl3"]
_MainFormat = Literal["regular", "deep", "xnod", "znod", _GlStream]
_GlLumpFormat = Literal["v1", "v2", "v3", "v4", "v5"]
NodeFormatName = Literal[_MainFormat, _GlLumpFormat]

Target = Literal["any", "limit-removing", "vanilla"]
NodesChoice = Literal["auto", "keep", "none", _MainFormat]
GlChoice = Literal["auto", "keep", "none", _GlLumpFormat, _GlStream]
BlockmapChoice = Literal["auto", "keep", "empty", "regular", "xbm1"]
BlockmapStyle = Literal["exact", "smallest", "id", "boom", "mbf"]
RejectChoice = Literal["auto", "keep", "empty", "zero", "full"]
RejectPadding = Literal["zero", "ff", "prboom", "none"]
Effort = Literal["fast", "normal", "best"]
PolyobjectNumbers = Literal["auto", "hexen", "zdoom", "none"]

CHOICES: dict[str, tuple[str, ...]] = {
    "target": get_args(Target),
    "nodes": ("auto", "keep", "none", *_MAIN_FORMATS),
    "gl": ("auto", "keep", "none", *_GL_LUMP_FORMATS, *_GL_STREAMS),
    "blockmap": get_args(BlockmapChoice),
    "blockmap_style": get_args(BlockmapStyle),
    "reject": get_args(RejectChoice),
    "reject_padding": get_args(RejectPadding),
    "effort": get_args(Effort),
    "polyobjects": get_args(PolyobjectNumbers),
}

# Naming any value of these differs from naming none, so their default is None.
_MAY_BE_NONE = ("blockmap_style", "reject_padding")
_SWITCHES = ("gwa", "pvs", "repair", "ignore_demos", "effects", "floors")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Everything that decides the bytes of the output. Each is a `nodeforge build` option."""

    target: Target = "any"
    nodes: NodesChoice = "auto"
    blockmap: BlockmapChoice = "auto"
    reject: RejectChoice = "auto"
    effort: Effort = "normal"
    maps: str | None = None
    gl: GlChoice = "auto"
    gwa: bool = False
    pvs: bool = False
    rmb: str | os.PathLike[str] | None = None
    repair: bool = False
    effects: bool = False
    floors: bool = False
    blockmap_style: BlockmapStyle | None = None
    polyobjects: PolyobjectNumbers = "auto"
    reject_padding: RejectPadding | None = None
    trim: str | Iterable[Trim] = ()  # such as "lines,zero"; it is held as a tuple
    ignore_demos: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "trim", _savings(self.trim))  # the class is frozen
        _require_known_values(self)
        _require_target_loads_formats(self)
        _require_options_agree(self)


def _savings(trim: str | Iterable[str]) -> tuple[str, ...]:
    """Return the savings that `trim` names, once each and in one order."""
    choices = f"Choose from {', '.join(TRIMS)}."
    words = re.findall(r"[^,\s]+", trim.lower()) if isinstance(trim, str) else trim
    if not isinstance(words, Iterable):
        raise UsageError(f"trim cannot be {trim!r}. {choices}")

    words = list(words)
    for word in words:
        if word not in TRIMS:
            raise UsageError(f"trim cannot list {word!r}. {choices}")
    return tuple(saving for saving in TRIMS if saving in words)


def _require_known_values(options: Options) -> None:
    """Refuse a value that its option does not take."""
    for name, choices in CHOICES.items():
        value = getattr(options, name)
        if value is not None or name not in _MAY_BE_NONE:
            require_choice(name, value, choices)

    # Any text would count as True, even "no".
    for name in _SWITCHES:
        if isinstance(getattr(options, name), str):
            require_type(name, getattr(options, name), bool, "True or False")
    require_paths(rmb=options.rmb)

    if options.maps is not None:
        names_a_map = isinstance(options.maps, str) and options.maps.strip(", ")
        if not names_a_map:
            raise UsageError("maps needs names or ranges, such as MAP01,MAP05-MAP09.")


def _require_target_loads_formats(options: Options) -> None:
    """Refuse a format that the target's engines cannot load."""
    target = options.target
    if target == "any":
        return

    loadable = [name for name, row in NODE_FORMATS.items() if target in row.engines]
    if options.nodes not in ("auto", "keep", *loadable):
        raise UsageError(f"{target} engines cannot load {options.nodes} nodes.")

    if options.gl in _GL_STREAMS or options.blockmap == "xbm1":
        raise UsageError(f"{target} engines cannot load extended formats.")


def _require_options_agree(options: Options) -> None:
    """Refuse options that contradict each other."""
    # A GL stream takes SSECTORS, so the main tree has to fit in NODES alone.
    leaves_subsectors_free = options.nodes in ("auto", "keep", "none", *_OPEN_STREAMS)
    if options.gl in _GL_STREAMS and not leaves_subsectors_free:
        beside = " or ".join(_OPEN_STREAMS)
        raise UsageError(f"gl {options.gl} can stand only beside {beside} nodes.")

    keeps_a_lump = "keep" in (options.nodes, options.blockmap)
    steers_reject = options.reject != "auto" or options.rmb
    if options.repair and (keeps_a_lump or steers_reject):
        raise UsageError("repair decides for itself what to keep, and what REJECT gets.")

    if options.rmb and options.reject not in ("auto", "full"):
        raise UsageError("an RMB file needs reject auto or full.")

    needs_gl_lumps = options.gwa or options.pvs
    if needs_gl_lumps and options.gl not in ("auto", *_GL_LUMP_FORMATS):
        versions = f"{_GL_LUMP_FORMATS[0]} to {_GL_LUMP_FORMATS[-1]}"
        raise UsageError(f"a .gwa and GL_PVS go only with GL nodes {versions}.")

    if options.target == "vanilla" and options.blockmap == "empty":
        raise UsageError("vanilla engines cannot play an empty blockmap.")


def blockmap_style_of(options: Options) -> BlockmapStyle | None:
    """Return the style to build. A trimmed BLOCKMAP is the smallest, unless a style is named."""
    trims_blockmap = "lines" in options.trim or "zero" in options.trim
    if trims_blockmap and options.blockmap_style is None:
        return "smallest"
    return options.blockmap_style


def named_lumps(options: Options) -> set[str]:
    """Return which of "nodes", "gl", "blockmap" and "reject" the options say something of."""
    is_named = {
        "nodes": options.nodes != "auto" or "segs" in options.trim,
        "gl": options.gl != "auto" or options.gwa or options.pvs,
        "blockmap": options.blockmap != "auto" or blockmap_style_of(options) is not None,
        "reject": options.reject != "auto" or bool(options.rmb),
    }
    return {lump for lump, named in is_named.items() if named}


def selects(maps: str | None, name: str) -> bool:
    """Tell whether the `maps` option takes in a map. None takes in every map."""
    if maps is None:
        return True
    return any(matches(pattern, name) for pattern in maps.split(","))


def matches(pattern: str, name: str) -> bool:
    """Tell whether a map is the one named, or lies in a range such as E1M8-E2M3."""
    pattern = pattern.strip().upper()

    # This comes first because a map's own name may have a dash in it.
    if pattern == name:
        return True

    first, dash, last = pattern.partition("-")
    if not dash:
        return False

    range_letters, lowest = _letters_and_numbers(first)
    _, highest = _letters_and_numbers(last)
    letters, numbers = _letters_and_numbers(name)
    return letters == range_letters and lowest <= numbers <= highest


def _letters_and_numbers(name: str) -> tuple[list[str], list[int]]:
    """Split a name such as E2M10 into ["E", "M", ""] and [2, 10]."""
    letters = re.split(r"[0-9]+", name)
    numbers = [int(digits) for digits in re.findall(r"[0-9]+", name)]
    return letters, numbers
