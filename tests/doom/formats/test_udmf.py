import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeforge import FileError, MapError, Textmap
from nodeforge.doom.checks.udmf import check_keys
from nodeforge.doom.formats.maps import find_maps
from nodeforge.doom.formats.wad import read_wad
from tests.support.sketch import Sketch, pillar_grid, platform_room
from tests.support.wads import built, checked, faults, pack, rebuild, rebuild_all, unpack

CLEAN = platform_room().text()


def udmf(text, **more):
    return platform_room().lumps("udmf", TEXTMAP=text, **more)


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.decode().encode("utf-16"),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.upper(),
        re.sub(rb"\s", b"", CLEAN) + b"\0\x1a",
        CLEAN.replace(b"\n", b" // } x = 1;\n").replace(b"=", b"/* { ** */=/**/") + b"//",
        CLEAN.replace(b"{", '{ comment = "\\" } // é \\\\"; user_x = keyword;'.encode()),
        CLEAN.replace(b"{", b'{ comment = "' + b"\xe9" * 100_000 + b'";', 1),
        CLEAN.replace(b"512.0", b"5.12E+2")
        .replace(b"= 0.0", b"= 1e-09")
        .replace(b"150.0", b"+0x96"),
        CLEAN.replace(b"301.0", b"301." + b"0" * 400 + b"1").replace(b"v1 = 3", b"v1 = 3.0"),
        b"editor = 3; portal { x = 5; v1 = 9; }" + CLEAN,
    ],
    ids=range(11),
)
def test_text_as_people_save_it_gives_the_same_nodes_and_keeps_its_bytes(text):
    lumps = dict(built(udmf(text)))
    assert (lumps["TEXTMAP"], lumps["ZNODES"]) == (text, dict(built(udmf(CLEAN)))["ZNODES"])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"a = 1;\nvertex { x = 1\ny = 2; }", "line 2, column 15: a ;"),
        (b"vertex { x = ; }", "line 1, column 14: a number"),
        (b"vertex { x = 1e; }", "column 14: a number"),
        (b"vertex { x = -.; }", "column 14: a number"),
        (b"vertex { x 1; }", "column 12: = or {"),
        (b"vertex {\nthing { }", "line 2, column 1: a block starts inside"),
        (b"vertex { x = 1;", "ends inside a block"),
        (b'\n\n a = "b\\', "line 3, column 6: this string"),
        (b"a = 1; /* b */ /*/", "column 16: this comment"),
        (b"}", "column 1: a key"),
        (CLEAN.replace(b"y = 512.0", b"y = 40000", 1), r"vertex 1 is at \(0, 40000\)"),
        (CLEAN.replace(b"y = 512.0", b"y = 1e999", 1), r"vertex 1 is at \(0, inf\)"),
        (CLEAN.replace(b"y = 512.0", b"y = nan", 1), "vertex 1: y must be a number"),
        (CLEAN.replace(b"y = 512.0;", b"", 1), "vertex 1 has no y"),
        (CLEAN.replace(b"v1 = 3", b"v1 = 4294967296"), "linedef 3 uses vertex 4294967296"),
        (CLEAN.replace(b"v1 = 3", b"v1 = 1.5"), "linedef 3: v1 must be an integer"),
    ],
    ids=range(16),
)
def test_a_fault_says_where_it_is_and_the_map_stays(text, complaint):
    lumps, report = rebuild(udmf(text))
    assert re.search(complaint, report.cause) and lumps == udmf(text)


def test_a_map_without_endmap_fails():
    assert "no ENDMAP" in rebuild(udmf(CLEAN)[:-1])[1].cause


@pytest.mark.parametrize("name", ["doom", "Heretic", "hexen", "strife", "dsda", "eternity", "new"])
def test_every_namespace_builds_and_an_unknown_one_says_so(name):
    lumps, report = rebuild(udmf(platform_room().text(name)))
    assert (checked(lumps).findings, bool(report.notices)) == ([], name == "new")


def test_other_lumps_stay_in_place_and_optional_ones_are_built_only_if_there_or_asked_for():
    source = udmf(CLEAN, BEHAVIOR=b"1", REJECT=b"", FOO=b"2", LIGHTMAP=b"3")
    source.insert(3, ("FOO", b"0"))
    lumps, report = rebuild(source)
    assert lumps[:-2] == [(n, b"\0" if n == "REJECT" else d) for n, d in source[:-1]]
    assert [name for name, _ in lumps[-2:]] == ["ZNODES", "ENDMAP"]
    assert "LIGHTMAP" in report.warnings[0]
    assert dict(built(source, blockmap="regular"))["BLOCKMAP"]


def test_fractions_turn_the_old_xgln_into_xgl3():
    fractional = Sketch().box(0.5, 0, 64, 64).lumps("udmf", ZNODES=b"ZGLN")
    assert rebuild(fractional)[1].nodes == "zgl3"
    assert rebuild(udmf(CLEAN, ZNODES=b"ZGLN"))[1].nodes == "zgln"


