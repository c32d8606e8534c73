"""Totals by cause and by outcome, and the console's closing summary."""

from nodeforge.batch.causes import MAX_CAUSES, Causes, Note
from nodeforge.cli.printer import BuildPrinter
from nodeforge.reports import FileReport, MapReport, Message, add_messages


def warning(code, text, severity="warning"):
    return Message(severity=severity, code=code, text=text)


def saying(report, *messages):
    add_messages(report, *messages)
    return report


def test_the_number_of_causes_is_bounded_and_no_map_goes_uncounted():
    causes = Causes()
    for number in range(MAX_CAUSES + 50):
        causes.add([Note("warning", "text", code=str(number))], "a.wad", is_file=False)

    found = causes.worst_first()
    assert len(found) == MAX_CAUSES + 1
    assert (found[0].maps, found[0].wording) == (50, "other causes: text")


def test_the_closing_summary_goes_by_cause_and_counts_no_resumed_map_as_built(capsys):
    first = warning("no-length", "linedef 3: no length.")
    second = warning("no-length", "quite other words.")
    moves = warning("floor-moved", "a floor moves.", "change")
    new = [
        saying(MapReport(name="MAP01"), first, second),
        saying(MapReport(name="MAP02"), second, moves),
    ]

    # What an older release stored has no codes.
    old = [MapReport(name="E1M1"), MapReport(name="E1M2", status="failed", cause="it is bad.")]

    printer = BuildPrinter(quiet=False, brief=True)
    printer.print_file(FileReport(path="new.wad", maps=new, warnings=["it has demos."]))
    printer.print_file(FileReport(path="old.wad", maps=old, resumed=True))
    printer.print_totals()

    assert capsys.readouterr().out.splitlines() == [
        "1 map failed, 2 maps built, 1 map done by an earlier run",
        "   1 map  error    it is bad.",
        "   1 map  change   floor-moved: a floor moves.",
        f"  2 maps  warning  no-length: e.g. {first.text}",
        "  1 file  warning  it has demos.",
    ]
