"""Portal flow: full visibility from one portal, the source.

Sight spreads from the source, portal by portal. The part of a portal that the source can see is
its view. The separating planes between the source and one view cut the next portals down to
theirs.

Following each chain of portals takes time that grows exponentially in an open map. Here all the
pieces of a portal that are seen, by whatever chain, are merged into one convex view before
sight goes on from it, so a portal is handled about once. Merging can only let more be seen.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.bits import has, include
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.model.polygons import clip_in_place, copy_points, grow_hull, span
from nodeforge.quake3.model.vectors import Planes, flipped, plane_at, point_at, put_point
from nodeforge.quake3.vis.graph import GRAZING, PortalGraph, exits
from nodeforge.quake3.vis.separators import add_separators

_MAX_CORNERS = 16
"""A view with more corners becomes the whole portal. More would be tighter, but slower."""

_MAX_SWEEPS = 8
"""After this many sweeps, a view that grows becomes the whole portal, so that the flow ends."""

# In place of a view's number of corners.
_UNSEEN = 0
_WHOLE = -1

_NOT_YET_FOUND = -1  # in place of a number of separators


class FlowTables(NamedTuple):
    """One thread's scratch tables."""

    # By portal.
    corners: Indices  # how many its view has, or _UNSEEN or _WHOLE
    views: Floats
    grown: Flags  # its view has grown since it was last passed on
    sorted_for: Indices  # the last source whose order it was put in

    # For putting the portals in order.
    order: Indices
    stack_portal: Indices
    stack_next_exit: Indices

    # For clipping.
    separators: Planes
    source: Floats
    piece: Floats
    hull: Floats


def empty_flow_tables(graph: PortalGraph) -> FlowTables:
    count = len(graph.into)

    # Each edge of the source and of a view may give a plane, and each plane may add a corner.
    most_corners = int(np.diff(graph.polygons.starts).max())
    most_planes = 2 * (most_corners + _MAX_CORNERS) + 2

    # `clip_in_place` and `grow_hull` work in the rows past a polygon's own.
    polygon_shape = (8 * most_planes, 3)

    return FlowTables(
        corners=np.full(count, _UNSEEN, np.int32),
        views=np.empty((count, _MAX_CORNERS, 3)),
        grown=np.zeros(count, np.bool_),
        sorted_for=np.full(count, NONE, np.int32),
        order=np.empty(count, np.int32),
        stack_portal=np.empty(count, np.int32),
        stack_next_exit=np.empty(count, np.int32),
        separators=Planes(np.empty((most_planes, 3)), np.empty(most_planes)),
        source=np.empty(polygon_shape),
        piece=np.empty(polygon_shape),
        hull=np.empty(polygon_shape),
    )


@step
def _sort_portals(graph: PortalGraph, might_see: Wide, source: int, tables: FlowTables) -> int:
    """List what the source might see, each portal before those it leads to, but for circles.

    A depth-first search fills `tables.order` from its end. Return where the list starts.
    """
    first = len(tables.order)
    top = 0
    tables.stack_portal[top] = source
    tables.stack_next_exit[top] = exits(graph, source).start

    while top >= 0:  # a portal is stacked once
        portal = wide(tables.stack_portal[top])
        onward = wide(tables.stack_next_exit[top])
        last = exits(graph, portal).stop

        # Find its next exit that is not listed yet, and that both it and the source might see.
        while onward < last:
            wanted = has(might_see, source, onward) & (tables.sorted_for[onward] != source)
            if wanted and has(might_see, portal, onward):
                break
            onward += 1

        if onward == last:
            first -= 1
            tables.order[first] = portal
            top -= 1
        else:
            tables.sorted_for[onward] = source
            tables.stack_next_exit[top] = onward + 1
            top += 1
            tables.stack_portal[top] = onward
            tables.stack_next_exit[top] = exits(graph, onward).start

    return first


@step
def _copy_portal(graph: PortalGraph, portal: int, out: Floats) -> int:
    """Copy a portal's corners, and return their count."""
    return copy_points(graph.polygons.points[span(graph.polygons, portal)], out)


@step
def _find_separators(graph: PortalGraph, source: int, portal: int, tables: FlowTables) -> int:
    """Find the planes round the sight through a portal. Return their count, or 0 for no sight."""
    source_plane = plane_at(graph.planes, graph.plane[source])
    portal_plane = plane_at(graph.planes, graph.plane[portal])

    # All that is seen is in front of the source.
    put_point(tables.separators.normal, 0, source_plane.normal)
    tables.separators.distance[0] = source_plane.distance
    count = 1
    if portal == source:
        return count

    # Only the part of the source that is behind the portal can look through it.
    corners = _copy_portal(graph, source, tables.source)
    corners = clip_in_place(tables.source, corners, flipped(portal_plane), 0.0)
    behind = tables.source[:corners]

    if tables.corners[portal] == _WHOLE:
        corners = _copy_portal(graph, portal, tables.hull)
        corners = clip_in_place(tables.hull, corners, source_plane, 0.0)
        view = tables.hull[:corners]
    else:
        view = tables.views[portal, : tables.corners[portal]]

    if not len(behind) or not len(view):
        return 0

    count = add_separators(view, portal_plane.normal, behind, -1.0, tables.separators, count)
    return add_separators(behind, source_plane.normal, view, 1.0, tables.separators, count)


