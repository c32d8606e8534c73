"""Text outside UDMF's grammar that ZDoom's or DSDA-Doom's parser takes."""

import re

import pytest

from nodeforge import MapError, Textmap
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, faults

CLEAN = platform_room().text()


def udmf(text):
    return platform_room().lumps("udmf", TEXTMAP=text)


@pytest.mark.parametrize(
    "statement",
    [
        "1 = true;",
        "-1 = 2; 1.5 = 3; 3d = 4;",
        '$mark = 1; a/b = 2; "two words" = 3; größe = 4;',
        "alpha = -Infinity; gravity = -inf; scale = +nan; scalex = -nan;",
        "alpha = 0.5f; id = 0ul; health = - 3; comment = 'a; }';",
        'user_a = -1.#IND00; user_b = -nan(ind); user_c = 1, "; }", 3; user_d = ;',
        'editor { x = 9; layer { "}" } 1 2 3 }',
        "#region doors {\n#endregion\n",
    ],
)
def test_an_odd_statement_in_every_block_changes_no_node(statement):
    odd = statement.encode()
    text = CLEAN.replace(b"{", b"{ " + odd) + odd

    lumps = built(udmf(text))
    assert dict(lumps)["TEXTMAP"] == text
    assert dict(lumps)["ZNODES"] == dict(built(udmf(CLEAN)))["ZNODES"]
    assert not faults(lumps)


def test_odd_spellings_have_zdooms_values():
    textmap = Textmap(
        b'vertex { "X" = - /* west */ 1.5f; "y z" = 9; y.z = 9; } "vertex" { x = 0x10L; y = 2u; }'
        b"thing { user_a = -Infinity; user_b = 'Imp'; }"
    )
    assert textmap.column("vertex", "x").tolist() == [-1.5, 16]
    assert textmap.column("vertex", "y").tolist() == [0, 2]
    assert textmap.column("thing", "user_a").tolist() == ["-Infinity"]
    assert textmap.column("thing", "user_b").tolist() == ["Imp"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("vertex { x = -Infinity; }", "x must be a number"),
        ("vertex { x = 1,5; }", "column 15: a ;"),
        ("sector { portalfloor = 1 2; }", "column 25: a ;"),
        ("vertex { user_a = 1 x = 2; }", "column 20: a ;"),
        ("vertex { user_a = 1 }", "column 20: a ;"),
        ("editor { layer { }", "ends inside a block"),
        ("linedef { \u00a0sideback = 1; }", "column 11: this name"),
        ("\u00a0vertex { }", "column 1: this name"),
    ],
)
def test_what_would_lose_a_value_is_still_refused(text, complaint):
    with pytest.raises(MapError, match=re.escape(complaint)):
        Textmap(text.encode()).column("vertex", "x")


@pytest.mark.parametrize(("floor", "ceiling"), [(1, -1), (-7, 7), (2, 3)])
def test_portals_of_opposite_numbers_do_not_cancel(floor, ceiling):
    sketch = Sketch().thing(50, 50)
    for sector in range(3):
        sketch.box(300 * sector, 0, 300 * sector + 200, 200, sector)

    portals = f"portalfloor = {floor}; portalceiling = {ceiling};".encode()
    text = re.sub(rb"sector\s*{", b"sector { " + portals, sketch.text("eternity"), count=2)

    # Only sector 2 is hidden from the others.
    assert dict(built(udmf(text), reject="full"))["REJECT"] == b"\xe4\0"
