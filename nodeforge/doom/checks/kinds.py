"""Every kind of finding about a Doom map. docs/findings.md has the same rows."""

from nodeforge.core.findings import Kind

# The map itself
UNREADABLE = Kind(
    "unreadable",
    "fault",
    "The map's own lumps cannot be read, so nothing else is checked.",
    breaks=True,
)
PAST_LIMIT = Kind(
    "past-limit",
    "fault",
    "The map has more clashing lines or polyobjects than nodeforge takes, so the checks stop.",
)
LUMP_ORDER = Kind(
    "lump-order",
    "fault",
    "One of a binary map's ten lumps is missing or out of order. Most engines go by position.",
    breaks=True,
)
LUMP_NAME = Kind(
    "lump-name",
    "fault",
    "One of a binary map's ten lumps is in its place under a wrong name. "
    "Engines that check names refuse the map.",
)
GL_GROUP = Kind(
    "gl-group",
    "fault",
    "A map's GL marker or one of its GL lumps is missing, doubled or out of order.",
)
GL_VERSION = Kind(
    "gl-version",
    "warning",
    "The GL nodes are V1 or V4, which GZDoom refuses. It builds its own.",
)
EMPTY_MAP = Kind(
    "empty-map",
    "warning",
    "The map has no linedefs, so nothing else is checked.",
)
NO_START = Kind(
    "no-start",
    "fault",
    "The map has things, but no start for player 1, for deathmatch or for a team.",
    breaks=True,
)
NO_EXIT = Kind(
    "no-exit",
    "warning",
    "A map for one player has no line, floor, boss or script that ends it.",
)
FEW_STARTS = Kind(
    "few-starts",
    "warning",
    "The map has some starts for co-op or for deathmatch, but too few.",
)
VANILLA_TABLE = Kind(
    "vanilla-table",
    "warning",
    "The map or its WAD overflows one of vanilla's small tables, so vanilla cannot load it.",
)
VANILLA_STOPS = Kind(
    "vanilla-stops",
    "warning",
    "A line, a sector or a thing stops vanilla once a player sets it off.",
)
NO_ENGINE = Kind(
    "no-engine",
    "fault",
    "No engine takes the map's formats and sizes together.",
    breaks=True,
)
BAD_RECORD = Kind(
    "bad-record",
    "warning",
    "A record is flawed but can be worked around, such as a linedef with no length or no front "
    "side.",
)
UNCLOSED_SECTOR = Kind(
    "unclosed-sector",
    "warning",
    "A sector's lines do not form closed loops, so its extent depends on the tree.",
)
OVERLAPPING_LINES = Kind(
    "overlapping-lines",
    "warning",
    "Two linedefs lie on top of each other.",
)
CROSSING_LINES = Kind(
    "crossing-lines",
    "warning",
    "Two linedefs cross where there is no vertex.",
)
SPECK = Kind(
    "speck",
    "warning",
    "A vertex is less than 1/4096 of a unit from a linedef that it is not on, so points around "
    "may get the wrong sector.",
)
TOO_WIDE = Kind(
    "too-wide",
    "warning",
    "The map reaches so far east or north of BLOCKMAP's origin that collisions fail there in "
    "vanilla and some ports.",
)
DELIBERATE = Kind(
    "deliberate",
    "warning",
    "A linedef is marked to be left out of a lump or to block sight, or a sector is marked to be "
    "blind.",
)
TRIMMED = Kind(
    "trimmed",
    "warning",
    "Linedefs that cannot affect play are left out of BLOCKMAP, as `--trim lines` does. An edit "
    "may make them matter, so build again after one.",
)
SIDEDEF_SHARED = Kind(
    "sidedef-shared",
    "warning",
    "A switch shares its sidedef with a linedef of another special or tag, which changes with it.",
)
UNKNOWN_KEY = Kind(
    "unknown-key",
    "warning",
    "A UDMF map in the dsda namespace uses a key that neither DSDA-Doom nor Eternity reads.",
)
KEY_TYPE = Kind(
    "key-type",
    "warning",
    "A UDMF map in the dsda namespace gives a key a value of the wrong type.",
)

# Nodes
NO_NODES = Kind(
    "no-nodes",
    "fault",
    "The map has no tree. It has not been built.",
    breaks=True,
)
BAD_NODES = Kind(
    "bad-nodes",
    "fault",
    "The tree cannot be read: a lump is damaged, or a record points at something that does not "
    "exist.",
    breaks=True,
)
FALSE_MAGIC = Kind(
    "false-magic",
    "fault",
    "Regular nodes happen to start with another format's signature, so ports misread them.",
    breaks=True,
)
NODE_DIRECTION = Kind(
    "node-direction",
    "fault",
    "A node's partition has no length, so it has no front or back.",
)
NODE_BOX = Kind(
    "node-box",
    "fault",
    "A node's bounding box does not hold all of its child's segs, so walls can vanish from view.",
)
NODE_UNUSED = Kind(
    "node-unused",
    "warning",
    "No path from the root leads to a node.",
)

# Subsectors
SUBSECTOR_REACH = Kind(
    "subsector-reach",
    "fault",
    "The tree leads to a subsector never, or more than once.",
)
SUBSECTOR_EMPTY = Kind(
    "subsector-empty",
    "fault",
    "A subsector has no segs, so it has no sector of its own.",
    breaks=True,
)
MINISEG_FIRST = Kind(
    "miniseg-first",
    "fault",
    "A subsector starts with a miniseg, but engines take its sector from its first seg.",
)
NOT_CONVEX = Kind(
    "not-convex",
    "fault",
    "Part of a subsector lies behind one of its own walls, so walls can be drawn in the wrong "
    "order.",
)
MIXED_SUBSECTOR = Kind(
    "mixed-subsector",
    "warning",
    "A subsector has walls of more than one sector. Engines give all of it to one of them.",
)
POLYOBJECT_SHARED = Kind(
    "polyobject-shared",
    "fault",
    "The centres of two polyobjects are in one subsector, which stops Hexen, DSDA-Doom and Odamex.",
    breaks=True,
)

