import re
from pathlib import Path

import pytest

from nodeforge.doom.formats.node_formats import MAGIC_SIZE, NODE_FORMATS

MANUAL = Path(__file__).parents[3] / "docs/formats.md"

each_format = pytest.mark.parametrize("row", NODE_FORMATS.values(), ids=list(NODE_FORMATS))


def table_in_manual():
    """Return the cells of each named format's line in the table under "Nodes"."""
    section = MANUAL.read_text().split("\n## Nodes\n")[1].split("\n## ")[0]
    lines = re.findall(r"(?m)^\| `(\w+)` \|(.*)\|$", section)
    return {name: [cell.strip(" `") for cell in cells.split("|")] for name, cells in lines}


def lumps_of(row):
    if row.home == "map":
        return "SEGS, SSECTORS, NODES"
    if row.home == "gl":
        return "GL_VERT, GL_SEGS, GL_SSECT, GL_NODES"
    return "SSECTORS, or ZNODES in UDMF" if row.closed else "NODES"


def test_the_manual_lists_every_format_in_order():
    assert list(table_in_manual()) == list(NODE_FORMATS)


@each_format
def test_the_manual_agrees_with_the_row(row):
    lumps, notes, wider, _ = table_in_manual()[row.name]

    assert lumps == lumps_of(row)
    assert wider == row.wider
    assert ("Partitions may be fractional" in notes) == (not row.whole_partitions)

    limit_of = {"lines": 256 ** row.seg["line"].itemsize - 1, "subsectors": row.leaf_flag - 1}
    if "first" in row.subsector.names:
        limit_of["segs"] = 256 ** row.subsector["first"].itemsize - 1
    for number, what in re.findall(r"([0-9,]+) (lines|segs|subsectors)", notes):
        assert number == f"{limit_of[what]:,}"


@each_format
def test_falling_back_to_wider_formats_comes_to_an_end(row):
    tried = [row.name]
    while row.wider:
        row = NODE_FORMATS[row.wider]
        assert row.name not in tried
        tried.append(row.name)


@pytest.mark.parametrize("name", [name for name, row in NODE_FORMATS.items() if row.fractional])
def test_a_fractional_form_holds_fractional_partitions_in_the_same_lump(name):
    row = NODE_FORMATS[name]
    fractional = NODE_FORMATS[row.fractional]

    assert not fractional.whole_partitions
    assert lumps_of(fractional) == lumps_of(row)


def test_no_two_formats_start_alike():
    marks = [row.list_magic or row.magic[:MAGIC_SIZE] for row in NODE_FORMATS.values()]
    marks = [mark for mark in marks if mark]
    assert len(set(marks)) == len(marks)
