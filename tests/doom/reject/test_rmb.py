import io
import zipfile

import numpy as np
import pytest

from nodeforge import FileError, Options, build
from nodeforge.doom.model.reject import unpack_seen
from nodeforge.doom.reject import flow
from tests.support.random_maps import mesh
from tests.support.sketch import Sketch
from tests.support.wads import built, pack, rebuild, replaced, unpack


def corridor():
    """Sectors 0 to 4 in a row, 100 units each; 1 and 3 are doors.

    Linedef n parts sector n from n + 1, which is on its front, the right.
    """
    sketch = Sketch(heights={1: (0, 0), 3: (0, 0)})
    for sector in range(4):
        sketch.line((100 * sector + 100, 0), (100 * sector + 100, 64), sector + 1, sector)
    for sector in range(5):
        west, east = 100 * sector, 100 * sector + 100
        sketch.line((west, 64), (east, 64), sector).line((east, 0), (west, 0), sector)
    return sketch.line((0, 0), (0, 64), 0).line((500, 64), (500, 0), 4)


def picture(lumps, sectors=5):
    """One word for each looker, with a # for each sector that it cannot see."""
    return " ".join(map("".join, np.where(unpack_seen(dict(lumps)["REJECT"], sectors), ".", "#")))


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("perfect # no more\nPROCESS (1)\nREPORT 2", "..... ..... ..... ..... ....."),
        ("BLIND 0 (0)\nBLIND 1 (1)\nbli 2 2", "##### #.### #...# ..... ....."),
        ("BLIND 0 (0)\nBLIND 3 (0)", "...## ..... ..... ..... ....."),
        ("SAFE 2 (0)", "..... ..... #.... #.... #...."),
        ("INVERT BLIND 2 (0, 4)", "##... ..... ..... ..... ...##"),
        ("INV SAFE 1 (2)", "..... ..... ..#.. ..... ....."),
        ("BAND BLIND 2 3 (0)", ".##.. ..... ..... ..... ....."),
        ("INVERT BAND SAFE 2 3 (0)", "#.... ..... ..... #.... #...."),
        ("BLIND 1 (0)\nINVERT BLIND 3 (0)", ".##.. ..... ..... ..... ....."),
        ("EXCLUDE (0) (1)\nINCLUDE (0) (1 2)\nBLIND 0 (0)", "##.## ..... ..... ..... ....."),
        ("LENGTH 2", "..### ...## #...# ##... ###.."),
        ("DISTANCE 250", "....# ..... ..... ..... #...."),
        ("DISTANCE 0", "...## ....# ..... #.... ##..."),
        ("LINE 1", "..### ..### ##... ##... ##..."),
        ("LEFT 1", "..... ..... ##... ##... ##..."),
        ("RIGHT 1", "..### ..### ..... ..... ....."),
        ("BLOCK 1 2", "...## ...## ..... ##... ##..."),
        ("ONE 1 2", "...## ...## ..... ..... ....."),
        ("DOOR 1", "....# ..... ..... ..... #...."),
        ("DOOR 0\nNODOOR (3)", "..### ..... #.... #.... #...."),
        ("GROUP 1 (2)\nLENGTH 2", "...## ....# ....# #.... ###.."),
        ("BLIND 0 1 2\nPROCESS 3, 4", "..... ##### ##### ..... ....."),
        ("EXCLUDE 0 1 2\nEXCLUDE (3 4) 0 1", ".##.. ..... ..... ##... ##..."),
        ("GROUP 1 2\nBLIND 0 1\nINCLUDE 2 4", "..... ##### ####. ..... ....."),
        ("GROUP 1 2\nEXCLUDE 0 2", "..#.. ..... ..... ..... ....."),
        ("LENGTH 1\nGROUP 0 1\nVORTEX 0 4", "..##. ..##. ##.## ###.# ..##."),
        ("LENGTH 1\nVORTEX (0) (4)", ".###. #.### ##.## ###.# .###."),
        ("BLIND 0 (0)\nMAP02\nBLIND 0 (1)\nmap01\nBLIND 0 (2)", "##### ..... ##### ..... ....."),
    ],
)
def test_an_option_changes_the_table(rules, expected):
    assert picture(built(corridor().lumps(), rules=rules)) == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("NOPROCESS\nLENGTH 1\nSAFE 0 (4)\nBLIND 2 (1)", ".#..# ....# ....# ....# ....#"),
        ("NOPROCESS\nASSERT (0) (1) 1", ".#... ..... ..... ..... ....."),
        ("NOPROCESS\nASSERT (0) (1) 0", "..... ..... ..... ..... ....."),
    ],
)
def test_noprocess_starts_from_the_old_table(rules, expected):
    assert picture(built(corridor().lumps(REJECT=b"\2\0\0\0"), rules=rules)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "BLIND 0 1 (2)",
        "BLIND 0 1 x",
        "B 1 (1)",
        "BLIND (1)",
        "BLIND 1 (1",
        "LINE 1 2",
        "INVERT LINE 1",
        "?",
    ],
)
def test_a_syntax_fault_names_its_line(line):
    with pytest.raises(FileError, match=r"test\.rej line 3: "):
        rebuild(corridor().lumps(), rules=f"# first\r\n\r\n{line}")


