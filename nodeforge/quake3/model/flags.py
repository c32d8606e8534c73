"""What a shader's `surfaceparm` means to engine and compiler, and the engine's limits.

A shader has three sets of bits. Its contents say what a brush is filled with, and its surface
flags say how a side behaves. The .bsp stores both. Its traits are for the compiler alone.
"""

from typing import NamedTuple

# Contents.
SOLID = 0x1
LAVA = 0x8
SLIME = 0x10
WATER = 0x20
FOG = 0x40
PLAYER_CLIP = 0x10000
DETAIL_BIT = 0x8000000  # a .map also has it among the flags of a detail brush's sides
LIQUID = LAVA | SLIME | WATER

# Surface flags.
NO_MARKS = 0x20
NO_DRAW = 0x80
NO_LIGHTMAP = 0x400

# Traits.
TRANSLUCENT = 1 << 0  # does not block sight
DETAIL = 1 << 1  # takes no part in the tree
STRUCTURAL = 1 << 2  # splits the tree, even if it is translucent
HINT = 1 << 3  # a side that the author wants as an early split
SKIP = 1 << 4  # a side of a hint brush that should split nothing
ORIGIN = 1 << 5  # marks the point that its entity is placed by
AREAPORTAL = 1 << 6  # parts two areas, as in a door
ANTIPORTAL = 1 << 7  # blocks sight but not movement
GLOBAL_TEXTURE = 1 << 8  # its texture coordinates are not shifted towards zero
FOG_PARMS = 1 << 9  # its script has `fogparms`, so its brushes are drawn as fog
AUTOSPRITE = 1 << 10  # the engine turns it to face the viewer
NO_CLIP = 1 << 11  # drawn whole, even where it is buried
NO_TJUNC = 1 << 12  # its T-junctions are not mended
NO_FOG = 1 << 13  # never fogged
POLYGON_OFFSET = 1 << 15  # the engine draws it over whatever shares its plane
INVERT = 1 << 16  # drawn facing the other way
FORCE_META = 1 << 17  # a model's triangles are merged and lit as a brush's are
CLIP_MODEL = 1 << 18  # a model's triangles are solid
NON_PLANAR = 1 << 19  # its triangles may share a surface without sharing a plane
SKY = 1 << 20
LIGHT_GRID = 1 << 21  # its brushes bound the light grid

# The keys of worldspawn that set the far plane. The first that is there counts.
FAR_PLANE_KEYS = ("_farplanedist", "fogclip", "distancecull")

# Limits.
MAX_COORDINATE = 131072
MAX_MODELS = 254  # the engine has 256 handles, and keeps two for a box and a capsule
MAX_AREAS = 256
MAX_FOGS = 30
MAX_SIDES = 1024  # of a brush as it is written, since the work grows with their square
MAX_NAME = 63  # characters in a shader's name
MAX_FACE_VERTICES = 64
MAX_SURFACE_VERTICES = 999
MAX_SURFACE_INDICES = 5999
MAX_PATCH_SIDE = 31  # control points along one side of a patch


class Parm(NamedTuple):
    """The bits that one `surfaceparm` sets, and whether the shader stays solid."""

    contents: int = 0
    surface: int = 0
    traits: int = 0
    solid: bool = True


def volume(contents: int, traits: int = 0) -> Parm:
    """Describe contents that are neither solid nor opaque."""
    return Parm(contents, traits=traits | TRANSLUCENT, solid=False)


PARMS = {
    "lava": volume(LAVA),
    "slime": volume(SLIME),
    "water": volume(WATER),
    "fog": Parm(FOG, solid=False),
    "areaportal": volume(0x8000, AREAPORTAL),
    "playerclip": volume(PLAYER_CLIP),
    "monsterclip": volume(0x20000),
    "clusterportal": volume(0x100000),
    "donotenter": volume(0x200000),
    "botclip": volume(0x400000),
    "origin": volume(0x1000000, ORIGIN),
    "trigger": volume(0x40000000),
    "nodrop": volume(0x80000000),
    "detail": Parm(DETAIL_BIT, traits=DETAIL),
    "structural": Parm(0x10000000, traits=STRUCTURAL),
    "trans": Parm(0x20000000, traits=TRANSLUCENT),
    "nodamage": Parm(surface=1),
    "slick": Parm(surface=2),
    "sky": Parm(surface=4, traits=SKY),
    "ladder": Parm(surface=8),
    "noimpact": Parm(surface=0x10),
    "nomarks": Parm(surface=NO_MARKS),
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
    "noob": Parm(surface=0x80000),  # no overbounce, in DeFRaG
    "ob": Parm(),
    "lightgrid": Parm(traits=LIGHT_GRID),
    "skip": Parm(traits=SKIP),
    "antiportal": Parm(traits=ANTIPORTAL),
    "globaltexture": Parm(traits=GLOBAL_TEXTURE),
}
