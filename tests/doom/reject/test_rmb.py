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


def picture(lumps):
    """One word for each looker, with a # for each sector that it cannot see."""
    return " ".join(map("".join, np.where(unpack_seen(dict(lumps)["REJECT"], 5), ".", "#")))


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
    "line", ["B 1 (1)", "BLIND (1)", "BLIND 1 (1", "LINE 1 2", "INVERT LINE 1", "?"]
)
def test_a_syntax_fault_names_its_line(line):
    with pytest.raises(FileError, match=r"test\.rej line 3: "):
        rebuild(corridor().lumps(), rules=f"# first\r\n\r\n{line}")


@pytest.mark.parametrize("line", ["BLIND 1 (5)", "LINE 5", "LEFT 99", "GROUP 9 (1)", "NOPROCESS"])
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
