import struct
import zlib

import pytest

from nodeforge import Options, build, check
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.options import CHOICES
from tests.support.installed import freedoom_map
from tests.support.peers import peer
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import (
    built,
    checked,
    codes,
    faults,
    pack,
    rebuild,
    replaced,
    stored,
    unpack,
)


def two_triangles():
    """A square whose diagonal, linedef 0, is the only partition there can be."""
    sketch = Sketch().line((0, 0), (256, 256), 0, 1)
    sketch.line((256, 256), (256, 0)).line((256, 0), (0, 0))
    return sketch.line((0, 0), (0, 256), 1).line((0, 256), (256, 256), 1)


# v1, v2, linedef, side, partner
SEGS = [(0, 1, 0, 0, 3), (1, 2, 1, 0, -1), (2, 0, 2, 0, -1)]
SEGS += [(1, 0, 0, 1, 0), (0, 3, 3, 0, -1), (3, 1, 4, 0, -1)]
BOXES = struct.pack("<8h", *[256, 0, 0, 256] * 2)
N28 = struct.pack("<4h", 0, 0, 256, 256) + BOXES + struct.pack("<2H", 0x8000, 0x8001)
N32 = N28[:-4] + struct.pack("<2I", 0x80000000, 0x80000001)


def rows(code, picks):
    return b"".join(struct.pack(code, *[seg[pick] for pick in picks]) for seg in SEGS)


@pytest.mark.parametrize(
    ("name", "vertices", "segs", "subsectors", "nodes"),
    [
        ("v1", b"", rows("<5h", range(5)), struct.pack("<4H", 3, 0, 3, 3), N28),
        (
            "v3",
            b"gNd2",
            b"gNd3" + rows("<2i2hi", range(5)),
            b"gNd3" + struct.pack("<4I", 3, 0, 3, 3),
            N28,
        ),
        ("v4", b"gNd4", rows("<2i2h", range(4)), struct.pack("<HIHI", 3, 0, 3, 3), N32),
        ("v5", b"gNd5", rows("<2i2hi", range(5)), struct.pack("<4I", 3, 0, 3, 3), N32),
    ],
)
def test_gl_lumps_are_the_bytes_of_their_specification(name, vertices, segs, subsectors, nodes):
    lumps = built(two_triangles().lumps(), gl=name)
    names = ["GL_VERT", "GL_SEGS", "GL_SSECT", "GL_NODES"]
    assert lumps[12:] == list(zip(names, (vertices, segs, subsectors, nodes), strict=True))
    checksum = zlib.adler32(dict(lumps)["VERTEXES"] + dict(lumps)["LINEDEFS"])
    assert lumps[11][0] == "GL_MAP01" and b"CHECKSUM=0x%08x" % checksum in lumps[11][1]


def test_zgl2_is_the_bytes_of_its_specification():
    data = dict(built(two_triangles().lumps(), nodes="zgl2"))["SSECTORS"]
    body = struct.pack("<6I", 4, 0, 2, 3, 3, 6) + rows("<3iB", (0, 4, 2, 3)) + b"\1\0\0\0" + N32
    assert (data[:4], zlib.decompress(data[4:])) == (b"ZGL2", body)


@pytest.mark.parametrize(("name", "code", "flag"), [("v3", "<2I8x", 30), ("v4", "<2I4x", 31)])
def test_a_new_vertex_carries_its_formats_flag(name, code, flag):
    data = dict(built(platform_room().lumps(), gl=name))["GL_SEGS"].removeprefix(b"gNd3")
    assert min(v for seg in struct.iter_unpack(code, data) for v in seg if v > 7) == 1 << flag


def test_xbm1_is_the_bytes_of_its_specification():
    lumps = built(Sketch().box(-8, 0, 100, 100).lumps(), blockmap="xbm1")
    words = (-8 << 16, 0, 1, 1, 5, 0, 0, 1, 2, 3, -1)
    assert dict(lumps)["BLOCKMAP"] == b"XBM1\0\0\0\0" + struct.pack("<11i", *words)
    assert rebuild(lumps)[1].blockmap == "regular"


@pytest.mark.parametrize("gl", CHOICES["gl"][3:])
def test_a_second_tree_is_checked_rebuilt_kept_and_removed(gl):
    lumps = built(platform_room().lumps(), gl=gl)
    result = checked(lumps)
    assert result.gl == gl
    assert [each.code for each in result.findings] == ["gl-version"] * (gl in ("v1", "v4"))
    assert built(lumps) == built(lumps, gl="keep") == built(lumps, nodes="keep") == lumps
    assert (
        checked(built(lumps, gl="none")).gl
        == checked(built(lumps, gl="none", nodes="keep")).gl
        == ""
    )


