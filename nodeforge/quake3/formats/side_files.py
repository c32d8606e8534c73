"""The text files beside a .bsp: portals (.prt), surfaces (.srf) and a leak's trail (.lin)."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Buffer,
    Flags,
    Floats,
    Indices,
    Wide,
    following,
    owners_of,
    runs,
    starts_of,
)
from nodeforge.core.text_rows import Texts, decimals, joined, rows
from nodeforge.errors import FileError
from nodeforge.quake3.formats.tokens import NUMBER, tokenize
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import lengths

_PLACES = 4  # decimals in a coordinate

_PRT_HEADER = 4  # lines: PRT1, and the numbers of clusters, portals and walls
_PORTAL_HEAD = 4  # numbers before a portal's corners: their count, its two clusters, and flags

_SRF_DEFAULTS = b"default\n{\ncastShadows 1\nreceiveShadows 1\nsampleSize 16\n}\n"
_SRF_SURFACE = (
    "%\n{\nshader %\nparent %\nentity %\ncastShadows %\nreceiveShadows %\nsampleSize %\n"
    "ambientColor ( % % % )\nlongestCurve %\nlightmapAxis ( % )\n}\n"
)

_SRF_BLOCK = re.compile(rb"^(default|\d+)\b[^\n{]*\s*\{(.*?)^\}", re.M | re.S)
_SRF_SETTING = re.compile(rb"(\w+)[ \t]+([^\r\n]*)")
_LARGEST_SETTING = 1e12

_Z_X_Y = [2, 0, 1]  # the order in which axes win a tie
# Rows 1, 2 and 3 are z, x and y. Rows -1, -2 and -3 are their opposites. Row 0 is for no normal.
_AXES = np.array([b"0 0 0", b"0 0 1", b"1 0 0", b"0 1 0", b"0 -1 0", b"-1 0 0", b"0 0 -1"])


class Lighting(NamedTuple):
    """By surface: what a light compiler needs to know that the .bsp does not say."""

    shader: Texts  # its name before any q3map_remapShader
    entity: Indices  # of the .map
    parent: Indices  # the surface whose light it shares, or NONE
    casts: Wide  # the group that it casts shadows on: 0 for none, and 1 for the world's
    receives: Wide
    sample_size: Wide  # map units to a lightmap's pixel
    ambient: Floats  # red, green and blue
    curve: Floats  # the length of a patch's longest
    facing: Floats  # its lightmap lies across the axis that is nearest this


class PortalFile(NamedTuple):
    """What a .prt says: a polygon for each portal, and the two clusters that it joins."""

    clusters: int
    polygons: Polygons
    first: Indices
    second: Indices


def read_prt(data: Buffer) -> PortalFile:
    """Read the portals of a .prt, ours or q3map2's."""
    damaged = FileError("it is not a whole portal file. Run -bsp again.", "prt-damaged")
    lines = bytes(data).translate(bytes.maketrans(b"()", b"  ")).splitlines()
    try:
        clusters, count, _ = map(int, lines[1:_PRT_HEADER])
        words = list(map(bytes.split, lines[_PRT_HEADER : _PRT_HEADER + count]))
        numbers = np.array(list(itertools.chain.from_iterable(words)), float)
    except ValueError:
        raise damaged from None

    sizes = np.array(list(map(len, words)), np.int32)
    corners, left_over = np.divmod(sizes - _PORTAL_HEAD, 3)
    is_whole = lines[0].strip() == b"PRT1" and len(words) == count and not left_over.any()
    if not is_whole or (corners < 3).any() or not (np.abs(numbers) < 2 * MAX_COORDINATE).all():
        raise damaged

    heads = starts_of(sizes)[:-1]
    stated, first, second = (numbers[heads + column].astype(np.int32) for column in range(3))
    exists = (np.minimum(first, second) >= 0) & (np.maximum(first, second) < clusters)
    if not (exists & (first != second) & (stated == corners)).all():
        raise damaged

    points = numbers[runs(heads + _PORTAL_HEAD, 3 * corners)].reshape(-1, 3)
    return PortalFile(clusters, Polygons(points, starts_of(corners)), first, second)


def write_prt(clusters: int, portals: Portals, hint: Flags, walls: Portals) -> list[Buffer]:
    """Write the portal file. `walls` are the faces of the clusters that lead nowhere."""
    header = f"PRT1\n{clusters}\n{len(portals.plane)}\n{len(walls.plane)}\n"

    corner_counts = np.diff(portals.polygons.starts)
    heads = rows("% % % % ", corner_counts, portals.front, portals.back, hint.astype(np.int64))
    portal_lines = _polygon_lines(heads, portals.polygons)

    corner_counts = np.diff(walls.polygons.starts)
    heads = rows("% % ", corner_counts, walls.front)
    wall_lines = _polygon_lines(heads, walls.polygons)

    return [header.encode(), portal_lines, wall_lines]


