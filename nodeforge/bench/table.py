"""Results as tables, in Markdown that also lines up on a terminal."""

from collections.abc import Sequence

from nodeforge.bench.results import Benchmark, FileResults, MapResult, Result
from nodeforge.core.wording import counted

Row = dict[str, str | float]


def as_text(text: str) -> str:
    """Escape the characters that would move the cursor, or that have no picture."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)


def table_lines(rows: Sequence[Row]) -> list[str]:
    """Lay out rows under their keys. A row may lack some."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    body = [[_cell(row.get(name, "")) for name in names] for row in rows]
    lines = [names, ["---"] * len(names), *body]

    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return as_text(value).replace("|", r"\|")
    return f"{value:,.0f}" if value == int(value) or value >= 1000 else f"{value:.2f}"


def file_lines(file: FileResults) -> list[str]:
    """Return one WAD's table, and under it the cause of each failure."""
    rows = []
    for result in file.results:
        row: Row = {"builder": result.builder, "verdict": result.outcome}
        if result.is_measured:
            row |= _measures([result], [file.results[0]])

        faults = sorted({code for each in result.maps for code in each.faults})
        if faults:
            row["faults"] = ", ".join(faults)
        rows.append(row)

    lines = [f"{file.path}: {counted(file.lines, 'linedef')}", "", *table_lines(rows), ""]
    causes = [f"{result.builder}: {result.cause}" for result in file.results if result.cause]
    return [*lines, *causes, ""] if causes else lines


def total_lines(benchmark: Benchmark) -> list[str]:
    """Return the table of each builder's verdicts and totals."""
    shared = benchmark.shared_files()
    ours = [file.results[0] for file in shared]

    rows = []
    for index, builder in enumerate(benchmark.builders):
        counts = benchmark.outcomes(index).most_common()
        verdicts = ", ".join(f"{count:,} {outcome}" for outcome, count in counts)
        row: Row = {"builder": builder.label, "verdicts": verdicts}

        results = [file.results[index] for file in shared]
        if results and results[0].is_measured:
            row |= _measures(results, ours)
        rows.append(row)

    title = f"All {len(benchmark.files):,} WADs"
    if len(shared) < len(benchmark.files):
        title += f", with figures for the {len(shared):,} that every working builder finished"
    return [title, "", *table_lines(rows)]


def _measures(results: Sequence[Result], ours: Sequence[Result]) -> Row:
    """Return the cells that measure one builder on some WADs, beside nodeforge on the same."""
    seconds = sum(result.seconds or 0 for result in results)
    our_seconds = sum(result.seconds or 0 for result in ours)
    cpu_seconds = sum(result.cpu_seconds or 0 for result in results)
    maps = [each for result in results for each in result.maps]
    formats = {"+".join(filter(None, (each.nodes, each.gl))) for each in maps}

    return {
        "s": f"{seconds:.3f}",
        "speed": f"{our_seconds / seconds:.2f}x" if our_seconds else "",
        "CPU s": f"{cpu_seconds:.3f}",
        "MB": round(max(result.megabytes or 0 for result in results)),
        "nodes": ", ".join(sorted(formats - {""})),
        "segs": sum(each.tree_figure("segs") for each in maps) or "",
        "depth": _mean_depth(maps),
        "hidden": _hidden_share(maps),
    }


def _mean_depth(maps: Sequence[MapResult]) -> str:
    """Write the mean number of nodes above a subsector."""
    subsectors = sum(each.tree_figure("subsectors") for each in maps)
    depths = sum(each.tree_figure("mean_depth") * each.tree_figure("subsectors") for each in maps)
    return f"{depths / subsectors:.2f}" if subsectors else ""


def _hidden_share(maps: Sequence[MapResult]) -> str:
    """Write the share of sector pairs that REJECT hides, which shows who computed sight."""
    with_reject = [each.figures for each in maps if "visible_pairs" in each.figures]
    pairs = sum(figures["sectors"] ** 2 for figures in with_reject)
    visible = sum(figures["visible_pairs"] for figures in with_reject)
    return f"{1 - visible / pairs:.0%}" if pairs else ""
