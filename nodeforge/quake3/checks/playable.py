"""What the engine needs of a .bsp, beyond indices that are safe to follow."""

from collections.abc import Iterator

import numpy as np

from nodeforge.core.arrays import Flags, Indices, runs
from nodeforge.core.findings import finding
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.checks.entities import check_entities
from nodeforge.quake3.checks.structure import report
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Ibsp, read_visibility
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.games import QUAKE_3, GameFormat
from nodeforge.reports import Finding

# A brush's first six sides are its box. They face -x, +x, -y, +y, -z and +z.
_BOX_SIDES = np.arange(6)
_BOX_AXES = np.array([0, 0, 1, 1, 2, 2])
_BOX_SIGNS = np.array([-1, 1, -1, 1, -1, 1])
_AXIAL = 0.999  # a normal with this much along an axis counts as that axis

_NO_FOG = -1


def unplayable(bsp: Ibsp, game: GameFormat = QUAKE_3) -> list[Finding]:
    """Return what keeps the engine from playing a .bsp. Its indices must be safe."""
    return [
        *check_entities(bsp),
        *_check_limits(bsp),
        *_check_brushes(bsp),
        *check_surfaces(bsp, game),
        *_check_visibility_rows(bsp),
    ]


def box_planes(bsp: Ibsp, first_sides: Indices) -> Indices:
    """Return the planes of six sides from each of these on: a row for each brush's box."""
    planes: Indices = bsp.sides["plane"][first_sides[:, None] + _BOX_SIDES]
    return planes


def _check_limits(bsp: Ibsp) -> Iterator[Finding]:
    """Check the numbers of models, areas and clusters."""
    area_count = int(bsp.leaves["area"].max()) + 1
    for name, count, most in (
        ("models", len(bsp.models), flags.MAX_MODELS),
        ("areas", area_count, flags.MAX_AREAS),
    ):
        if count > most:
            yield finding(kinds.LIMIT, f"it has {count:,} {name}, and the engine allows {most}")

    if bsp.leaves["cluster"].max() < 0:
        yield finding(kinds.NO_CLUSTERS, "every leaf is solid")


def _check_brushes(bsp: Ibsp) -> list[Finding]:
    """Find the brushes that do not start with the six sides of their box."""
    first_side, side_count = bsp.brushes["sides"].T
    has_six = side_count >= len(_BOX_SIDES)

    normals = bsp.planes["normal"][box_planes(bsp, first_side[has_six])]
    outward = normals[:, _BOX_SIDES, _BOX_AXES] * _BOX_SIGNS

    boxed = np.zeros(len(bsp.brushes), np.bool_)
    boxed[has_six] = (outward > _AXIAL).all(axis=1)
    return report(kinds.BRUSH_BOX, "brush record", ~boxed, "the first six sides are not its box")


def check_surfaces(bsp: Ibsp, game: GameFormat = QUAKE_3) -> Iterator[Finding]:
    """Find the surfaces and vertices that the renderer cannot draw."""
    surface_type = bsp.surfaces["type"]
    last_type = ibsp.FOLIAGE if game.has_foliage else ibsp.FLARE
    unknown = (surface_type < ibsp.PLANAR) | (surface_type > last_type)
    has_triangles = (surface_type == ibsp.PLANAR) | (surface_type == ibsp.SOUP)
    is_patch = surface_type == ibsp.PATCH

    _, vertex_count = bsp.surfaces["vertices"].T
    _, index_count = bsp.surfaces["indices"].T
    large = (vertex_count > game.surface_vertices) | (index_count > game.surface_indices)
    bad_triangles = _bad_triangles(bsp, has_triangles & ~large)

    # Fog 0 passes even in a map without fogs.
    fog = bsp.surfaces["fog"]
    bad_fog = (fog < _NO_FOG) | (fog >= max(len(bsp.fogs), 1))

    for which, complaint in (
        (unknown, "of no known type"),
        (has_triangles & large, "more vertices or indices than the engine draws at once"),
        (bad_triangles, "the indices do not make triangles of its vertices"),
        (is_patch & ~_good_grids(bsp), "a grid of the wrong size"),
        (bad_fog, "in a fog that does not exist"),
    ):
        yield from report(kinds.BAD_SURFACE, "surface", which, complaint)

    finite = np.isfinite(bsp.vertices["point"]).all(axis=1)
    yield from report(kinds.BAD_SURFACE, "vertex record", ~finite, "not a point")


def _bad_triangles(bsp: Ibsp, tested: Flags) -> Flags:
    """Flag the tested surfaces whose indices are not whole triangles of their own vertices."""
    _, vertex_count = bsp.surfaces["vertices"].T
    first_index, index_count = bsp.surfaces["indices"].T
    index_count = np.where(tested, index_count, 0)

    # One row for each index. It counts from its surface's first vertex.
    surface = np.repeat(np.arange(len(tested)), index_count)
    index = bsp.indices[runs(first_index, index_count)]
    outside = (index < 0) | (index >= vertex_count[surface])

    any_outside = np.bincount(surface, outside, len(tested)) > 0
    bad: Flags = any_outside | (index_count % 3 != 0)
    return bad


def _good_grids(bsp: Ibsp) -> Flags:
    """Flag the surfaces whose grid would suit a patch: odd on both sides, and full of vertices."""
    grid = bsp.surfaces["grid"]
    _, vertex_count = bsp.surfaces["vertices"].T

    good_side = (grid % 2 == 1) & (grid >= 3) & (grid <= flags.MAX_PATCH_SIDE)
    good: Flags = good_side.all(axis=1) & (grid.prod(axis=1) == vertex_count)
    return good


def _check_visibility_rows(bsp: Ibsp) -> list[Finding]:
    """Check that every cluster has a row of visibility, and sees itself."""
    if not len(bsp.visibility):
        return [finding(kinds.NO_VISIBILITY, "it has no visibility, so all of it is always drawn")]

    rows = read_visibility(bsp)
    if rows is None or bsp.leaves["cluster"].max() >= len(rows):
        return [finding(kinds.VISIBILITY_SIZE, "the visibility lacks a row for some clusters")]

    cluster = np.arange(len(rows))
    byte, bit = np.divmod(cluster, 8)
    sees_itself = ((rows[cluster, byte] >> bit) & 1) == 1
    return report(kinds.VISIBILITY_HIDES, "cluster", ~sees_itself, "hidden from itself")
