"""The games whose maps have Quake 3's lumps, a row for each.

They differ in the version that a .bsp states, in the surfaceparms that they add, in how large a
surface they draw, and in how they are lit.
"""

from collections.abc import Mapping
from typing import NamedTuple

from nodeforge.quake3.model import flags
from nodeforge.quake3.model.flags import Parm, volume


class GameFormat(NamedTuple):
    """What one game wants of a .bsp, and where it keeps its files."""

    title: str
    folder: str  # of its own files, inside the engine's
    home: str  # the user's copy of the engine's folder, inside a Unix home
    version: int = 46
    parms: Mapping[str, Parm] = flags.PARMS

    # The largest surface that it draws. We keep to Quake 3's, which suit every game.
    surface_vertices: int = flags.MAX_SURFACE_VERTICES
    surface_indices: int = flags.MAX_SURFACE_INDICES
    has_foliage: bool = False  # a fifth type of surface
    has_advertisements: bool = False

    linear_lights: bool = False  # a light entity fades evenly, unless its spawnflags say otherwise
    srgb: bool = False  # colours, textures and lightmaps are sRGB, and light adds up linearly
    deluxe: bool = False  # q3map2 stores the light's direction unless it is told not to


# Only Quake 3 has these, for DeFRaG. Other games have their own use for the bit.
_OVERBOUNCE = ("ob", "noob")
_COMMON = {name: parm for name, parm in flags.PARMS.items() if name not in _OVERBOUNCE}

_QUAKE_LIVE = _COMMON | {
    "snowsteps": Parm(surface=0x80000),
    "woodsteps": Parm(surface=0x100000),
    "dmgthrough": Parm(surface=0x200000),
}

_WOLFENSTEIN = _COMMON | {
    "slag": volume(flags.SLIME),
    "clipmissile": volume(0x80),
    "ai_nosight": volume(0x1000),
    "clipshot": volume(0x2000),
    "ai_nopass": volume(0x200000),
    "ai_nopasslarge": volume(0x400000),
    "donotenterlarge": volume(0x400000),
    "ceramic": Parm(surface=0x40),
    "metal": Parm(surface=0x1000),
    "woodsteps": Parm(surface=0x40000),
    "grasssteps": Parm(surface=0x80000),
    "gravelsteps": Parm(surface=0x100000),
    "glass": Parm(surface=0x200000),
    "snowsteps": Parm(surface=0x400000),
    "roofsteps": Parm(surface=0x800000),
    "rubble": Parm(surface=0x1000000),
    "carpetsteps": Parm(surface=0x2000000),
    "monsterslick": Parm(surface=0x4000000, traits=flags.TRANSLUCENT),
    "monsterslickwest": Parm(surface=0x8000000, traits=flags.TRANSLUCENT),
    "monsterslicknorth": Parm(surface=0x10000000, traits=flags.TRANSLUCENT),
    "monsterslickeast": Parm(surface=0x20000000, traits=flags.TRANSLUCENT),
    "monsterslicksouth": Parm(surface=0x40000000, traits=flags.TRANSLUCENT),
}

_ENEMY_TERRITORY = _WOLFENSTEIN | {
    "splash": Parm(surface=0x40),
    "landmine": Parm(surface=0x80000000),
}

_TREMULOUS = _COMMON | {
    "noalienbuild": Parm(contents=0x1000),
    "nohumanbuild": Parm(contents=0x2000),
    "nobuild": Parm(contents=0x4000),
    "noalienbuildsurface": Parm(surface=0x80000),
    "nohumanbuildsurface": Parm(surface=0x100000),
    "nobuildsurface": Parm(surface=0x200000),
}

_HUGE_SURFACE = (1 << 20) - 1

# By the name that `--format` takes, which is also q3map2's.
GAMES = {
    "quake3": GameFormat("Quake 3", "baseq3", ".q3a"),
    "openarena": GameFormat("OpenArena", "baseoa", ".openarena"),
    "quakelive": GameFormat(
        "Quake Live", "baseq3", ".quakelive", version=47, parms=_QUAKE_LIVE, has_advertisements=True
    ),
    "wolf": GameFormat(
        "Return to Castle Wolfenstein",
        "main",
        ".wolf",
        version=47,
        parms=_WOLFENSTEIN,
        linear_lights=True,
    ),
    "et": GameFormat(
        "Enemy Territory",
        "etmain",
        ".etwolf",
        version=47,
        parms=_ENEMY_TERRITORY,
        surface_vertices=1024,
        surface_indices=6144,
        has_foliage=True,
        linear_lights=True,
    ),
    "nexuiz": GameFormat("Nexuiz", "data", ".nexuiz", parms=_COMMON),
    "xonotic": GameFormat(
        "Xonotic",
        "data",
        ".xonotic",
        parms=_COMMON,
        surface_vertices=_HUGE_SURFACE,
        surface_indices=_HUGE_SURFACE,
        srgb=True,
        deluxe=True,
    ),
    "tremulous": GameFormat("Tremulous", "base", ".tremulous", parms=_TREMULOUS),
    "unvanquished": GameFormat(
        "Unvanquished",
        "pkg",
        ".local/share/unvanquished",
        parms=_TREMULOUS,
        surface_vertices=_HUGE_SURFACE,
        surface_indices=_HUGE_SURFACE,
    ),
}

QUAKE_3 = GAMES["quake3"]
