"""The text files beside a .bsp: portals (.prt), surfaces (.srf) and a leak's trail (.lin)."""

import numpy as np

from nodeforge.core.arrays import Buffer, Flags, Floats, Indices, following, owners_of
from nodeforge.core.text_rows import Texts, decimals, joined, rows
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.formats.tokens import NUMBER, tokenize
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import lengths

_PLACES = 4
_AXES = np.array([b"0 0 0", b"0 0 1", b"1 0 0", b"0 1 0", b"0 -1 0", b"-1 0 0", b"0 0 -1"])


def _texts(values: Floats) -> Texts:
    """Maps repeat their coordinates, so each distinct one is written once."""
    distinct, which = np.unique(np.rint(values.ravel() * 10**_PLACES), return_inverse=True)
    texts: Texts = decimals(distinct.astype(np.int64), _PLACES)[which].reshape(values.shape)
    return texts


def _broad_corner_first(polygons: Polygons) -> Polygons:
    """Readers take a polygon's plane from its first three corners, so those must be well apart."""
    points, starts = polygons
    owner = owners_of(polygons.starts)
    after = following(polygons.starts)
    edges = points.take(after, axis=0) - points
    best = np.lexsort((-lengths(np.cross(edges, edges.take(after, axis=0))), owner))[starts[:-1]]
    first = starts[owner]
    rows = first + (np.arange(len(owner)) + best[owner] - 2 * first) % np.diff(starts)[owner]
    return Polygons(points.take(rows, axis=0), starts)


def _lines(heads: Texts, polygons: Polygons) -> bytes:
    """Write a line for each polygon: its head, then its corners."""
    points, starts = _broad_corner_first(polygons)
    before, after = np.zeros(starts[-1], heads.dtype), np.zeros(starts[-1], "S1")
    before[starts[:-1]], after[starts[1:] - 1] = heads, b"\n"
    return joined(rows("%(% % % ) %", before, *_texts(points).T, after))


def write_prt(clusters: int, portals: Portals, hint: Flags, walls: Portals) -> list[Buffer]:
    """`walls` are the faces of the clusters that lead nowhere."""
    corners = np.diff(portals.polygons.starts)
    heads = rows("% % % % ", corners, portals.front, portals.back, hint.astype(np.int64))
    return [
        f"PRT1\n{clusters}\n{len(portals.plane)}\n{len(walls.plane)}\n".encode(),
        _lines(heads, portals.polygons),
        _lines(rows("% % ", np.diff(walls.polygons.starts), walls.front), walls.polygons),
    ]


def write_srf(bsp: Ibsp, entities: Indices, curves: Floats) -> list[Buffer]:
    """`entities` are by model; `curves` are by surface, the length of a patch's longest."""
    normals = bsp.surfaces["normal"][:, [2, 0, 1]]
    nearest = np.abs(normals).argmax(axis=1)
    sign = np.sign(normals[np.arange(len(normals)), nearest]).astype(np.int64)
    model = owners_of(np.append(0, np.cumsum(bsp.models["surfaces"][:, 1])))
    blocks = rows(
        "%\n{\nshader %\nentity %\nlongestCurve %\nlightmapAxis ( % )\n}\n",
        np.arange(len(normals)),
        bsp.shaders["name"][bsp.surfaces["shader"]],
        entities[model],
        np.ceil(curves).astype(np.int64),
        _AXES[sign * (nearest + 1)],
    )
    return [b"default\n{\ncastShadows 1\nreceiveShadows 1\nsampleSize 16\n}\n", joined(blocks)]


def write_lin(trail: Floats) -> list[Buffer]:
    return [joined(rows("% % %\n", *_texts(trail).T))]


def read_lin(data: Buffer) -> Floats:
    tokens = tokenize(data)
    numbers: Floats = tokens.value[tokens.kind == NUMBER]
    return numbers[: len(numbers) // 3 * 3].reshape(-1, 3)
