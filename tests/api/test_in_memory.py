"""Maps, levels and trees, through the public names alone."""

import re
import typing
from pathlib import Path

import numpy as np
import pytest

import nodeforge
from nodeforge import FileError, Level, MapError, Options, UsageError, options
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from tests.doom.reject.test_sight import horseshoe
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, faults, pack, replaced, unpack

MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()
STREAMS = [name for name, row in NODE_FORMATS.items() if row.is_gl_stream]
MAIN = [name for name, row in NODE_FORMATS.items() if row.home != "gl"]
GL_LUMPS = [name for name, row in NODE_FORMATS.items() if row.home == "gl"]
TABLES = ("vertices", "lines", "sectors", "things", "specials", "heights", "sector_specials")
SQUARE = {
    "vertices": [(0, 0), (0, 64), (64, 64), (64, 0)],
    "lines": [(0, 1), (1, 2), (2, 3), (3, 0)],
    "sectors": [(0, -1)] * 4,
}


def only_map(lumps):
    (found,) = nodeforge.read_maps(pack(lumps))
    return found


def area(polygon):
    x, y = polygon.T
    return (y @ np.roll(x, -1) - x @ np.roll(y, -1)) / 2


@pytest.mark.parametrize("kind", ["doom", "hexen", "udmf", "psx", "doom64"])
def test_a_map_gives_its_geometry_in_map_units(kind):
    sketch = platform_room()
    found = only_map(sketch.lumps(kind))
    assert (found.name, found.format, found.tree, found.gl_tree) == ("MAP01", kind, None, None)

    level = found.level
    assert level.vertices().tolist() == [list(point) for point in sketch.vertices]
    assert level.lines().tolist() == [[line.v1, line.v2] for line in sketch.lines]
    assert level.sectors().tolist() == [[0, -1]] * 4 + [[1, 0]] * 4
    assert level.things().tolist() == [[64, 64, 0, 1]]
    assert level.heights().tolist() == [[0, 128], [16, 128]]
    assert unpack(level.to_wad()) == sketch.lumps(kind)


@pytest.mark.parametrize(
    ("kind", "nodes"),
    [
        *[(kind, nodes) for kind in ("doom", "hexen") for nodes in MAIN],
        *[("udmf", nodes) for nodes in STREAMS],
        *[("psx", "regular"), ("doom64", "regular")],
    ],
)
def test_a_trees_lumps_are_those_of_a_build_and_read_back(kind, nodes):
    source = platform_room().lumps(kind)
    whole = built(source, nodes=nodes)
    lumps = nodeforge.build_tree(only_map(source).level).lumps(nodes)
    assert lumps and lumps.items() <= dict(whole).items()
    assert {name for name, data in whole if dict(source).get(name) != data} <= {
        *lumps,
        "REJECT",
        "BLOCKMAP",
    }

    tree = only_map(whole).tree
    sectors = tree.subsector_sectors()
    assert sectors[tree.locate([(250, 250), (10, 10)])].tolist() == [1, 0]
    areas = np.bincount(sectors, [area(polygon) for polygon in tree.polygons()])
    assert areas.sum() == pytest.approx(512 * 512, rel=0.01)


@pytest.mark.parametrize("gl", GL_LUMPS)
def test_gl_lumps_come_with_their_marker(gl):
    plain = built(platform_room().lumps())
    lumps = nodeforge.build_tree(only_map(plain).level).lumps(gl)
    assert [*plain, *lumps.items()] == built(plain, gl=gl)

    found = only_map([*plain, *lumps.items()])
    assert (found.tree.format, found.gl_tree.format) == ("regular", gl)


@pytest.mark.parametrize(("old", "new"), [("regular", "xgl3"), ("xgl3", "regular")])
def test_a_stored_tree_can_be_written_in_another_format(old, new):
    lumps = built(platform_room().lumps(), nodes=old)
    assert only_map(lumps).tree.lumps(old).items() <= dict(lumps).items()

    converted = replaced(lumps, **only_map(lumps).tree.lumps(new))
    assert checked(converted).nodes == new and not faults(converted)


def two_polyobjects():
    sketch = Sketch().box(0, 0, 512, 256).thing(32, 32)
    for number, x in ((1, 128), (2, 384)):
        sketch.box(x - 64, 400, x + 64, 528, number).pillar(x - 16, 448, x + 16, 480, number)
        sketch.lines[-4].special, sketch.lines[-4].args = 1, (number,)
        sketch.thing(x, 464, 9300, number).thing(x, 128, 9301, number)
    return sketch.lumps("hexen")


def test_polyobjects_are_parted_in_a_level_that_is_read_or_made_from_arrays():
    read = only_map(two_polyobjects()).level
    made = Level.from_arrays(**{name: getattr(read, name)() for name in TABLES})
    bare = Level.from_arrays(read.vertices(), read.lines(), read.sectors())

    def subsectors_at_spots(level):
        return len(set(nodeforge.build_tree(level).locate([(128, 128), (384, 128)])))

    assert [subsectors_at_spots(level) for level in (read, made, bare)] == [2, 2, 1]


