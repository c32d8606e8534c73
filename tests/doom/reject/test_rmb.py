import io
import zipfile

import numpy as np
import pytest

from nodeforge import FileError, Options, build
from nodeforge.doom.model.reject import unpack_seen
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
