"""The triangles of a .bsp's finished surfaces, patches too."""

import numpy as np

from nodeforge.core.arrays import Flags, Floats, concatenate, runs
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Lump
from nodeforge.quake3.model.meshes import Vertices
from nodeforge.quake3.surfaces.tessellation import Grids, Tessellation, tessellate


def triangles_of(
    records: Lump, vertices: Lump, indices: Lump, wanted: Flags, texture: Floats | None = None
) -> Tessellation:
    """Return the triangles of the wanted surfaces, patches too, with the surface of each.

    `texture` is by vertex, and takes the place of the stored texture coordinates.
    """
    stored = Vertices(
        point=vertices["point"].astype(np.float64),
        normal=vertices["normal"].astype(np.float64),
        texture=vertices["texture"].astype(np.float64) if texture is None else texture,
        colour=vertices["colour"],
    )
    first_vertex, _ = records["vertices"].T
    is_patch = records["type"] == ibsp.PATCH

    # Planar surfaces and soups have their triangles in the lump of indices.
    indexed = np.flatnonzero(wanted & ~is_patch).astype(np.int32)
    first_index, index_counts = records["indices"][indexed].T
    surface = np.repeat(indexed, index_counts // 3)
    corners = indices[runs(first_index, index_counts)].reshape(-1, 3) + first_vertex[surface, None]

    patches = np.flatnonzero(wanted & is_patch).astype(np.int32)
    curved = tessellate(Grids(first_vertex[patches], *records["grid"][patches].T), stored)

    return Tessellation(
        vertices=concatenate([stored, curved.vertices]),
        corners=np.concatenate([corners, curved.corners + len(vertices)]),
        source=np.append(surface, patches[curved.source]),
    )
