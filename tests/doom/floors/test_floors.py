import struct
from collections import Counter

from hypothesis import given

from tests.support.random_maps import sound_maps
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, rebuild


def triangles_by_sector(data):
    words, sectors = list(struct.unpack(f"<{len(data) // 2}H", data)), []
    while words:
        sectors.append([words[1 + 3 * n : 4 + 3 * n] for n in range(words[0])])
        del words[: 1 + 3 * words[0]]
    return sectors


@given(sound_maps)
def test_the_triangles_tile_each_sector_exactly(sketch):
    """Clockwise triangles tile a region if their edges cancel down to just its outline."""
    points = list(sketch.vertices)
    sectors = triangles_by_sector(dict(built(sketch.lumps(), floors=True))["FLOOR01"])
    assert len(sectors) == sketch.sector_count
    for sector, triangles in enumerate(sectors):
        edges = Counter(edge for a, b, c in triangles for edge in ((a, b), (b, c), (c, a)))
        outline = [(x.v1, x.v2) for x in sketch.lines if x.front == sector]
        outline += [(x.v2, x.v1) for x in sketch.lines if x.back == sector]
        assert edges - Counter((b, a) for a, b in edges.elements()) == Counter(outline)
        for (ax, ay), (bx, by), (cx, cy) in ([points[v] for v in t] for t in triangles):
            assert (bx - ax) * (cy - ay) < (by - ay) * (cx - ax)


def test_a_hole_is_left_out_and_the_lump_is_replaced_where_it_stands():
    lumps = built([("FLOOR01", b"old"), *platform_room().lumps()], floors=True)
    assert [len(each) for each in triangles_by_sector(lumps[0][1])] == [8, 2]
    assert len(lumps) == 12 and built(lumps, floors=True) == lumps


def test_an_unclosed_sector_is_named():
    sketch = (
        Sketch().box(0, 0, 64, 64).line((10, 10), (20, 30), 1, 0).line((20, 30), (40, 10), 1, 0)
    )
    assert "sectors 0, 1: not closed" in rebuild(sketch.lumps(), floors=True)[1].warnings[-1]
