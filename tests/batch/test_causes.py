"""Totals by cause and by outcome, and the console's closing summary."""

import pytest

from nodeforge.batch.causes import MAX_CAUSES, Causes, Note, cause_key
from nodeforge.cli.printer import BuildPrinter
from nodeforge.reports import FileReport, MapReport

# The messages of each group have one cause, and no two groups have the same.
GROUPS = [
    [
        "linedef 1 uses vertex 9, but the map has only 4. Redraw that line in your editor.",
        "linedef 2201 uses vertex 65535, but the map has only 1,204. Redraw that line in your "
        "editor.",
    ],
    [
        "linedef 3: no length, so no seg. Delete it.",
        "linedefs 3, 7, 9 and 12 more: no length, so no seg. Delete it.",
    ],
    ["linedef 3: no front side. Flip or delete it."],
    [
        "cannot write out/a.wad: No space left on device. Check the folder.",
        "cannot write My Maps/it's: big (2).wad: No space left on device. Check the folder.",
    ],
    ["cannot write out/a.wad: Permission denied. Check the folder."],
    [
        "lump 3 (E1M1, 10 bytes at byte 12) lies outside the file's 9 bytes.",
        "lump 40 (d_runnin, 999 bytes at byte -4) lies outside the file's 1200 bytes.",
    ],
    ["it has no SIDEDEFS lump.", "it has no VERTEXES lump."],
    [
        "linedefs 2 and 260 overlap at (-330, 187).",
        "linedefs 5 and 6 overlap at (0, 1.5); linedefs 7 and 8 overlap at (2, 4); "
        "`nodeforge check` finds 6 more.",
    ],
    ["BLOCKMAP is cut short."],
    ["REJECT is cut short."],
    ["thing 1 is at (-40000, 3.5), too far.", "thing 77 is at (1e+09, 0), too far."],
    ["no map matches e1m*.", "no map matches MAP07."],
    ["my map.rej line 3: there is no sector 9.", "b.rej line 12: there is no sector 400."],
    ["it broke down (KeyError: 'a'). Report.", "it broke down (KeyError: other (x)). Report."],
    ["it broke down (IndexError: 'a'). Report."],
]


@pytest.mark.parametrize("messages", GROUPS)
def test_other_numbers_and_names_make_no_other_cause(messages):
    others = {cause_key(group[0]) for group in GROUPS if group is not messages}
    (key,) = {cause_key(message) for message in messages}
    assert key not in others


def test_the_number_of_causes_is_bounded_and_no_map_goes_uncounted():
    causes = Causes()
    for number in range(MAX_CAUSES + 50):
        causes.add([Note("warning", "text", code=str(number))], "a.wad", is_file=False)

    found = causes.worst_first()
    assert len(found) == MAX_CAUSES + 1
    assert (found[0].maps, found[0].wording) == (50, "other causes: text")


def test_the_closing_summary_goes_by_cause_and_counts_no_resumed_map_as_built(capsys):
    first, second = GROUPS[1]
    new = [
        MapReport(name="MAP01", warnings=[first, second]),
        MapReport(name="MAP02", warnings=[second, "a floor moves."], changes=["a floor moves."]),
    ]
    old = [MapReport(name="E1M1"), MapReport(name="E1M2", status="failed", cause="it is bad.")]

    printer = BuildPrinter(quiet=False, brief=True)
    printer.print_file(FileReport(path="new.wad", maps=new, warnings=["it has demos."]))
    printer.print_file(FileReport(path="old.wad", maps=old, resumed=True))
    printer.print_totals()

    assert capsys.readouterr().out.splitlines() == [
        "1 map failed, 2 maps built, 1 map done by an earlier run",
        "   1 map  error    it is bad.",
        "   1 map  change   a floor moves.",
        f"  2 maps  warning  e.g. {first}",
        "  1 file  warning  it has demos.",
    ]
