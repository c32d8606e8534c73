"""Numbering the world's open leaves: as clusters for visibility, and into areas for doors."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, owners_of
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.areas import group_leaves, portals_on
from nodeforge.quake3.bsp.boxes import LOW
from nodeforge.quake3.bsp.outside import leaves_inside
from nodeforge.quake3.bsp.portals import pick_portals, unbounded_boxes, walls_of
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.pipeline.geometry import Geometry, about_brushes
from nodeforge.quake3.pipeline.structure import Structure, World, has_trait
from nodeforge.reports import Message


class Clusters(NamedTuple):
    of_leaf: Indices  # NONE unless the leaf is open
    portals: Portals  # between clusters
    hint: Flags  # by portal: it lies on a hint face
    walls: Portals  # with a cluster in front, and nothing to be seen behind
    unbounded: Flags  # by cluster: it goes on beyond its portals, as only in a map that leaks

    @property
    def total(self) -> int:
        return int(self.of_leaf.max()) + 1


def number_clusters(structure: Structure, world: World) -> Clusters:
    """Make each open leaf a cluster, and list the portals that sight can pass between them."""
    tree = world.tree
    cluster = np.where(world.open, np.cumsum(world.open) - 1, NONE).astype(np.int32)

    # An antiportal blocks sight, though both its sides are open.
    see_through = _between_open_leaves(world)
    antiportals = has_trait(structure.traits, flags.ANTIPORTAL)
    see_through[portals_on(tree, structure.brushes, antiportals).portal] = False

    on_hint = np.zeros_like(see_through)
    hints = has_trait(structure.traits, flags.HINT)
    on_hint[portals_on(tree, structure.brushes, hints).portal] = True

    return Clusters(
        of_leaf=cluster[: tree.outside],
        portals=_by_cluster(pick_portals(tree.portals, see_through), cluster),
        hint=on_hint[see_through],
        walls=_by_cluster(walls_of(tree, world.open), cluster),
        unbounded=np.isinf(unbounded_boxes(tree)[world.open, LOW, 0]),
    )


def flood_areas(
    geometry: Geometry, structure: Structure, world: World, warnings: list[Message]
) -> Indices:
    """Return each leaf's area, or NONE unless it is open. Warn of areaportals that do nothing."""
    tree = world.tree
    brushes = structure.brushes
    faces = has_trait(structure.traits, flags.AREAPORTAL)
    areaportals = np.unique(owners_of(brushes.starts)[faces])

    passages = tree.passable & _between_open_leaves(world)
    shut = portals_on(tree, brushes, faces)
    in_doorway = leaves_inside(tree, brushes.pick(areaportals))
    groups = group_leaves(tree, passages, shut.portal, in_doorway)

    # An areaportal that can be walked round has the same area on both sides.
    parts_areas = passages & (groups[tree.portals.front] != groups[tree.portals.back])
    working = shut.brush[parts_areas[shut.portal]]
    idle = np.zeros(len(geometry.source.brushes.entity), np.bool_)
    idle[geometry.source_brush[np.setdiff1d(areaportals, working)]] = True
    warnings += about_brushes(geometry.source.brushes, idle, "areaportal-idle")

    return _number_areas(groups, world.open)[: tree.outside]


def _between_open_leaves(world: World) -> Flags:
    portals = world.tree.portals
    return world.open[portals.front] & world.open[portals.back]


def _by_cluster(portals: Portals, cluster: Indices) -> Portals:
    """Name the two sides of each portal by cluster instead of by leaf."""
    return portals._replace(front=cluster[portals.front], back=cluster[portals.back])


def _number_areas(groups: Indices, is_open: Flags) -> Indices:
    """Number the groups of open leaves from 0."""
    distinct, numbers = np.unique(groups[is_open], return_inverse=True)
    if len(distinct) > flags.MAX_AREAS:
        raise LimitError(
            f"it has {len(distinct)} areas, and the engine allows {flags.MAX_AREAS}. "
            "Remove some areaportals or sealed rooms.",
            "too-many-areas",
            count=len(distinct),
            most=flags.MAX_AREAS,
        )

    area = np.full(len(groups), NONE, np.int32)
    area[is_open] = numbers
    return area
