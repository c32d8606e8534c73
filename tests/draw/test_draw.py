import io
import itertools
import re

import pytest
from matplotlib.axes import Axes
from matplotlib.image import imread

from nodeforge import MapError, UsageError
from nodeforge.cli.main import main
from nodeforge.reports import count_findings
from tests.doom.reject.test_sight import horseshoe
from tests.support.sketch import Sketch
from tests.support.wads import built, checked, pack, replaced


def draw(tmp_path, lumps, *options, name="a.svg"):
    (tmp_path / "a.wad").write_bytes(pack(lumps))
    assert main(["draw", str(tmp_path / "a.wad"), "-o", str(tmp_path / name), *options]) == 0
    return (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    "lumps", [horseshoe().lumps, lambda: built(horseshoe().lumps(), nodes="xgl3")]
)
@pytest.mark.parametrize(
    ("options", "caption"),
    [
        ([], b"5 subsectors"),
        (["--show", "blockmap"], b"2 by 2 blocks"),
        (["--sector", "0"], b"sees 3 of 5"),
    ],
)
def test_a_picture_says_what_it_shows_whether_or_not_the_map_is_built(
    tmp_path, lumps, options, caption
):
    assert caption in draw(tmp_path, lumps(), *options)


def test_findings_are_marked(tmp_path):
    sketch = horseshoe()
    del sketch.lines[0]
    assert b"unclosed-sector (1)" in draw(tmp_path, built(sketch.lumps()), "--show", "findings")
    assert draw(tmp_path, sketch.lumps(), name="a.PNG").startswith(b"\x89PNG")


def test_a_wrong_map_or_sector_lists_the_right_ones(tmp_path):
    with pytest.raises(UsageError, match="It has: MAP01"):
        draw(tmp_path, horseshoe().lumps(), "--map", "E1M1")
    with pytest.raises(MapError, match="sectors 0 to 4"):
        draw(tmp_path, horseshoe().lumps(), "--sector", "5")


def test_the_title_counts_the_findings_beyond_the_first_hundred(tmp_path):
    sketch = Sketch().box(0, 0, 4200, 128, special=11).thing(8, 8)
    for number in range(130):
        sketch.line((32 * number + 16, 32), (32 * number + 16, 96), number + 1, 0)
    lumps = built(sketch.lumps())
    warnings = count_findings(each for each in checked(lumps).findings if each.severity != "fault")

    picture = draw(tmp_path, lumps, "--show", "findings")
    assert b"unclosed-sector (131, 100 marked)" in picture
    assert warnings >= 131 and f", {warnings} warnings".encode() in picture


@pytest.mark.parametrize("show", ["tree", "blockmap", "sight", "findings"])
def test_a_zoomed_picture_labels_what_is_in_view(tmp_path, monkeypatch, show):
    sketch = Sketch().box(-2000, -2000, 0, 0).box(-1600, -1600, -1400, -1400, 1, 0)
    sketch.box(-500, -500, -300, -300, 2, 0)
    del sketch.lines[4]
    written = []
    monkeypatch.setattr(Axes, "text", lambda axes, x, y, text, **style: written.append(text))
    draw(tmp_path, sketch.lumps(), "--show", show, "--around", "-1500,-1500", "--radius", "200")
    assert set(written) - {"unclosed-sector"} == {"4", "5", "6", "s0"}
    assert ("unclosed-sector" in written) == (show == "findings")


@pytest.mark.parametrize(
    "options", [["--around", "5"], ["--around", "nan,0"], ["--radius", "0"], ["--radius", "far"]]
)
def test_a_wrong_zoom_is_wrong_usage(tmp_path, options):
    with pytest.raises(UsageError, match=options[0]):
        draw(tmp_path, horseshoe().lumps(), *options)


def test_a_point_off_the_map_is_told_where_the_map_is(tmp_path):
    with pytest.raises(MapError, match=r"reaches from \(0, 0\) to \(64, 64\)"):
        draw(tmp_path, Sketch().box(0, 0, 64, 64).lumps(), "--around", "(9000, 9000)")


def test_nothing_is_drawn_in_the_void_even_if_the_tree_lacks_a_wall(tmp_path):
    """Two rooms stand at opposite corners, and the tree has no seg for a side of the first."""
    sketch = Sketch().box(0, 0, 200, 200).box(800, 800, 1000, 1000, 1)
    sketch.lines[1].special = 1086
    lumps = built(sketch.lumps())
    lumps = replaced(lumps, LINEDEFS=dict(lumps)["LINEDEFS"].replace(b"\x3e\x04", b"\0\0"))

    pixels = imread(
        io.BytesIO(draw(tmp_path, lumps, "--around", "150,500", "--radius", "250", name="a.png"))
    )
    height, width, _ = pixels.shape
    assert (pixels[height // 5 : -height // 5, width // 5 : -width // 5] == 1).all()


def room_with_door_to_steps():
    """A plain room, a shut door, and beyond it a hall of 30 steps that all differ."""
    sketch = Sketch(heights={1: (0, 0)}).thing(64, 64)
    edges = [0, 256, 272, *range(304, 304 + 32 * 30, 32)]
    for sector, (west, east) in enumerate(itertools.pairwise(edges)):
        sketch.line((west, 128), (east, 128), sector).line((east, 0), (west, 0), sector)
        if sector:
            sketch.line((west, 128), (west, 0), sector - 1, sector, special=int(sector == 1))
        if sector > 1:
            sketch.heights[sector] = (sector, 128 - sector)
    return sketch.line((0, 0), (0, 128), 0).line((east, 128), (east, 0), sector)


def test_the_heat_map_looks_through_doors_only_when_they_are_open(tmp_path):
    lumps = built(room_with_door_to_steps().lumps())
    picture = draw(tmp_path, lumps, "--show", "visplanes", "--around", "64,64", "--radius", "8")

    worst = dict(re.findall(rb"Visplanes, doors (\w+): (\d+) from \(\d+, \d+\) facing", picture))
    assert int(worst[b"shut"]) <= 4 and int(worst[b"open"]) > 20
    assert f"up to {int(worst[b'open'])} of 128 visplanes".encode() in picture


def test_a_udmf_map_has_no_heat_map(tmp_path):
    with pytest.raises(MapError, match="vanilla does not draw udmf maps"):
        draw(tmp_path, horseshoe().lumps("udmf"), "--show", "visplanes")