@step
def _clip_portal(graph: PortalGraph, portal: int, separators: int, tables: FlowTables) -> int:
    """Put the part of a portal within the separators in `tables.piece`. Count its corners."""
    corners = _copy_portal(graph, portal, tables.piece)
    for row in range(separators):
        corners = clip_in_place(tables.piece, corners, plane_at(tables.separators, row), GRAZING)
        if not corners:
            break
    return corners


@step
def _is_uncut(graph: PortalGraph, portal: int, piece: Floats) -> bool:
    """Tell whether a piece of a portal is all of it."""
    polygon = graph.polygons.points[span(graph.polygons, portal)]
    if len(piece) != len(polygon):
        return False

    same = 0
    while same < len(piece) and point_at(piece, same) == point_at(polygon, same):
        same += 1
    return same == len(piece)


@step
def _widen_view(graph: PortalGraph, portal: int, piece: Floats, tables: FlowTables) -> bool:
    """Stretch a portal's view to hold a piece, and tell whether that made it larger."""
    known = wide(tables.corners[portal])

    if known == _UNSEEN:
        count = copy_points(piece, tables.hull)
        grown = True
    else:
        count = copy_points(tables.views[portal, :known], tables.hull)
        grown = False
        normal = point_at(graph.planes.normal, graph.plane[portal])
        for row in range(len(piece)):
            new_count = grow_hull(tables.hull, count, normal, point_at(piece, row), GRAZING)
            if new_count:
                count = new_count
                grown = True

    if count > _MAX_CORNERS:
        tables.corners[portal] = _WHOLE
    elif grown:
        tables.corners[portal] = copy_points(tables.hull[:count], tables.views[portal])
    return grown


@step
def _pass_on(
    graph: PortalGraph, might_see: Wide, source: int, portal: int, exact: bool, tables: FlowTables
) -> int:
    """Carry sight from a portal's view to the exits beyond it. Count the exits that were clipped.

    Unless `exact`, an exit that gains anything counts as wholly seen.
    """
    # Many portals have no exit left to try, and then need no separators.
    separators = _NOT_YET_FOUND
    clips = 0

    for onward in exits(graph, portal):
        is_possible = has(might_see, source, onward) and has(might_see, portal, onward)
        if not is_possible or tables.corners[onward] == _WHOLE:
            continue

        if separators == _NOT_YET_FOUND:
            separators = _find_separators(graph, source, portal, tables)
        if not separators:
            break

        clips += 1
        corners = _clip_portal(graph, onward, separators, tables)
        if not corners:
            continue

        # Nothing can add to a whole view, so the other ways to it need not be tried.
        piece = tables.piece[:corners]
        is_whole = _is_uncut(graph, onward, piece)
        if is_whole or _widen_view(graph, onward, piece, tables):
            tables.grown[onward] = True
            if is_whole or not exact:
                tables.corners[onward] = _WHOLE

    return clips


@kernel
def portal_flow(
    graph: PortalGraph, might_see: Wide, sources: Indices, tables: FlowTables, seen: Wide
) -> tuple[int, int]:
    """Fill a row of `seen` with the portals that each source sees, out of those that it might.

    Return how many portals were put in order, and how many were clipped.
    """
    listed = 0
    clips = 0
    for row in range(len(sources)):
        source = wide(sources[row])
        first = _sort_portals(graph, might_see, source, tables)
        order = tables.order[first:]
        listed += len(order)
        tables.grown[source] = True

        # One sweep would do, but for circles: they can widen a view that was already passed on.
        sweeps = 0
        busy = True
        while busy:  # after _MAX_SWEEPS a view that grows is whole, and can grow no more
            sweeps += 1
            exact = sweeps <= _MAX_SWEEPS
            busy = False
            for portal in order:
                if tables.grown[portal]:
                    tables.grown[portal] = False
                    busy = True
                    clips += _pass_on(graph, might_see, source, wide(portal), exact, tables)

        # Read off the result, and clear the views for the next source.
        for portal in order:
            if tables.corners[portal] != _UNSEEN:
                include(seen, row, wide(portal))
            tables.corners[portal] = _UNSEEN

    return listed, clips
