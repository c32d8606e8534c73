import pytest

from nodeforge.doom.bsp import polyobjects as parting
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.model.polyobjects import MAX_POLYOBJECTS, find_polyobjects, polyobject_lines
from tests.support.engines import play, tics_played, walk_mbf21
from tests.support.sketch import Sketch
from tests.support.tricks import two_polyobjects
from tests.support.wads import built, faults, rebuild, source_of, stored


def diamond(anchor=9300, spot=9301, start=1, explicit=False):
    """The pillars' best partition runs through two corners of the diamond, sector 1."""
    sketch = Sketch().box(-600, -600, 600, 600).thing(-500, 0)
    sketch.loop([(0, 100), (100, 0), (0, -100), (-100, 0)], 1, 0)
    for y in (-500, -300, 200, 400):
        sketch.pillar(0, y, 40 + y // 50, y + 50)
        sketch.pillar(-300 + y // 20, y + 9, -200 + y // 30, y + 30)
    sketch.box(900, -100, 1100, 100, 2).pillar(980, -20, 1020, 20, 2)
    for order, line in enumerate(sketch.lines[-4:] if explicit else sketch.lines[-4:-3], 1):
        line.special, line.args, line.tag = start, (7, order * explicit), 7
    return sketch.thing(1000, 0, anchor, 7).thing(0, 0, spot, 7)


def subsectors_in_the_diamond(lumps):
    level, tree = stored(lumps)
    return (level.side_sectors[tree.segs.side[tree.starts[:-1]]] == 1).sum()


@pytest.mark.parametrize(
    ("kind", "sketch"),
    [
        *[("hexen", diamond(3000, spot)) for spot in (3001, 3002)],
        *[("hexen", diamond(9300, spot)) for spot in (9301, 9302, 9303)],
        ("hexen", diamond(start=5, explicit=True)),
        ("udmf", diamond()),
        ("udmf", diamond(3000, 3001)),
        ("doom", diamond(start=348)),
        ("doom", diamond(start=349, explicit=True)),
        ("doom", diamond(start=270)),
        *[("doom", diamond(760, spot, start=20)) for spot in (761, 762)],
    ],
)
def test_the_area_of_a_polyobject_is_one_subsector(kind, sketch):
    assert subsectors_in_the_diamond(built(sketch.lumps(kind), polyobjects="none")) > 1
    lumps, report = rebuild(sketch.lumps(kind))
    assert (subsectors_in_the_diamond(lumps), report.warnings) == (1, [])


@pytest.mark.parametrize(("kind", "anchor"), [("hexen", 3004), ("hexen", 9300), ("doom", 3000)])
def test_an_imp_is_not_a_start_spot(kind, anchor):
    level = read_level(source_of(diamond(anchor, 3001).lumps(kind)))
    assert find_polyobjects(level, "auto")[0] == []


@pytest.mark.parametrize("namespace", ["srb2", "ringracers"])
def test_srb2_numbers_a_polyobject_by_id_in_udmf(namespace):
    sketch = diamond(760, 761, start=20)
    text = sketch.text(namespace).replace(b"angle = 7", b"id = 7")
    lumps, report = rebuild(sketch.lumps("udmf", TEXTMAP=text))
    assert (subsectors_in_the_diamond(lumps), report.warnings) == (1, [])


@pytest.mark.parametrize(("kind", "monster"), [("hexen", 3000), ("udmf", 3000), ("doom", 760)])
def test_a_mods_monster_is_not_an_anchor(kind, monster):
    sketch = diamond(start=348 if kind == "doom" else 1).thing(-450, 50, monster + 1, 90)
    for angle in [7, *[90] * MAX_POLYOBJECTS]:
        sketch.thing(-450, 0, monster, angle)

    polyobjects, warnings = find_polyobjects(read_level(source_of(sketch.lumps(kind))), "auto")
    assert ([each.number for each in polyobjects], warnings) == ([7], [])


@pytest.mark.parametrize(("anchor", "start"), [(760, 20), (9300, 348), (9300, 270)])
def test_polyobjects_of_srb2_and_eternity_may_share_a_subsector(anchor, start):
    sketch = Sketch().box(0, 0, 512, 512).thing(20, 20).box(900, 0, 1400, 200, 1)
    for number in (1, 2):
        x = 800 + 200 * number
        sketch.pillar(x - 20, 80, x + 20, 120, 1)
        sketch.lines[-1].special, sketch.lines[-1].tag = start, number
        sketch.thing(x, 100, anchor, number).thing(150 * number, 256, anchor + 1, number)

    level = read_level(source_of(sketch.lumps()))
    assert len(find_polyobjects(level, "auto")[0]) == 2
    assert polyobject_lines(level).sum() == 8
    assert faults(built(sketch.lumps(), polyobjects="none")) == set()


def test_an_area_that_must_be_cut_gets_a_warning():
    sketch = diamond()
    sketch.things[-1] = (50, 50, 9301, 7)
    sketch.line((40, 10), (40, 55), 1, 1)
    assert "cut the area of polyobject 7" in rebuild(sketch.lumps("hexen"))[1].warnings[0]


def test_an_outline_like_a_figure_six_ends_with_a_warning():
    sketch = diamond()
    sketch.lines[-1].v2 = sketch.lines[-3].v1
    assert "no closed outline" in rebuild(sketch.lumps("hexen"))[1].warnings[-1]


@pytest.mark.parametrize("kind", ["hexen", "udmf"])
@pytest.mark.parametrize("second", [(128, 384), (400, 128), (300, 300), (161, 140)])
def test_two_polyobjects_in_a_convex_room_are_parted(kind, second):
    sketch = two_polyobjects(second)
    assert "polyobject-shared" in faults(built(sketch.lumps(kind), polyobjects="none"))

    lumps, report = rebuild(sketch.lumps(kind))
    assert (faults(lumps), report.warnings) == (set(), [])
    assert built(lumps) == lumps


def test_polyobjects_on_one_spot_get_a_warning():
    _, report = rebuild(two_polyobjects((128, 128)).lumps("hexen"))
    assert "polyobjects 1 and 2 share a subsector" in report.warnings[0]


def test_parted_polyobjects_play(tmp_path):
    lumps = two_polyobjects().lumps("hexen")
    together = play("dsda-doom", tmp_path, built(lumps, polyobjects="none"), walk_mbf21(10))
    assert "Multiple polyobjs" in together
    assert tics_played(play("dsda-doom", tmp_path, built(lumps), walk_mbf21(10)))


def crowded_room(columns):
    """A square of polyobjects in one room, and a closet of the same size to draw them in."""
    width = 128 * (columns + 1)
    sketch = Sketch().box(0, 0, width, width).thing(24, 24).box(-width - 64, 0, -64, width, 1)
    for place in range(columns * columns):
        x, y = (128 * (step + 1) for step in divmod(place, columns))
        west = x - width - 64
        sketch.pillar(west, y, west + 32, y + 32, 1)
        sketch.lines[-4].special, sketch.lines[-4].args = 1, (place + 1,)
        sketch.thing(west, y, 9300, place + 1).thing(x, y, 9301, place + 1)
    return sketch


def test_a_crowd_of_polyobjects_is_parted_in_few_rounds(monkeypatch):
    rounds = []
    centres_of = parting.centres_of
    monkeypatch.setattr(parting, "centres_of", lambda *a: rounds.append(a) or centres_of(*a))

    assert faults(built(crowded_room(12).lumps("udmf"))) == set()
    assert 0 < len(rounds) <= 24


def test_too_many_polyobjects_are_refused():
    sketch = two_polyobjects()
    for number in range(3, MAX_POLYOBJECTS + 2):
        sketch.thing(2050, 50, 9300, number)

    lumps = sketch.lumps("hexen")
    assert "4,097 polyobject anchors" in rebuild(lumps)[1].cause
    assert "past-limit" in faults(built(lumps, polyobjects="none"))
