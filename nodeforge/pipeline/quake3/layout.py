"""The world's leaves: which are open, and their clusters, areas and portals."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.brushes.areas import find_areas, leaves_inside, portals_on
from nodeforge.brushes.portals import pick_portals, walls_of
from nodeforge.brushes.solids import Solids
from nodeforge.brushes.tree import MAX_BLOCKS, block_lines
from nodeforge.brushes.world import Structure, World, bounds_of, build_world
from nodeforge.errors import LimitError, MapError
from nodeforge.model.arrays import NONE, Flags, Floats, Indices, Wide, owners_of
from nodeforge.model.quake3 import flags
from nodeforge.model.quake3.source import Entity, value_of
from nodeforge.model.quake3.space import Portals
from nodeforge.pipeline.quake3.scene import Scene, about_brushes

_BLOCK_SIZE, _PRIORITY = 1024, 1000


class Layout(NamedTuple):
    world: World
    leak: str  # the message, if it leaks
    cluster: Indices  # by leaf, and NONE unless it is open
    area: Indices
    portals: Portals  # between clusters
    hint: Flags  # by portal
    walls: Portals  # with a cluster in front, and nothing to be seen behind

    @property
    def cluster_count(self) -> int:
        return int(self.cluster.max()) + 1


def lay_out(scene: Scene, warnings: list[str]) -> Layout:
    count = int((scene.solid_models == 0).sum())
    solids, traits = scene.solids.pick(np.arange(count)), scene.traits[:count]
    own = scene.shaders.traits[scene.face_shaders[: len(solids.side)]]
    own *= _is_structural(traits)[owners_of(solids.starts)]  # a detail face marks nothing
    structure = _structure(solids, traits, own, _block_size(scene.entities[0], solids, warnings))
    seeds, origins = _origins(scene)
    world = build_world(scene.planes, structure, origins)
    if not world.open.any():
        raise MapError("no entity stands in open space. Put a player's start inside the map.")
    cells, portals = world.cells, world.cells.portals
    cluster = np.where(world.open, np.cumsum(world.open) - 1, NONE).astype(np.int32)
    ways, hint = world.open[portals.front] & world.open[portals.back], np.zeros_like(cells.passable)
    area = _areas(scene, world, solids, own & flags.AREAPORTAL != 0, warnings)
    ways[portals_on(cells, solids, own & flags.ANTIPORTAL != 0).leaf] = False
    hint[portals_on(cells, solids, own & flags.HINT != 0).leaf] = True
    between, walls = (
        each._replace(front=cluster[each.front], back=cluster[each.back])
        for each in (pick_portals(portals, ways), walls_of(cells, world.open))
    )
    leak = _leak_message(scene, int(seeds[world.leak.origin])) if world.leak else ""
    return Layout(world, leak, cluster[:-1], area[:-1], between, hint[ways], walls)


def _areas(
    scene: Scene, world: World, solids: Solids, shutters: Flags, warnings: list[str]
) -> Indices:
    """`shutters` are the faces of areaportals."""
    cells, front, back = world.cells, world.cells.portals.front, world.cells.portals.back
    ways, doors = (
        cells.passable & world.open[front] & world.open[back],
        portals_on(cells, solids, shutters),
    )
    gates = np.unique(owners_of(solids.starts)[shutters])
    area = _numbered(
        find_areas(cells, ways, doors.leaf, leaves_inside(cells, solids.pick(gates))), world.open
    )
    parting = doors.item[(ways & (area[front] != area[back]))[doors.leaf]]
    idle = np.isin(
        np.arange(len(scene.source.brushes.entity)), scene.brush[np.setdiff1d(gates, parting)]
    )
    warnings += about_brushes(scene.source.brushes, idle, "this areaportal parts no two areas.")
    return area


def _is_structural(traits: Wide) -> Flags:
    structural: Flags = (traits & flags.STRUCTURAL != 0) | (
        traits & (flags.DETAIL | flags.TRANSLUCENT) == 0
    )
    return structural


def _structure(solids: Solids, traits: Wide, own: Wide, block_size: Floats) -> Structure:
    """`traits` are by brush, and `own` by face. Every face of a brush that seals must split."""
    structural, brush = _is_structural(traits), owners_of(solids.starts)
    opaque = structural & (traits & flags.TRANSLUCENT == 0)
    if not opaque.any():
        raise MapError("it has no structural brushes. Enclose it in some that are not detail.")
    splits = opaque[brush] | structural[brush] & (own & flags.SKIP == 0)
    early, late = own & flags.HINT != 0, own & (flags.AREAPORTAL | flags.ANTIPORTAL) != 0
    priority = _PRIORITY * (early.astype(np.int32) - late)
    return Structure(solids, opaque, splits, priority, block_size)


def numbers_in(entity: Entity, key: str) -> list[float]:
    """Return none unless they are all numbers."""
    try:
        numbers = [float(word) for word in value_of(entity, key).split()]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _block_size(world: Entity, solids: Solids, warnings: list[str]) -> Floats:
    key = next((k for k in ("_blocksize", "blocksize", "chopsize") if value_of(world, k)), "")
    numbers = numbers_in(world, key) if key else [_BLOCK_SIZE]
    if not numbers:
        raise MapError(f"worldspawn's {key} is not a number. Give it one, or three, or 0 for none.")
    asked: Floats = np.floor(np.array(numbers[:3] if len(numbers) >= 3 else numbers[:1] * 3, float))
    sizes, box = asked, bounds_of(solids.faces.points) if len(solids.side) else np.zeros((2, 3))
    while (block_lines(box, sizes)[1] + 1).prod() > MAX_BLOCKS:  # the world is finite
        sizes = sizes * 2
    if (sizes != asked).any():
        warnings.append(
            f"the block size is raised to {sizes.max():.0f}, to make at most {MAX_BLOCKS:,} blocks."
        )
    return sizes


def _origins(scene: Scene) -> tuple[Indices, Floats]:
    """Only point entities flood: one with brushes may be parked outside the map."""
    found = {
        index: numbers
        for index in np.flatnonzero(scene.model_of == NONE).tolist()
        if len(numbers := numbers_in(scene.entities[index], "origin")) == 3
    }
    far = 2 * flags.MAX_COORDINATE
    return np.array(list(found), np.int32), np.array(list(found.values())).reshape(-1, 3).clip(
        -far, far
    )


def _leak_message(scene: Scene, index: int) -> str:
    entity = scene.entities[index]
    name, origin = value_of(entity, "classname") or "no classname", value_of(entity, "origin")
    return f"it leaks: entity {index} ({name} at {origin}) can reach the outside"


def _numbered(groups: Indices, is_open: Flags) -> Indices:
    area = np.full(len(groups), NONE, np.int32)
    names, area[is_open] = np.unique(groups[is_open], return_inverse=True)
    if len(names) > flags.MAX_AREAS:
        raise LimitError(
            f"it has {len(names)} areas, and the engine allows {flags.MAX_AREAS}. "
            "Remove some areaportals or sealed rooms."
        )
    return area