@pytest.mark.parametrize("line", ["BLIND 1 (5)", "LINE 5", "LEFT 99", "GROUP 9 (1)", "SAFE 1 0 5"])
def test_an_option_that_does_not_fit_the_map_names_its_line(line):
    assert rebuild(corridor().lumps(), rules=f"\n{line}")[1].cause.startswith("test.rej line 2: ")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_beside_the_wad_is_found_and_may_name_another_wad(tmp_path, encoding):
    wad, other = (
        tmp_path / "A.WAD",
        replaced(built(corridor().lumps(name="E1M1")), REJECT=b"\4\0\0\0"),
    )
    wad.write_bytes(pack(corridor().lumps()))
    (tmp_path / "b.wad").write_bytes(pack(other))
    (tmp_path / "A.REJ").write_text("NOPROCESS b.wad E1M1 # é\r\nBLIND\t0 (4)\r\n", encoding)
    assert build(wad, in_place=True).ok
    assert picture(unpack(wad.read_bytes())) == "..#.. ..... ..... ..... #####"
    assert not build(wad, in_place=True, options=Options(rmb=tmp_path / "none.rej")).ok


def test_what_include_gave_one_member_does_not_spread_on_the_next_build():
    rules = "NOPROCESS\nGROUP 1 2\nINCLUDE 2 4"
    hidden_from_all = b"\xff" * 4
    once = built(corridor().lumps(REJECT=hidden_from_all), rules=rules)
    assert picture(once) == "##### ##### ####. ##### #####"
    assert built(once, rules=rules) == once


AFRESH = "..### ...## #...# ##... ###.."


@pytest.mark.parametrize("lender", [None, b"", b"\xff" * 3, b"\xff" * 5])
def test_noprocess_without_a_table_of_the_right_size_builds_afresh(tmp_path, lender):
    wad = tmp_path / "a.wad"
    wad.write_bytes(pack(corridor().lumps()))
    (tmp_path / "a.rej").write_text("NOPROCESS c:\\doom\\tmp.wad\nLENGTH 2")
    if lender is not None:
        (tmp_path / "TMP.WAD").write_bytes(pack(corridor().lumps(REJECT=lender)))

    (report,) = build(wad, in_place=True).files[0].maps
    assert picture(unpack(wad.read_bytes())) == AFRESH
    assert "a.rej line 1: NOPROCESS found no REJECT for 5 sectors" in report.notices[0]


@pytest.mark.parametrize(
    ("lender", "expected"), [("other.wad", AFRESH), ("TMP.WAD", "..#.. ..... ..... ..... .....")]
)
@pytest.mark.parametrize("zipped", [False, True])
def test_noprocess_finds_a_file_by_its_dos_name(tmp_path, lender, expected, zipped):
    files = {
        "a.wad": pack(corridor().lumps()),
        "a.rej": b"NOPROCESS c:\\doom\\tmp.wad\nLENGTH 2",
        lender: pack(corridor().lumps(REJECT=b"\4\0\0\0")),
    }
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
            (tmp_path / name).write_bytes(data)

    source = tmp_path / ("a.zip" if zipped else "a.wad")
    assert build(source, in_place=True).ok
    data = source.read_bytes()
    if zipped:
        data = zipfile.ZipFile(io.BytesIO(data)).read("a.wad")
    assert picture(unpack(data)) == expected


