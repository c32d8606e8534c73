"""The stages of a compile, in order. `compile_map` is the place to start reading.

Each stage returns what it made. Two things are shared, and both only grow: the table of planes,
to which the trees and the bevels add, and the list of warnings, which the caller keeps even if a
later stage fails.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nodeforge.core.arrays import Buffer, Indices
from nodeforge.core.threads import Threads
from nodeforge.errors import MapError
from nodeforge.quake3.bsp.bevels import add_bevels
from nodeforge.quake3.bsp.outside import Leak, empty_leaves, flood_entities, leaves_open_in
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.bsp.tree import build_tree
from nodeforge.quake3.bsp.visible import visible_hulls
from nodeforge.quake3.checks.entities import start_faults
from nodeforge.quake3.formats.brush_map import read_brush_map
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.formats.includes import with_includes
from nodeforge.quake3.formats.side_files import write_prt, write_srf
from nodeforge.quake3.light.materials import read_materials
from nodeforge.quake3.light.settings import LightOptions, light_of
from nodeforge.quake3.model.games import QUAKE_3, GameFormat
from nodeforge.quake3.pipeline.clipping import add_clip_brushes
from nodeforge.quake3.pipeline.decals import set_decals_aside
from nodeforge.quake3.pipeline.entities import describe_leak, ignores_leaks, point_entities
from nodeforge.quake3.pipeline.flares import with_flares
from nodeforge.quake3.pipeline.geometry import SAMPLE_SIZE, shape_geometry, without_empty_patches
from nodeforge.quake3.pipeline.leaves import Clusters, flood_areas, number_clusters
from nodeforge.quake3.pipeline.lighting import lighting_of
from nodeforge.quake3.pipeline.lights import light_map
from nodeforge.quake3.pipeline.lumps import make_lumps, with_visibility
from nodeforge.quake3.pipeline.materials import look_up_shaders
from nodeforge.quake3.pipeline.models import place_models, read_misc_models
from nodeforge.quake3.pipeline.structure import (
    World,
    find_structure,
    structural_faces,
    visible_faces,
)
from nodeforge.quake3.pipeline.surfaces import make_surfaces
from nodeforge.quake3.pipeline.unheeded import (
    unheeded_advertisements,
    unheeded_directives,
    unheeded_keys,
)
from nodeforge.reports import Message

# A face that crosses a node's plane by no more than a tree's slack is not split, and the strip that
# crossed is lost. That leaves a hole, which at a shallow angle is many times wider than the strip.
# A hole would make the first tree leak, so that tree's slack is tiny. The second takes its solid
# leaves from the first and so cannot leak. Its larger slack spares it many very thin leaves.
_FIRST_SLACK = 0.002
_SECOND_SLACK = ON_PLANE


class Layout(NamedTuple):
    """How the map's space is divided. Even a map that leaks has this."""

    world: World
    clusters: Clusters
    area: Indices  # by leaf, and NONE unless it is open
    leak: Leak | None
    leak_message: Message | None


class Compiled(NamedTuple):
    layout: Layout
    bsp: Ibsp | None  # None if a leak stopped it, or only the layout was asked for
    side_files: dict[str, list[Buffer]]  # by suffix
    game_stamps: dict[str, str]  # of all that was sought in the game


