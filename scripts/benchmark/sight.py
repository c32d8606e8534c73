"""What full sight costs: beside other builders, and on generated maps."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.inputs import unbuilt
from benchmark.large import bare_map
from benchmark.measure import Bench, Result, print_table, quality
from nodeforge.bench.commands import OURS, program
from nodeforge.bench.table import Row
from nodeforge.options import Family

_PEERS = {
    "zokumbsp": "zokumbsp -n- -b- -rf {in} -o {out}",
    "vigilantbsp": "taskset -c 0 vigilantbsp -n- -b- {in} -o {out}",
}
_GENERATED: list[tuple[Family, int]] = [("rooms", 100_000), ("caves", 100_000), ("arena", 16_000)]
_LARGEST: tuple[Family, int] = ("arena", 50_000)


def reject(bench: Bench) -> None:
    """Full sight. Ours is the time that it adds to a build; the peers do nothing else."""
    peers = [line for name, line in _PEERS.items() if bench.peers and program(name)]
    for source in bench.inputs or [bench.wad]:
        bare = unbuilt(source.resolve(), bench.folder)
        print_table(f"{source.name}, REJECT", _added_times(bench, bare, (1, 2), peers))


def sight(bench: Bench) -> None:
    """The time that full sight adds on generated maps, on one core."""
    rows: list[Row] = []
    for family, lines in _GENERATED:
        path, _ = bare_map(bench, family, lines)
        rows += [{"map": path.name} | row for row in _added_times(bench, path, (1,))]

    # This one shows how the time grows. An older release could take minutes over it.
    path, _ = bare_map(bench, *_LARGEST)
    alone = replace(bench, release=None)
    rows += [{"map": path.name} | row for row in _added_times(alone, path, (1,))]
    print_table("Full sight", rows)


def _added_times(
    bench: Bench, source: Path, job_counts: Sequence[int], peers: Sequence[str] = ()
) -> list[Row]:
    """Return a row for each peer, and for each number of jobs in each release."""
    ours = [
        f"{OURS} --jobs {jobs} --reject {kind}" for jobs in job_counts for kind in ("zero", "full")
    ]
    results = bench.race(source.resolve(), [*ours, *peers])

    timed: list[tuple[Result, float]] = [(r, r.seconds) for r in results if r.command in peers]
    fastest_peer = min((seconds for _, seconds in timed), default=None)

    zeros = [each for each in results if each.command.endswith("--reject zero")]
    fulls = [each for each in results if each.command.endswith("--reject full")]
    for zero, full in zip(zeros, fulls, strict=True):
        timed.append((full, full.seconds - zero.seconds))
    in_release = {each.command: seconds for each, seconds in timed if each.release}

    rows: list[Row] = []
    for each, seconds in timed:
        row: Row = {"command": each.label, "s": f"{seconds:.3f}"}
        if fastest_peer:
            row["speed"] = f"{fastest_peer / seconds:.1f}x"
        if each.command in in_release:
            row["against release"] = f"{in_release[each.command] / seconds:.2f}x"
        row["peak MB"] = round(each.megabytes)
        rows.append(row | {"visible pairs": quality(each.output)["visible_pairs"]})
    return rows
