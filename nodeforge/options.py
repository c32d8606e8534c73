"""What to build, and for which engines."""

import os
import re
from dataclasses import dataclass

from nodeforge.errors import UsageError

DEFAULT_RAYS = 50_000
"""How many rays `check` tries each REJECT with."""

DEFAULT_VIEWPOINTS = 250
"""From how many places `check` estimates vanilla's visplanes and drawsegs."""

VIS_LEVELS = ("none", "fast", "full")
"""How much visibility a Quake 3 map may be given."""

_GL_STREAMS = ("xgln", "zgln", "xgl2", "zgl2", "xgl3", "zgl3")
_GL_LUMPS = ("v1", "v2", "v3", "v4", "v5")
FAMILIES = ("rooms", "caves", "arena", "city", "maze", "spiral", "tricks")
MAP_FORMATS = ("doom", "hexen", "udmf")
CHOICES = {
    "target": ("any", "limit-removing", "vanilla"),
    "nodes": ("auto", "keep", "none", "regular", "deep", "xnod", "znod", *_GL_STREAMS),
    "gl": ("auto", "keep", "none", *_GL_LUMPS, *_GL_STREAMS),
    "blockmap": ("auto", "keep", "empty", "regular", "xbm1"),
    "blockmap_style": ("exact", "smallest", "id", "boom", "mbf"),
    "reject": ("auto", "keep", "empty", "zero", "full"),
    "effort": ("fast", "normal", "best"),
    "polyobjects": ("auto", "hexen", "zdoom", "none"),
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Everything that decides the bytes of the output. Each is a `nodeforge build` option."""

    target: str = "any"
    nodes: str = "auto"
    blockmap: str = "auto"
    reject: str = "auto"
    effort: str = "normal"
    maps: str | None = None
    gl: str = "auto"
    gwa: bool = False
    pvs: bool = False
    rmb: str | os.PathLike[str] | None = None
    repair: bool = False
    effects: bool = False
    floors: bool = False
    blockmap_style: str = "exact"
    polyobjects: str = "auto"

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise UsageError(f"{name} cannot be {value!r}. Choose from {', '.join(choices)}.")
        if self.maps is not None and not (isinstance(self.maps, str) and self.maps.strip(", ")):
            raise UsageError("maps needs names or ranges, such as MAP01,MAP05-MAP09.")
        if self.target != "any" and self.nodes not in ("auto", "keep", "regular"):
            raise UsageError(f"{self.target} engines cannot load {self.nodes} nodes.")
        if self.target != "any" and (self.gl in _GL_STREAMS or self.blockmap == "xbm1"):
            raise UsageError(f"{self.target} engines cannot load extended formats.")
        if self.gl in _GL_STREAMS and self.nodes not in ("auto", "keep", "none", "xnod", "znod"):
            raise UsageError(f"gl {self.gl} can stand only beside xnod or znod nodes.")
        if self.repair and (
            "keep" in (self.nodes, self.blockmap) or self.reject != "auto" or self.rmb
        ):
            raise UsageError("repair decides for itself what to keep, and what REJECT gets.")
        if self.rmb and self.reject not in ("auto", "full"):
            raise UsageError("an RMB file needs reject auto or full.")
        if (self.gwa or self.pvs) and self.gl not in ("auto", *_GL_LUMPS):
            raise UsageError("a .gwa and GL_PVS go only with GL nodes v1 to v5.")
        if self.target == "vanilla" and self.blockmap == "empty":
            raise UsageError("vanilla engines cannot play an empty blockmap.")


@dataclass(frozen=True, kw_only=True)
class Preferences(Options):
    """An editor's options, which must do for any map: a named format is only where to start."""

    udmf_nodes: str = "xgln"


def selects(maps: str | None, name: str) -> bool:
    return maps is None or any(matches(part, name) for part in maps.split(","))


def matches(pattern: str, name: str) -> bool:
    """Tell whether a map is the one named, or lies in a range such as E1M8-E2M3."""
    pattern = pattern.strip().upper()
    first, dash, last = pattern.partition("-")
    if pattern == name or not dash:
        return pattern == name
    (shape, low), (_, high), (own_shape, own) = _numbered(first), _numbered(last), _numbered(name)
    return own_shape == shape and low <= own <= high


def _numbered(name: str) -> tuple[list[str], list[int]]:
    parts = re.split(r"([0-9]+)", name)
    return parts[::2], [int(digits) for digits in parts[1::2]]
