import pytest

from nodeforge import MapError, UsageError
from nodeforge.cli.main import main
from tests.doom.reject.test_sight import horseshoe
from tests.support.wads import built, pack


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
