"""How `--exclude` matches paths, and what `build` does with such files."""

import pytest

from nodeforge.batch.plan import is_excluded


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("*.wad", True),
        ("av.wad", True),
        ("doom2", True),
        ("doom2/", True),
        ("./levels/doom2", True),
        ("levels/*.wad", True),
        ("doom?/a*", True),
        ("doom", False),
        ("v.wad", False),
        ("*.zip", False),
        ("levels/av.wad", False),
        ("", False),
    ],
)
def test_a_glob_matches_whole_names_at_any_depth(glob, expected):
    assert is_excluded("levels/doom2/AV.WAD", [glob]) == expected
