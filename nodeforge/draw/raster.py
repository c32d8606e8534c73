"""Triangles as pixels, seen from above.

`nodeforge setup` imports every kernel, so this one is kept apart from the optional matplotlib.
"""

from nodeforge.core.arrays import Floats, Indices
from nodeforge.core.jit import kernel

_LEAST_AREA = 1e-6  # twice a triangle's, in pixels


@kernel
def rasterise(corners: Floats, heights: Floats, seen: Indices, weights: Floats) -> None:
    """Find, for each pixel, the highest triangle that faces up, and its corners' weights."""
    rows, columns = seen.shape
    for triangle in range(len(corners)):
        ax, ay = corners[triangle, 0, 0], corners[triangle, 0, 1]
        bx, by = corners[triangle, 1, 0], corners[triangle, 1, 1]
        cx, cy = corners[triangle, 2, 0], corners[triangle, 2, 1]

        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)  # negative if it is clockwise
        if area > -_LEAST_AREA:
            continue

        left = int(min(max(min(ax, bx, cx), 0.0), columns))
        right = int(min(max(ax, bx, cx, 0.0) + 1, columns))
        bottom = int(min(max(min(ay, by, cy), 0.0), rows))
        top = int(min(max(ay, by, cy, 0.0) + 1, rows))

        for y in range(bottom, top):
            for x in range(left, right):
                of_b = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                of_c = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                of_a = 1 - of_b - of_c

                z = of_a * corners[triangle, 0, 2]
                z += of_b * corners[triangle, 1, 2] + of_c * corners[triangle, 2, 2]
                if min(of_a, of_b, of_c) > -_LEAST_AREA and z > heights[y, x]:
                    heights[y, x] = z
                    seen[y, x] = triangle
                    weights[y, x, 0] = of_a
                    weights[y, x, 1] = of_b
                    weights[y, x, 2] = of_c
