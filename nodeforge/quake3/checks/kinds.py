"""Every kind of finding about a Quake 3 .bsp. docs/findings.md has the same rows."""

from nodeforge.core.findings import Kind

# Indices that cannot be followed
MISSING_LUMP = Kind(
    "missing-lump",
    "fault",
    "The file has no shaders, planes, nodes, leaves or models.",
    breaks=True,
)
BAD_INDEX = Kind(
    "bad-index",
    "fault",
    "A record points at a record that does not exist.",
    breaks=True,
)
BAD_PLANE = Kind(
    "bad-plane",
    "fault",
    "A plane's normal is far from unit length, or its distance is far outside the world.",
    breaks=True,
)
BAD_TREE = Kind(
    "bad-tree",
    "fault",
    "A node is not reached exactly once from the root.",
    breaks=True,
)

# What the engine needs
WRONG_GAME = Kind(
    "wrong-game",
    "fault",
    "The file's version is not that of the game that `--format` names.",
    breaks=True,
)
ENTITIES = Kind(
    "entities",
    "fault",
    "The first entity is not a worldspawn, an entity names a brush model that does not exist, or a "
    "mover or trigger has none.",
    breaks=True,
)
LIMIT = Kind(
    "limit",
    "fault",
    "The map has more models, areas or entities than the engine allows, or an entity has too many "
    "keys or too much text.",
    breaks=True,
)
NO_CLUSTERS = Kind(
    "no-clusters",
    "fault",
    "Every leaf is solid, so there is nowhere to stand.",
    breaks=True,
)
BAD_SURFACE = Kind(
    "bad-surface",
    "fault",
    "A surface has an unknown type, is too large, or has a wrong index, patch grid or fog; or a "
    "vertex is not a finite point.",
    breaks=True,
)

# Collision
BRUSH_BOX = Kind(
    "brush-box",
    "fault",
    "A brush's first six sides are not its bounding box, which the engine takes them for.",
)
BRUSH_UNLISTED = Kind(
    "brush-unlisted",
    "fault",
    "A point inside a brush is in a leaf that does not list the brush, so nothing collides with "
    "it there.",
)

# Visibility
NO_VISIBILITY = Kind(
    "no-visibility",
    "warning",
    "The map has no visibility data, so all of it is always drawn.",
)
VISIBILITY_SIZE = Kind(
    "visibility-size",
    "fault",
    "The visibility data lacks a row for some clusters.",
    breaks=True,
)
VISIBILITY_HIDES = Kind(
    "visibility-hides",
    "fault",
    "A cluster is hidden from itself or from one that can see it, so part of the map vanishes "
    "from view.",
)
VISIBILITY_HIDES_ON_PURPOSE = Kind(
    "visibility-hides",
    "warning",
    "A visible cluster is hidden in a map with an antiportal or a far plane, which ask for that.",
)

# Light
BAD_LIGHTMAP = Kind(
    "bad-lightmap",
    "fault",
    "A surface names a lightmap that does not exist, or a vertex lies outside its lightmap.",
)
NO_LIGHTMAPS = Kind(
    "no-lightmaps",
    "warning",
    "Surfaces name lightmaps, but the file has none. They are lit by their vertices, unless the "
    "engine finds the lightmaps in other files.",
)
LIGHT_GRID_SIZE = Kind(
    "light-grid-size",
    "fault",
    "The light grid does not fit the world's box and its gridsize, so the engine drops it, and "
    "players and items are not lit.",
)
