"""The world's leaves: which are open, and their clusters, areas and portals."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, owners_of
from nodeforge.errors import LimitError, MapError
from nodeforge.quake3.bsp.areas import find_areas, leaves_inside, portals_on
from nodeforge.quake3.bsp.portals import pick_portals, walls_of
from nodeforge.quake3.bsp.solids import Solids
from nodeforge.quake3.bsp.world import World, build_world
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.source import value_of
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.pipeline.scene import Scene, about_brushes
from nodeforge.quake3.pipeline.structure import flood_origins, structure_of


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
    structure, marks = structure_of(scene, warnings)
    solids, (seeds, origins) = structure.solids, flood_origins(scene)
    world = build_world(scene.planes, structure, origins)
    if not world.open.any():
        raise MapError("no entity stands in open space. Put a player's start inside the map.")
    cells, portals = world.cells, world.cells.portals
    cluster = np.where(world.open, np.cumsum(world.open) - 1, NONE).astype(np.int32)
    ways, hint = world.open[portals.front] & world.open[portals.back], np.zeros_like(cells.passable)
    area = _areas(scene, world, solids, marks & flags.AREAPORTAL != 0, warnings)
    ways[portals_on(cells, solids, marks & flags.ANTIPORTAL != 0).portal] = False
    hint[portals_on(cells, solids, marks & flags.HINT != 0).portal] = True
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
    ways = cells.passable & world.open[front] & world.open[back]
    doors, gates = (
        portals_on(cells, solids, shutters),
        np.unique(owners_of(solids.starts)[shutters]),
    )
    groups = find_areas(cells, ways, doors.portal, leaves_inside(cells, solids.pick(gates)))
    parting = doors.brush[(ways & (groups[front] != groups[back]))[doors.portal]]
    idle = np.zeros(len(scene.source.brushes.entity), np.bool_)
    idle[scene.brush[np.setdiff1d(gates, parting)]] = True
    warnings += about_brushes(scene.source.brushes, idle, "this areaportal parts no two areas.")
    return _numbered(groups, world.open)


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
