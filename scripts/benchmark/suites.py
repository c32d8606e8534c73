"""The comparisons that docs/performance.md reports."""

from collections.abc import Callable

from benchmark.inputs import thousand_maps
from benchmark.measure import Bench, compare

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


SUITES: dict[str, Callable[[Bench], None]] = {"wad": one_wad, "thousand": thousand}