def test_a_second_tree_with_no_place_left_is_removed_with_a_notice():
    lumps, report = rebuild(built(platform_room().lumps(), gl="xgln"), nodes="regular")
    assert lumps == built(platform_room().lumps()) and "removed" in report.notices[0]


def test_stale_gl_lumps_are_rebuilt_wherever_they_stand():
    stale = built(two_triangles().lumps(), gl="v5")[11:]
    lumps = built([*platform_room().lumps(), ("TEXT", b"1"), *stale])
    assert lumps == [*built(platform_room().lumps(), gl="v5"), ("TEXT", b"1")]
    assert "--gl keep" in rebuild([*platform_room().lumps(), *stale], gl="keep")[1].cause


def test_a_long_name_gets_a_gl_level_marker():
    name, text = built(platform_room().lumps(name="LONGNAME"), gl="v2")[11]
    assert name == "GL_LEVEL" and text.startswith(b"LEVEL=LONGNAME\n")


def test_a_gwa_holds_the_gl_lumps_and_keeps_those_of_other_maps(tmp_path):

    wad, gwa = tmp_path / "a.wad", tmp_path / "a.gwa"
    wad.write_bytes(pack(platform_room().lumps() + two_triangles().lumps(name="LONGNAME")))
    build(wad, in_place=True, options=Options(gwa=True))
    build(wad, in_place=True, options=Options(gwa=True, gl="v5", maps="MAP01"))
    assert len(unpack(wad.read_bytes())) == 22 and len(unpack(gwa.read_bytes())) == 10
    found = [(m.gl, [each.code for each in m.findings]) for m in check(wad).files[0].maps]
    assert found == [("v5", ["no-exit"]), ("v2", [])]

    # A later build renews it without being asked.
    (file,) = build(wad, in_place=True, options=Options(nodes="xnod")).files
    assert not file.warnings
    assert all("gl-rebuilt" in [said.code for said in each.messages] for each in file.maps)


@pytest.mark.parametrize(
    ("code", "word", "value"),
    [
        ("open-outline", 1, 2),
        ("bad-partner", 4, 1),
        ("no-partner", 4, -1),
        ("miniseg-first", 2, -1),
    ],
)
def test_check_finds_damage_to_gl_segs(code, word, value):
    lumps = built(two_triangles().lumps(), gl="v2")
    data = bytearray(dict(lumps)["GL_SEGS"])
    struct.pack_into("<h", data, 2 * word, value)
    assert code in codes(replaced(lumps, GL_SEGS=bytes(data)))


def test_check_finds_a_subsector_that_runs_backward():
    lumps = built(two_triangles().lumps(), gl="v2")
    backward = struct.pack("<15h", 0, 2, 2, 0, -1, 2, 1, 1, 0, -1, 1, 0, 0, 0, -1)
    damaged = replaced(lumps, GL_SEGS=backward + dict(lumps)["GL_SEGS"][30:])
    assert {"anticlockwise", "sector-area"} <= codes(damaged)


@pytest.mark.parametrize(
    ("program", "flags", "nodes", "gl"),
    [
        ("zdbsp", ["-X"], "xnod", ""),
        ("zdbsp", ["-Z"], "znod", ""),
        ("zdbsp", ["-g"], "regular", "v2"),
        ("zdbsp", ["-g", "-X"], "xnod", "xgln"),
        ("zdbsp", ["-x", "-z"], "zgln", ""),
        *[("glbsp", [f"-v{n}"], "regular", f"v{n}") for n in (2, 3)],
        ("glbsp", ["-v5"], "regular", "v5"),
    ],
)
def test_what_other_builders_write_is_read(tmp_path, program, flags, nodes, gl):
    lumps = peer(program, tmp_path, freedoom_map("MAP01"), *flags)
    assert (checked(lumps).nodes, checked(lumps).gl) == (nodes, gl)
    assert faults(lumps) <= {"blockmap-missing"}
    assert stored(lumps, NODE_FORMATS[gl or nodes])[1].subsector_count > 100


def test_the_malformed_v5_of_zdbsp_is_a_fault(tmp_path):
    assert "bad-nodes" in faults(peer("zdbsp", tmp_path, freedoom_map("MAP01"), "-g", "-5"))