def compile_map(
    text: Buffer,
    folders: Sequence[Path],
    warnings: list[Message],
    threads: Threads,
    *,
    vis: str = "full",
    light: LightOptions | None = None,
    allow_leak: bool = False,
    layout_only: bool = False,
    game_format: GameFormat = QUAKE_3,
    sample_size: int = SAMPLE_SIZE,
    flares: bool = True,
) -> Compiled:
    """Compile the text of a .map, with the shaders in the game's `folders`.

    `vis` is "none", "fast" or "full". With no `light`, the map is left fully bright. The files come
    back as bytes, for the caller to save.
    """
    # 1. Read the map, and look up its shaders, which say what is solid, see-through or drawn.
    # Models and decals are set aside until there is something to draw.
    with Game(folders) as game:
        warnings += game.warnings
        source = read_brush_map(with_includes(text, game, warnings))
        source, decals = set_decals_aside(without_empty_patches(source, warnings))
        source, misc_models = read_misc_models(source, game, warnings)  # they have shaders too
        shaders = look_up_shaders(source.shaders, game, warnings, game_format.parms)
        scales = light_of(game_format)
        if light:
            materials = read_materials(shaders, game, light.bounces > 0, warnings, scales)
    warnings += unheeded_directives(shaders, is_lit=bool(light)) + unheeded_keys(source.entities)
    warnings += unheeded_advertisements(source.entities, game_format)

    # 2. A map gives a brush only as planes. Clip those into faces, and sort the brushes into
    # models: the world, and one for each door, lift or other entity that has brushes.
    geometry = shape_geometry(source, shaders, warnings)._replace(sample_size=sample_size)
    planes = geometry.planes

    # 3. Take the world's brushes, and mark the structural ones. Only those shape the tree: detail
    # is left out so that there are few leaves, and other models because they may move.
    structure = find_structure(geometry, warnings)
    brushes = structure.brushes  # all of the world's, detail too

    # 4. Split space along the block grid and every structural face, into convex leaves with
    # portals between them. This first tree serves to find the inside of the map.
    tree = build_tree(planes, structural_faces(structure), structure.block_size, _FIRST_SLACK)

    # 5. A leaf in an opaque brush is solid, and the others are empty. Flood through the empty ones
    # from the point entities. What the flood reaches is open, and the rest counts as solid, since
    # no player can get there. If the flood gets to the outside, the map leaks.
    entities, origins = point_entities(geometry.entities, geometry.model_of)
    empty = empty_leaves(tree, brushes.pick(structure.opaque))
    is_open, leak = flood_entities(tree, empty, origins)

    # 6. Cut each face of the world, detail too, down to the part that borders open leaves. The
    # backs of walls and the faces buried in other brushes drop out, and will not be drawn.
    hulls = visible_hulls(tree.space, is_open, brushes.faces, brushes.plane)

    # 7. Build the tree again from the visible structural faces alone, which takes fewer leaves.
    # Without their hidden faces, brushes do not enclose the solid leaves, so a new leaf counts as
    # empty if it was open in the first tree. The second flood drops any that no entity reaches.
    # In a map that leaks, the backs of the walls are visible too, so it keeps its first tree.
    faces = visible_faces(structure, hulls)
    if leak is None and len(faces.plane):
        first_tree = tree
        tree = build_tree(planes, faces, structure.block_size, _SECOND_SLACK)
        empty = leaves_open_in(tree, first_tree, is_open)
        is_open, _ = flood_entities(tree, empty, origins)

    if not is_open.any():
        raise MapError(
            "no entity stands in open space. Put a player's start inside the map.", "no-open-space"
        )
    world = World(tree, is_open, hulls)

    # 8. Group the open leaves into areas, which areaportals part. The engine skips the area
    # behind a closed door.
    area = flood_areas(geometry, structure, world, warnings)

    # 9. Make each open leaf a cluster, and keep the portals between them, for visibility.
    clusters = number_clusters(structure, world)

    # A leak ends the compile here, unless it is allowed. The layout is enough to draw the map and
    # the leak's trail.
    message = None
    if leak:
        leaking_entity = int(entities[leak.origin])  # `leak.origin` is a row of `origins`
        message = describe_leak(geometry.entities, leaking_entity)
    layout = Layout(world, clusters, area, leak, message)
    if layout_only or (leak and not allow_leak and not ignores_leaks(geometry.entities)):
        return Compiled(layout, None, {}, game.stamps)

    # 10. Make what the engine draws: the triangles of the faces and the misc_models, gathered into
    # surfaces, and the patches. Decals are projected onto those, and the sky room's are copied.
    meshes = place_models(misc_models, geometry, warnings)
    surfaces = make_surfaces(geometry, world, meshes, decals, warnings)
    if flares:
        surfaces = with_flares(geometry, world, surfaces)

    # 11. Make what the engine collides with: every model's brushes, and thin ones behind the
    # misc_models that are solid. Each gets extra planes, the bevels, that keep a player's box from
    # catching on the air beside a sharp corner.
    geometry = add_clip_brushes(geometry, meshes, warnings)
    sides = add_bevels(planes, geometry.brushes)

    # 12. Pack it all into lumps. Here each leaf gets the list of its brushes, detail too, and of
    # its surfaces.
    bsp = make_lumps(geometry, world, clusters, area, surfaces, sides)
    warnings += start_faults(bsp)

    # 13. Work out which clusters may see which through the portals, so that the engine can skip
    # the rest. Without this lump it draws them all.
    if vis != "none":
        bsp = with_visibility(bsp, planes.planes, clusters, vis == "full", threads)

    # 14. Light it: lightmaps, the colours of vertices, and the grid that lights what moves.
    lighting = lighting_of(geometry, surfaces)
    if light:
        baked = light_map(
            bsp, lighting, materials, light, warnings, threads, geometry.entities, scales
        )
        bsp = baked.bsp

    # 15. Describe the portals (.prt) and the surfaces (.srf), for q3map2's -vis and -light.
    prt = write_prt(clusters.total, clusters.portals, clusters.hint, clusters.walls)
    srf = write_srf(lighting)
    return Compiled(layout, bsp, {".prt": prt, ".srf": srf}, game.stamps)
