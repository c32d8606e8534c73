import collections

import numpy as np
import pytest

from nodeforge.quake3.pipeline import faces
from tests.quake3.bsp.test_space import CURVE, PILLAR
from tests.support.brush_oracle import leaves_at, rows_of, triangles
from tests.support.brushes import (
    DETAIL,
    WALL,
    box,
    compiled,
    entity,
    from_plan,
    patch,
    random_map,
    room,
    side,
)


def open_edges(corners):
    """Return the edges that no other triangle has the other way round."""
    edges = collections.Counter((tuple(t[i - 1]), tuple(t[i])) for t in corners for i in range(3))
    return [edge for edge, count in edges.items() if edges.get(edge[::-1]) != count]


def tiled_room(tiles):
    """Its floor is in strips, so two walls meet many corners along their foot."""
    strips = [box((8 * x, 0, 0), (8 * x + 8, 256, 8)) for x in range(tiles)]
    return room(*strips, size=(8 * tiles, 256, 128))


@pytest.mark.parametrize("tiles", [8, 62, 200])
def test_the_surfaces_of_a_room_meet_corner_to_corner(tiles):
    bsp = compiled(tiled_room(tiles)).bsp
    assert not open_edges(triangles(bsp)[0])
    assert bsp.surfaces["vertices"][:, 1].max() <= 64


@pytest.mark.parametrize(
    "text", [tiled_room(70), from_plan("..# .#. ..."), random_map(1)], ids=range(3)
)
def test_triangles_are_clockwise_and_listed_in_the_leaf_before_them(text):
    bsp = compiled(text).bsp
    corners, surfaces = triangles(bsp)
    turns = np.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0])
    assert ((turns * surfaces["normal"]).sum(axis=1) > 0).all()
    leaves = leaves_at(bsp, corners.mean(axis=1) + 0.01 * surfaces["normal"])
    assert (leaves["cluster"] >= 0).mean() > 0.5
    for leaf, surface in zip(leaves, surfaces, strict=True):
        assert (
            leaf["cluster"] < 0
            or surface in bsp.surfaces[rows_of(bsp.leaf_surfaces, leaf["surfaces"])]
        )


def cracks(corners):
    """Count the corners that lie along an open edge, and start another on the same line."""
    edges = np.array(open_edges(corners))
    found = 0
    for start, end in edges:
        along = (edges - start) @ (end - start) / ((end - start) @ (end - start))
        aside = np.linalg.norm(edges - start - along[..., None] * (end - start), axis=2)
        inside = (along > 1e-4) & (along < 1 - 1e-4)
        found += (inside.any(axis=1) & (aside < 0.02).all(axis=1)).sum()
    return found


def test_brushes_leave_no_crack(monkeypatch):
    texts = [random_map(2), random_map(3), tiled_room(9)]

    def counts():
        return [cracks(triangles(compiled(text, vis="none").bsp)[0]) for text in texts]

    assert counts() == [0, 0, 0]

    monkeypatch.setattr(faces, "fix_tjunctions", lambda windings, models: windings)
    assert all(counts()[1:])


def test_a_corner_that_only_touches_an_edge_adds_no_triangle():
    """A diamond stands on the floor, with one corner against the foot of a wall."""
    sides = [side((x, y, 0), (32 + 16 * x, 128 + 16 * y, 0)) for x in (-1, 1) for y in (-1, 1)]
    sides += [side((0, 0, 1), (0, 0, 16), flags=DETAIL), side((0, 0, -1), (0, 0, 0))]
    bsp = compiled(room("{\n" + "".join(sides) + "}\n"), vis="none").bsp
    assert len(bsp.indices) == 3 * 2 * (6 + 5)


def test_only_the_part_of_a_side_that_is_inside_the_map_is_drawn():
    sunk = box((96, 96, -12), (160, 160, 64), [WALL] * 3 + ["common/caulk"] + [WALL] * 2, DETAIL)
    bsp = compiled(room(sunk)).bsp
    assert len(bsp.surfaces) == 6 + 4
    assert [bsp.vertices["point"].min(), bsp.vertices["point"].max()] == [0, 256]
    assert (bsp.surfaces["lightmap"] == -3).all() and 30 < bsp.vertices["colour"][:, :3].min() < 64


def test_a_patch_is_in_every_leaf_that_it_passes_even_if_it_is_not_drawn():
    bsp = compiled(room(patch(CURVE, "common/clip"), _blocksize=32)).bsp
    (index,) = np.flatnonzero(bsp.surfaces["type"] == 2)
    on_it = [
        (128 * t, y, 32 + 128 * t * (1 - t)) for t in np.linspace(0.01, 0.99, 20) for y in (65, 191)
    ]
    listed = [
        index in rows_of(bsp.leaf_surfaces, leaf["surfaces"])
        for leaf in leaves_at(bsp, [*on_it, (250, 9, 9)])
    ]
    assert listed == [True] * 40 + [False]


def test_patches_that_touch_share_a_box_and_a_cap_has_normals():
    corner = (200, 200, 9)
    cap = [[(200, 100, 9), corner, (100, 200, 9)], [corner] * 3, [corner] * 3]
    bsp = compiled(room(patch(CURVE), patch(np.add(CURVE, (128, 0, 0))), patch(cap))).bsp
    one, other, apart = bsp.surfaces[bsp.surfaces["type"] == 2]
    assert one["box"].tolist() == other["box"].tolist() == [[0, 64, 32], [256, 192, 96]]
    assert rows_of(bsp.vertices, one["vertices"])["normal"][4].tolist() == [0, 0, 1]
    assert (np.abs(rows_of(bsp.vertices, apart["vertices"])["normal"][:, 2]) == 1).all()


def test_a_fog_names_its_brush_and_top_and_the_surfaces_in_it():
    bsp = compiled(room(box((0, 0, 0), (256, 256, 40), "sample/mist"))).bsp
    assert bsp.fogs.tolist() == [(b"textures/sample/mist", 6, 5)]
    heights = [
        rows_of(bsp.vertices, span)["point"][:, 2].max() for span in bsp.surfaces["vertices"]
    ]
    fogged = bsp.surfaces["fog"] == 0
    assert np.max(heights, where=fogged, initial=0) == 40 and fogged.sum() == 6


def test_the_srf_describes_each_surface():
    text = room(patch(CURVE), others=entity("func_group") + entity("func_door", box(*PILLAR)))
    blocks = compiled(text).files[".srf"].decode().split("}\n")[1:-1]
    assert len(blocks) == 13
    form = (
        "%d\n{\nshader textures/sample/wall\nparent -1\nentity %d\ncastShadows %d\n"
        "receiveShadows 1\nsampleSize 16\nambientColor ( 0.0000 0.0000 0.0000 )\n"
        "longestCurve %d\nlightmapAxis ( %s )\n"
    )
    assert blocks[0] == form % (0, 0, 1, 0, "1 0 0")
    assert blocks[6] == form % (6, 0, 1, 182, "0 0 0")
    assert blocks[11] == form % (11, 3, 0, 0, "0 0 -1")