# Segs
SEG_SIDE = Kind(
    "seg-side",
    "fault",
    "A seg is on a side of its linedef that has no sidedef.",
    breaks=True,
)
SEG_ASTRAY = Kind(
    "seg-astray",
    "fault",
    "An end of a seg is more than 2 units from its linedef. The map was probably edited after it "
    "was built.",
)
SEG_COVERAGE = Kind(
    "seg-coverage",
    "fault",
    "The segs on one side of a linedef leave a gap or overlap, by more than a unit. An invisible "
    "line needs none.",
)
SEG_TEXTURE = Kind(
    "seg-texture",
    "warning",
    "A seg's stored angle or offset does not match its linedef, so vanilla draws the wall turned "
    "or its texture shifted.",
)

# The outlines of GL subsectors and of the consoles' leaves
OPEN_OUTLINE = Kind(
    "open-outline",
    "fault",
    "A seg of a GL subsector does not end where the next one starts.",
)
ANTICLOCKWISE = Kind(
    "anticlockwise",
    "fault",
    "A GL subsector's segs run anticlockwise, so it is inside out.",
)
BAD_PARTNER = Kind(
    "bad-partner",
    "fault",
    "A GL seg's partner is not the same seg reversed, or does not name it in return.",
)
NO_PARTNER = Kind(
    "no-partner",
    "warning",
    "A miniseg, or a GL seg on a two-sided line, has no partner.",
)
SECTOR_AREA = Kind(
    "sector-area",
    "warning",
    "A sector's GL subsectors do not add up to its area, so its floor may have holes or spill "
    "over.",
)

# Probe points
WRONG_SECTOR = Kind(
    "wrong-sector",
    "fault",
    "The tree puts a point in the wrong sector, so a thing there gets the wrong floor and ceiling.",
)
SCRAMBLED_TREE = Kind(
    "scrambled-tree",
    "fault",
    "The tree gives the wrong floor or ceiling to over a quarter of the points tried, or puts the "
    "player's start in a wrong sector that is too low to move in.",
    breaks=True,
)
DOUBTFUL_SECTOR = Kind(
    "doubtful-sector",
    "warning",
    "The tree puts a point in the wrong sector, but the point is within 2 units of a line, or one "
    "of the two sectors is unsound.",
)

# BLOCKMAP
BAD_BLOCKMAP = Kind(
    "bad-blockmap",
    "fault",
    "BLOCKMAP cannot be read: it is cut short, an offset has wrapped or points astray, or it "
    "lists a linedef that does not exist.",
    breaks=True,
)
BLOCKMAP_MISSING = Kind(
    "blockmap-missing",
    "fault",
    "A linedef passes through a block that does not list it, so things and shots can go through "
    "it there.",
)
STALE_BLOCKMAP = Kind(
    "stale-blockmap",
    "fault",
    "Over a quarter of the linedefs that block or do something are missing from their blocks, by "
    "more than rounding.",
    breaks=True,
)
NO_BLOCKMAP = Kind(
    "no-blockmap",
    "warning",
    "A binary map's BLOCKMAP is empty. Ports build their own, but vanilla cannot play the map.",
)
BLOCKMAP_ZERO = Kind(
    "blockmap-zero",
    "warning",
    "Some block lists do not start with 0. Boom and MBF skip the first entry, and so lose a line.",
)

# REJECT
REJECT_SHORT = Kind(
    "reject-size",
    "fault",
    "REJECT is too short for the number of sectors, so vanilla reads past its end.",
)
REJECT_EMPTY_OR_LONG = Kind(
    "reject-size",
    "warning",
    "REJECT is longer than the sectors need. Or it is empty in a binary map, which blinds monsters "
    "in vanilla and in the ports that imitate it.",
)
REJECT_HIDES = Kind(
    "reject-hides",
    "fault",
    "REJECT hides one sector from another that can see it, so monsters there ignore a player in "
    "plain view.",
)
REJECT_HIDES_BY_HAND = Kind(
    "reject-hides",
    "warning",
    "A REJECT that looks hand-made hides a visible pair of sectors, which its author probably "
    "meant.",
)
REJECT_HIDES_IN_DOUBT = Kind(
    "reject-hides",
    "warning",
    "REJECT hides a visible pair, of which one is a self-referencing, unclosed or overlapping "
    "sector. Builders differ on those, and a map may count on it.",
)
REJECT_HAND_MADE = Kind(
    "reject-hand-made",
    "warning",
    "REJECT is asymmetric, hides a sector from itself or its neighbour, or hides more visible "
    "pairs than a computed table would.",
)

# One frame in vanilla
VISPLANES = Kind(
    "visplanes",
    "warning",
    "A view needs more visplanes than vanilla has, which ends the game.",
)
DRAWSEGS = Kind(
    "drawsegs",
    "warning",
    "A view needs more drawsegs than vanilla has, which leaves far walls undrawn.",
)
SOLIDSEGS = Kind(
    "solidsegs",
    "warning",
    "A view needs more solidsegs than vanilla has, which may end the game.",
)

# Consoles
CONSOLE = Kind(
    "console",
    "fault",
    "A PSX or Doom 64 map has a lump or a leaf that is too large for the console, or its LEAFS "
    "cannot be read.",
    breaks=True,
)