def test_more_than_65535_lines_turn_xgln_into_xgl2():
    lumps, report = rebuild(pillar_grid(128, 128).lumps("udmf", ZNODES=b"XGLN"))
    assert report.nodes == "xgl2" and not faults(lumps)


def test_any_key_is_a_column_with_its_default():
    textmap = Textmap(
        b'namespace = "DSDA"; linedef { alpha = 0.5; user_a = true; arg0str = "a\\"b"; }'
        b"thing { id = 010; } linedef { id = 0x10; alpha = 0; user_b = 2.5; }"
    )
    assert (textmap.namespace, textmap.count("linedef"), textmap.count("sector")) == ("dsda", 2, 0)
    expected = {
        "id": [-1, 16],
        "Alpha": [0.5, 0.0],
        "arg0str": ['a"b', ""],
        "blocking": [False, False],
        "user_a": [True, False],
        "user_b": [0.0, 2.5],
    }
    assert {key: textmap.column("linedef", key).tolist() for key in expected} == expected
    assert textmap.column("linedef", "user_b", 9.0).tolist() == [9, 2.5]
    assert [textmap.column("thing", key)[0] for key in ("id", "gravity")] == [8, 1]
    with pytest.raises(MapError, match="linedef 0: alpha must be an integer"):
        textmap.column("linedef", "alpha", 0)


def test_check_warns_of_a_wrong_type_or_unknown_key_in_a_dsda_map():
    odd = b"vertex { x = 1; y = 1; zfloor = 2; user_a = 1; } thing { dm = 1; }"
    assert checked(built(udmf(CLEAN + odd))).findings == []
    found = checked(built(udmf(platform_room().text("dsda") + odd))).findings
    assert [(f.code, f.message.split(",")[0], f.message.split(": ")[1]) for f in found] == [
        ("unknown-key", "vertex 8", "zfloor is not a key of the dsda namespace"),
        ("key-type", "thing 1", "dm should be true or false"),
    ]


def mutated(data, edits):
    for place, drop, insert in edits:
        at = place % (len(data) + 1)
        data = data[:at] + insert + data[at + (len(insert) if drop is None else drop) :]
    return data


def survives(lumps):
    result, report = rebuild_all(lumps)
    assert not [each.cause for each in report.maps if "broke down" in each.cause]
    for source in (lumps, result) if report.maps else ():
        checked(source)


tokens = st.sampled_from(
    [b"/*", b"*/", b"//", b'"', b"\\", b"{", b"}", b"-", b"9" * 30, b"e9", b"0x"]
)
places = st.integers(0, 1 << 16)


@settings(max_examples=400)
@given(
    st.lists(
        st.tuples(places, st.sampled_from([0, 1, 9, 9999]), tokens | st.binary(max_size=2)),
        max_size=3,
    )
)
def test_fuzzed_text_builds_or_fails_with_a_message(edits):
    survives(udmf(mutated(CLEAN, edits)))


@settings(max_examples=150)
@pytest.mark.parametrize(
    ("kind", "options"),
    [("doom", {"gl": "v2"}), ("hexen", {"gl": "xgl3"}), ("psx", {}), ("doom64", {})],
)
@given(
    edits=st.lists(
        st.tuples(places, st.none(), st.binary(min_size=1, max_size=4)), min_size=1, max_size=6
    )
)
def test_a_fuzzed_wad_builds_or_fails_with_a_message(kind, options, edits):
    data = mutated(pack(built(platform_room().lumps(kind), **options)), edits)
    try:
        find_maps(read_wad(data).lumps)
    except FileError:
        return
    survives(unpack(data))


# For each name, another with the same 64-bit hash.
TWINS = {
    "x": "lssmopjqlmpkhpjlhi",
    "true": "jifriimlmjngnqondt",
    "false": "knnppfjqjjmjonnner",
    "vertex": "jslpmtlgolrlnnongj",
}


def test_a_key_is_not_taken_for_another_with_its_hash():
    text = f"vertex {{ x = 1; {TWINS['x']} = 2; }}".encode()
    assert Textmap(text).column("vertex", "x").tolist() == [1]

    (unknown,) = check_keys(text)
    assert f"{TWINS['x']} is not a key" in unknown.message


def test_a_block_is_not_taken_for_another_with_its_hash():
    assert Textmap(f"vertex {{}} {TWINS['vertex']} {{}}".encode()).count("vertex") == 1


@pytest.mark.parametrize("keyword", [TWINS["true"], TWINS["false"]])
def test_a_keyword_is_not_taken_for_a_boolean_with_its_hash(keyword):
    textmap = Textmap(f"thing {{ user_mood = {keyword}; }}".encode())
    assert textmap.column("thing", "user_mood").tolist() == [keyword]
