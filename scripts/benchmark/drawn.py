"""What a Quake 3 map draws: its counts of surfaces, vertices and triangles, and its areas."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import runs
from nodeforge.quake3.formats.ibsp import Ibsp


class Drawn(NamedTuple):
    surfaces: int
    vertices: int
    triangles: int
    areas: dict[str, float]  # of each shader's triangles; a patch has none

    def figures(self) -> dict[str, int]:
        counts = {"surfaces": self.surfaces, "vertices": self.vertices, "triangles": self.triangles}
        return counts | {"area": round(sum(self.areas.values()))}


def measure_drawn(bsp: Ibsp) -> Drawn:
    first_vertex, vertex_counts = bsp.surfaces["vertices"].T
    first_index, index_counts = bsp.surfaces["indices"].T
    corners = bsp.indices[runs(first_index, index_counts)] + np.repeat(first_vertex, index_counts)

    first, second, third = bsp.vertices["point"][corners.reshape(-1, 3).T].astype(float)
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2

    # A file may list one name more than once.
    names, name_of = np.unique(np.char.lower(bsp.shaders["name"]), return_inverse=True)
    name = np.repeat(name_of[bsp.surfaces["shader"]], index_counts // 3)
    totals = np.bincount(name, areas, len(names))

    by_name = {names[row].decode("latin-1"): float(totals[row]) for row in np.flatnonzero(totals)}
    return Drawn(len(bsp.surfaces), int(vertex_counts.sum()), len(areas), by_name)


def areas_that_differ(ours: Drawn, theirs: Drawn, share: float) -> dict[str, tuple[float, float]]:
    """Return both areas of each shader for which ours is off by more than a share of theirs."""
    names = sorted(ours.areas.keys() | theirs.areas.keys())
    pairs = {name: (ours.areas.get(name, 0.0), theirs.areas.get(name, 0.0)) for name in names}
    return {name: (a, b) for name, (a, b) in pairs.items() if abs(a - b) > share * b}