def furnished_room():
    """Room 0 opens on hall 1. It holds steps 2 and 3, with pedestal 4 on 3, and ledge 5 by a wall.

    +---+-----------------+------+
    | 5 | +---+-------+   |      |
    |   | | 2 | 3 [4] | 0 |  1   |
    |   | +---+-------+   |      |
    +---+-----------------+------+
    """
    sketch = Sketch()
    for west, east, sector in ((-64, 0, 5), (0, 512, 0), (512, 768, 1)):
        sketch.line((west, 256), (east, 256), sector).line((east, 0), (west, 0), sector)
    sketch.line((-64, 0), (-64, 256), 5).line((768, 256), (768, 0), 1)
    sketch.line((0, 0), (0, 256), 0, 5).line((512, 0), (512, 256), 1, 0)

    for west, east, sector in ((64, 128, 2), (128, 320, 3)):
        sketch.line((west, 192), (east, 192), sector, 0).line((east, 64), (west, 64), sector, 0)
    sketch.line((64, 64), (64, 192), 2, 0).line((320, 192), (320, 64), 3, 0)
    sketch.line((128, 64), (128, 192), 3, 2)
    return sketch.box(200, 100, 240, 140, 4, 3)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("SAFE 1 0", "...... #.###. ...... ...... ...... #.###."),
        ("SAFE 1 0 2 3 4", "...... #.###. ...... ...... ...... #.###."),
        ("NOPROCESS\nSAFE 1 0", "...... #.###. ...... ...... ...... #.###."),
        ("BLIND 1 0", ".#...# ...... .#...# .#...# .#...# ......"),
        ("BLIND 2 1", "...... .....# ...... ...... ...... ......"),
        ("LENGTH 2", "...... .....# ...... ...... ...... .#...."),
        ("SAFE 1 0\nPERFECT", "...... #..... #..... #..... #..... #....."),
        ("SAFE 1 0\nPROCESS 3", "...... #.#... ...... #.#... #.#... #.#..."),
        ("BLIND 1 3", "...... ...... ...... ###..# ###..# ......"),
        ("SAFE 1 0\nBLIND 0 2", "...... #.###. ###### ...... ...... #.###."),
    ],
)
def test_enclosed_sectors_are_one_with_their_room(rules, expected):
    lumps = built(furnished_room().lumps(REJECT=bytes(5)), rules=rules)
    assert picture(lumps, 6) == expected


def pairs_along_rays(sketch, is_allowed, seed):
    """Flag the pairs that random rays join, if `is_allowed` passes the (line, from front) list."""
    rng = np.random.default_rng(seed)
    points = np.array(list(sketch.vertices), float)
    starts = points[[line.v1 for line in sketch.lines]]
    ends = points[[line.v2 for line in sketch.lines]]

    seen = np.eye(sketch.sector_count, dtype=bool)
    for origin, towards in rng.uniform(points.min(), points.max(), (1500, 2, 2)):
        heading = towards - origin
        normal = [-heading[1], heading[0]]
        one, other = (starts - origin) @ normal, (ends - origin) @ normal
        met = np.flatnonzero(one * other < 0)
        places = starts[met] + (ends - starts)[met] * (one / (one - other))[met, None]
        crossings = [(n, one[n] > 0) for n in met[np.argsort(places @ heading)]]

        for first, (number, from_front) in enumerate(crossings):
            looker = sketch.lines[number].front if from_front else sketch.lines[number].back
            for last in range(first, len(crossings)):
                line = sketch.lines[crossings[last][0]]
                if line.back is None or not is_allowed(crossings[first : last + 1]):
                    break
                seen[looker, line.back if crossings[last][1] else line.front] = True
    return seen


@pytest.mark.parametrize("seed", range(4))
def test_path_options_hide_no_pair_that_an_allowed_ray_joins(seed):
    sketch = mesh(seed, 5)
    clear = [n for n, line in enumerate(sketch.lines) if line.back not in (None, line.front)]
    *left, first, second = np.random.default_rng(seed).permutation(clear)[:18].tolist()
    rules = "".join(f"LEFT {line}\n" for line in left) + f"BLOCK {first} {second}"

    def is_allowed(crossings):
        is_blocked = {first, second} <= {line for line, _ in crossings}
        return not is_blocked and not any(front and line in left for line, front in crossings)

    def table(**options):
        return unpack_seen(dict(built(sketch.lumps(), **options))["REJECT"], sketch.sector_count)

    seen = table(rules=rules)
    assert not (pairs_along_rays(sketch, is_allowed, seed) & ~seen).any()
    assert (table() & ~seen).any()


def test_a_path_option_follows_rays_from_its_own_line_alone(monkeypatch):
    sketch = corridor()
    for place in range(20):
        sketch.box(410 + 4 * place, 10, 412 + 4 * place, 50, 5 + place, 4)

    followed = []
    follow = flow._follow_bundles

    def counting(mesh, regions, gates, walls, edges, *rest):
        followed.extend(edges)
        follow(mesh, regions, gates, walls, edges, *rest)

    monkeypatch.setattr(flow, "_follow_bundles", counting)
    built(sketch.lumps(), rules="LEFT 0")
    assert 1 <= len(followed) <= 3  # partitions may cut the line
