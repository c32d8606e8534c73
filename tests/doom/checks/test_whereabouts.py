"""A message must lead a mapper to the place, in an editor that shows no segs or subsectors."""

import re

import numpy as np
import pytest

from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, command, pack, rebuild, replaced

BUILT_RECORD = re.compile(r"\b(seg|subsector|node) \d")
JUMP_TARGET = re.compile(r"\b(linedef|sector) \d|\(-?[\d.]+, -?[\d.]+\)")


@pytest.mark.parametrize(
    ("options", "names"),
    [({}, ["SEGS", "SSECTORS", "NODES"]), ({"gl": "v2"}, ["GL_SEGS", "GL_SSECT", "GL_VERT"])],
)
def test_no_finding_names_a_bare_seg_subsector_or_node(options, names):
    good = built(platform_room().lumps(), **options)
    random = np.random.default_rng(1)

    seen = set()
    for name in names * 40:
        words = np.frombuffer(dict(good)[name], "<u2").copy()
        words[random.integers(len(words))] = random.choice([0, 1, 2, 5, 300, 0x8001])

        for found in checked(replaced(good, **{name: words.tobytes()}), rays=0).findings:
            # A lump that cannot be read has no place on the map.
            if BUILT_RECORD.search(found.message) and found.at:
                assert JUMP_TARGET.search(found.message), found.message
                seen.add(found.code)
    assert len(seen) >= 5


def test_a_build_warns_of_an_unclosed_sector():
    sketch = Sketch().box(0, 0, 256, 256)
    assert rebuild(sketch.lumps())[1].warnings == []

    del sketch.lines[1]
    warning = "sector 0 is not closed at vertex 1 (0, 256)."
    assert rebuild(sketch.lumps())[1].warnings == [warning]


def test_two_open_ends_that_mirror_each_other_do_not_cancel():
    sketch = Sketch().box(0, 0, 256, 256)
    del sketch.lines[3], sketch.lines[1]
    assert "not closed" in rebuild(sketch.lumps())[1].warnings[0]


def test_headroom_reads_as_room_that_is_left(tmp_path):
    (tmp_path / "a.wad").write_bytes(pack(built(platform_room().lumps())))
    printed = command("check", tmp_path / "a.wad").stdout
    assert re.search(r"vanilla has room for 32,\d{3} more blockmap words", printed)
