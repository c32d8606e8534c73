"""What a shader's `surfaceparm` means to engine and compiler, and the engine's limits."""

from typing import NamedTuple

SOLID, FOG, PLAYER_CLIP, DETAIL_BIT = 1, 0x40, 0x10000, 0x8000000
LIQUID = 0x38
NO_DRAW = 0x80

# Traits, which only the compiler reads.
TRANSLUCENT, DETAIL, STRUCTURAL, HINT, SKIP, ORIGIN = (1 << bit for bit in range(6))
AREAPORTAL, ANTIPORTAL, GLOBAL_TEXTURE, MISTY = (1 << bit for bit in range(6, 10))

MAX_COORDINATE = 131072
MAX_MODELS = MAX_AREAS = 256
MAX_FOGS = 30
MAX_SIDES = 1024  # of a brush as it is written, since the work grows with their square
MAX_NAME = 63
MAX_FACE_VERTICES = 64
MAX_SURFACE_VERTICES, MAX_SURFACE_INDICES = 999, 5999
MAX_PATCH_SIDE = 31


class Parm(NamedTuple):
    contents: int = 0
    surface: int = 0
    traits: int = 0
    solid: bool = True


def _volume(contents: int, traits: int = 0) -> Parm:
    return Parm(contents, 0, traits | TRANSLUCENT, solid=False)


PARMS = {
    "lava": _volume(8),
    "slime": _volume(0x10),
    "water": _volume(0x20),
    "fog": Parm(FOG, solid=False),
    "areaportal": _volume(0x8000, AREAPORTAL),
    "playerclip": _volume(PLAYER_CLIP),
    "monsterclip": _volume(0x20000),
    "clusterportal": _volume(0x100000),
    "donotenter": _volume(0x200000),
    "botclip": _volume(0x400000),
    "origin": _volume(0x1000000, ORIGIN),
    "trigger": _volume(0x40000000),
    "nodrop": _volume(0x80000000),
    "detail": Parm(DETAIL_BIT, traits=DETAIL),
    "structural": Parm(0x10000000, traits=STRUCTURAL),
    "trans": Parm(0x20000000, traits=TRANSLUCENT),
    "nodamage": Parm(surface=1),
    "slick": Parm(surface=2),
    "sky": Parm(surface=4),
    "ladder": Parm(surface=8),
    "noimpact": Parm(surface=0x10),
    "nomarks": Parm(surface=0x20),
    "flesh": Parm(surface=0x40),
    "nodraw": Parm(surface=NO_DRAW),
    "hint": Parm(surface=0x100, traits=HINT),
    "nolightmap": Parm(surface=0xC00),
    "pointlight": Parm(surface=0xC00),
    "metalsteps": Parm(surface=0x1000),
    "nosteps": Parm(surface=0x2000),
    "nonsolid": Parm(surface=0x4000, solid=False),
    "lightfilter": Parm(surface=0x8000, traits=TRANSLUCENT),
    "alphashadow": Parm(surface=0x10000, traits=TRANSLUCENT),
    "nodlight": Parm(surface=0x20000),
    "dust": Parm(surface=0x40000),
    "skip": Parm(traits=SKIP),
    "antiportal": Parm(traits=ANTIPORTAL),
    "globaltexture": Parm(traits=GLOBAL_TEXTURE),
}
