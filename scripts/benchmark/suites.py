"""The comparisons that docs/performance.md reports."""

import functools
import statistics
import timeit
from collections.abc import Callable

from benchmark.inputs import thousand_maps
from benchmark.measure import Bench, Row, compare, print_table
from nodeforge.formats.levels import read_level
from nodeforge.pipeline.wad import maps_in

OURS = "nodeforge build {in} -o {out}"
ZDBSP = "zdbsp -R {in} -o {out}"


def one_wad(bench: Bench) -> None:
    """Nodes and blockmap of one WAD: tree quality, and time with start-up in it."""
    commands = [
        ZDBSP,
        f"{OURS} --reject zero",
        f"{OURS} --reject zero --jobs 1",
        "vigilantbsp -rz -bo=0 {in} -o {out}",
        "glbsp -normal -xr {in} -o {out}",
        "elfbsp {in} -o {out}",
    ]
    for source in bench.inputs or [bench.freedoom / "freedoom2.wad"]:
        compare(source.name, bench.race(source.resolve(), commands))


def thousand(bench: Bench) -> None:
    """Throughput, with start-up spread over many maps."""
    source = thousand_maps(bench.freedoom, bench.folder / "thousand.wad")
    commands = [ZDBSP, f"{OURS} --reject zero --jobs 1", f"{OURS} --reject zero --jobs 2"]
    compare("1,000 maps", bench.race(source, commands), judged=False)


def gl_nodes(bench: Bench) -> None:
    """The same with closed subsectors."""
    source = thousand_maps(bench.freedoom, bench.folder / "thousand.wad")
    commands = [f"{ZDBSP} -x -X", f"{OURS} --reject zero --nodes xgln --jobs 1"]
    compare("1,000 maps, XGLN", bench.race(source, commands), judged=False)


def textmap(bench: Bench) -> None:
    """From TEXTMAP's bytes to a validated level, in this process."""
    rows: list[Row] = []
    for path in bench.inputs:
        source = maps_in(path.read_bytes())[0]
        times = timeit.repeat(
            functools.partial(read_level, source), number=1, repeat=bench.rounds + 1
        )
        megabytes, seconds = len(source.data("TEXTMAP")) / 1e6, statistics.median(times[1:])
        rows.append({"file": path.name, "MB": megabytes, "s": seconds, "MB/s": megabytes / seconds})
    print_table("Reading TEXTMAP", rows)


SUITES: dict[str, Callable[[Bench], None]] = {
    "wad": one_wad,
    "thousand": thousand,
    "gl": gl_nodes,
    "textmap": textmap,
}