def write_srf(lighting: Lighting) -> list[Buffer]:
    """Write the surface file, which a light compiler reads."""
    blocks = rows(
        _SRF_SURFACE,
        np.arange(len(lighting.shader)),
        lighting.shader,
        lighting.parent,
        lighting.entity,
        lighting.casts,
        lighting.receives,
        lighting.sample_size,
        *_as_texts(lighting.ambient).T,
        np.ceil(lighting.curve).astype(np.int64),
        _nearest_axes(lighting.facing),
    )
    return [_SRF_DEFAULTS, joined(blocks)]


def read_srf(data: Buffer) -> Lighting:
    """Read a surface file, ours or q3map2's. Curves and axes, which we do not use, are zero."""
    damaged = FileError("it is not a whole surface file. Run -bsp again.", "srf-damaged")
    blocks = {name: dict(_SRF_SETTING.findall(body)) for name, body in _SRF_BLOCK.findall(data)}
    defaults = blocks.pop(b"default", {})
    count = len(blocks)

    def column(key: bytes, *default: float) -> Floats:
        """Return a setting's numbers, in a row for each surface."""
        fallback = defaults.get(key, " ".join(map(str, default)).encode())
        texts = [block.get(key, fallback).strip(b"() \t").split() for block in blocks.values()]
        try:
            numbers = np.array(texts, float).reshape(count, len(default))
        except ValueError:
            raise damaged from None
        if not (np.abs(numbers) < _LARGEST_SETTING).all():
            raise damaged
        return numbers

    def whole_numbers(key: bytes, default: int) -> Wide:
        return column(key, default)[:, 0].astype(np.int64)

    if list(blocks) != [b"%d" % surface for surface in range(count)]:
        raise damaged

    return Lighting(
        shader=np.array([block.get(b"shader", b"").strip() for block in blocks.values()], "S"),
        entity=whole_numbers(b"entity", 0).astype(np.int32),
        parent=whole_numbers(b"parent", NONE).clip(NONE, count).astype(np.int32),
        casts=whole_numbers(b"castShadows", 1),
        receives=whole_numbers(b"receiveShadows", 1),
        sample_size=np.maximum(whole_numbers(b"sampleSize", 16), 1),
        ambient=np.maximum(column(b"ambientColor", 0, 0, 0), 0),
        curve=np.zeros(count),
        facing=np.zeros((count, 3)),
    )


def write_lin(trail: Floats) -> list[Buffer]:
    """Write a leak's trail, a point to a line."""
    x, y, z = _as_texts(trail).T
    return [joined(rows("% % %\n", x, y, z))]


def read_lin(data: Buffer) -> Floats:
    """Read a leak's trail. A last point that is not whole is dropped."""
    tokens = tokenize(data)
    numbers: Floats = tokens.value[tokens.kind == NUMBER]
    count = len(numbers) // 3
    return numbers[: 3 * count].reshape(-1, 3)


def _nearest_axes(normals: Floats) -> Texts:
    """Return, as text, the axis that is nearest each normal."""
    normals = normals[:, _Z_X_Y]
    nearest = np.abs(normals).argmax(axis=1)
    along_nearest = normals[np.arange(len(normals)), nearest]
    sign = np.sign(along_nearest).astype(np.int64)

    axes: Texts = _AXES[sign * (nearest + 1)]
    return axes


def _as_texts(values: Floats) -> Texts:
    """Write coordinates as decimals. Maps repeat theirs, so each distinct one is written once."""
    fixed_point = np.rint(values.ravel() * 10**_PLACES)
    distinct, which = np.unique(fixed_point, return_inverse=True)
    texts: Texts = decimals(distinct.astype(np.int64), _PLACES)[which]
    return texts.reshape(values.shape)


def _broad_corner_first(polygons: Polygons) -> Polygons:
    """Start each polygon at the three corners in a row that make its largest triangle.

    Readers take a polygon's plane from its first three corners, so those must be well apart.
    """
    points, starts = polygons
    owner = owners_of(starts)
    after = following(starts)

    edges = points.take(after, axis=0) - points
    areas = lengths(np.cross(edges, edges.take(after, axis=0)))
    largest_first = np.lexsort((-areas, owner))
    best = largest_first[starts[:-1]]

    # Turn each polygon's corners round until the best is first.
    first = starts[owner]
    place = np.arange(len(owner)) - first
    turn = best[owner] - first
    corners = first + (place + turn) % np.diff(starts)[owner]
    return Polygons(points.take(corners, axis=0), starts)


def _polygon_lines(heads: Texts, polygons: Polygons) -> bytes:
    """Write a line for each polygon: its head, then its corners."""
    points, starts = _broad_corner_first(polygons)
    x, y, z = _as_texts(points).T

    # There is a row of text for each corner. The first carries the head, and the last the newline.
    before = np.zeros(len(points), heads.dtype)
    before[starts[:-1]] = heads
    after = np.zeros(len(points), "S1")
    after[starts[1:] - 1] = b"\n"

    return joined(rows("%(% % % ) %", before, x, y, z, after))