def test_a_special_from_arrays_has_its_effect():
    level = Level.from_arrays(**SQUARE, specials=[(108, 1, 0, 0, 0, 0)] + [(0,) * 6] * 3)
    assert nodeforge.build_blockmap(level).lines_in(0, 0).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("special", "shift", "format", "expected"),
    [
        ((11, 7), 0, None, "doom"),
        ((11, 7), 0, "udmf", "udmf"),
        ((243, 1, 2, 3, 4, 5), 0, None, "hexen"),
        ((243, 1, 2, 3, 4, 5), 1 / 65536, None, "udmf"),
    ],
)
def test_a_level_from_arrays_comes_back_from_its_wad(special, shift, format, expected):
    level = Level.from_arrays(
        **SQUARE | {"vertices": np.add(SQUARE["vertices"], -shift)},
        things=[(32, 32, 90, 1)],
        specials=[special] + [(0,) * len(special)] * 3,
        heights=[(-8, 72)],
        sector_specials=[(9, 7)],
    )
    data, report = nodeforge.build_bytes(level.to_wad("e1m1", format))
    (found,) = nodeforge.read_maps(data)
    assert report.ok and (found.name, found.format) == ("E1M1", expected)
    for name in TABLES:
        assert getattr(found.level, name)().tolist() == getattr(level, name)().tolist(), name


def test_sight_is_the_reject_as_an_array():
    level = only_map(horseshoe().lumps()).level
    seen = nodeforge.build_sight(level, jobs=None)
    assert seen.shape == (5, 5) and seen[0].sum() == 3
    assert np.packbits(~seen, bitorder="little").tobytes() == nodeforge.build_reject(level)


def test_a_broken_map_spoils_only_itself():
    broken = replaced(platform_room().lumps(name="MAP02"), VERTEXES=b"")
    data = pack(replaced(built(platform_room().lumps()), NODES=b"cut") + broken)
    first, second = nodeforge.read_maps(data)
    assert (first.level.line_count, first.tree) == (8, None)
    with pytest.raises(MapError, match="MAP02: linedef 0 uses vertex 0"):
        _ = second.level

    result, report = nodeforge.build_bytes(data)
    assert [each.status for each in report.maps] == ["built", "failed"]
    assert unpack(result)[11:] == broken


def test_a_damaged_file_is_raised_by_reading_and_reported_by_building():
    with pytest.raises(FileError):
        nodeforge.read_maps(b"PWAD cut")
    result, report = nodeforge.build_bytes(b"PWAD cut")
    assert result == b"PWAD cut" and report.cause and not report.ok


def test_a_tree_that_reaches_a_subsector_twice_has_no_polygons():
    lumps = built(platform_room().lumps())
    tree = only_map(replaced(lumps, NODES=dict(lumps)["NODES"][:-4] + b"\0\x80\0\x80")).tree
    with pytest.raises(MapError, match="damaged"):
        tree.polygons()


def test_the_public_classes_show_only_what_the_manual_lists():
    found = only_map(built(platform_room().lumps()))
    blockmap = nodeforge.build_blockmap(found.level)
    for example in (found, found.level, found.tree, blockmap, nodeforge.Textmap(b"")):
        shown = [name for name in dir(example) if not name.startswith("_")]
        assert [name for name in shown if not re.search(rf"[`.]{name}\b", MANUAL)] == []


def test_the_manual_lists_every_figure():
    figures = checked(built(platform_room().lumps(), gl="v2")).figures
    assert [key for key in figures if f"`{key}`" not in MANUAL] == []


def test_the_literal_types_are_the_choices():
    hints = typing.get_type_hints(Options)
    for name in ("blockmap_style", "reject_padding"):
        hints[name], none = typing.get_args(hints[name])
        assert none is type(None)
    assert {name: typing.get_args(hints[name]) for name in options.CHOICES} == options.CHOICES
    assert set(typing.get_args(options.NodeFormatName)) == set(NODE_FORMATS)


@pytest.mark.parametrize(
    "call",
    [
        "read_maps(3)",
        "build_bytes('a.wad')",
        "build_bytes(b'', options={'nodes': 'xnod'})",
        "build_bytes(b'', options=Options(gwa=True))",
        "build_bytes(b'', progress=1)",
        "build_tree(None)",
        "build_tree(level, effort='most')",
        "build_tree(level, jobs='2')",
        "build_tree(level).lumps('gl')",
        "build_tree(level).locate([1, 2, 3])",
        "build_tree(level).locate([(1e9, 0)])",
        "build_reject(level, jobs=0)",
        "build_sight(level, jobs=1.5)",
        "build_blockmap(level).lines_in(5, 0)",
        "build_blockmap(level).lines_in('a', 0)",
        "level.to_wad('much too long')",
        "level.to_wad(format='psx')",
        "Level.from_arrays(1, 2, 3)",
        "Level.from_arrays(**SQUARE, sector_count='1')",
        "Level.from_arrays(**SQUARE, things=[(1, 2)])",
        "Level.from_arrays(**SQUARE, specials=[(1, 2)])",
        "Level.from_arrays(**SQUARE, heights=[(0, 1e6)])",
        "Textmap('text')",
        "Textmap(b'').count('things')",
        "Textmap(b'').column('thing', 5)",
        "Options(nodes=['xnod'])",
        "Options(repair='no')",
        "Options(rmb=3)",
        "build(None, 'out')",
        "build('a.wad', 3)",
        "build('a.wad', 'out', timeout='1')",
        "build('a.wad', 'out', exclude=[1])",
        "check('a.wad', rays=-1)",
        "check('a.wad', maps=['MAP01'])",
        "generate('out', count='2')",
        "generate('out', lines=1.5)",
        "generate('out', family='castle')",
        "regenerate(None, 'out')",
        "compile_quake3('a.map', None)",
    ],
)
def test_a_wrong_argument_raises_usage_error(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {name: getattr(nodeforge, name) for name in nodeforge.__all__}
    with pytest.raises(UsageError):
        eval(call, names | {"level": Level.from_arrays(**SQUARE), "SQUARE": SQUARE})
