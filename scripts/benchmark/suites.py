"""The comparisons that docs/performance.md reports."""

import functools
import math
import shutil
import statistics
import timeit
from collections.abc import Callable

from benchmark.inputs import made_up_archive, sample_wads, thousand_maps
from benchmark.large import cores, corpus, scale, sight
from benchmark.measure import (
    OURS,
    ZDBSP,
    Bench,
    Result,
    Row,
    compare,
    print_table,
    program,
    quality,
    run_once,
)
from benchmark.quake3 import bsp_stage, visibility
from benchmark.stages import stages
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.pipeline.wad import maps_in
from nodeforge.options import CHOICES


def one_wad(bench: Bench) -> None:
    """Nodes and blockmap of one WAD: tree quality, and time with start-up in it."""
    commands = [
        ZDBSP,
        f"{OURS} --reject zero",
        *[f"{OURS} --reject zero --jobs 1 --effort {effort}" for effort in CHOICES["effort"]],
        "vigilantbsp -rz -bo=0 {in} -o {out}",
        "glbsp -normal -xr {in} -o {out}",
        "elfbsp {in} -o {out}",
    ]
    for source in bench.inputs or [bench.freedoom / "freedoom2.wad"]:
        compare(source.name, bench.race(source.resolve(), commands), viewpoints=1000)


def thousand(bench: Bench) -> None:
    """Throughput, with start-up spread over many maps."""
    source = thousand_maps(bench.freedoom, bench.folder / "thousand.wad")
    commands = [ZDBSP, f"{OURS} --reject zero --jobs 1", f"{OURS} --reject zero --jobs 2"]
    commands.append(f"{OURS} --reject zero --jobs 1 --effort fast")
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


def reject(bench: Bench) -> None:
    """Full sight. Ours is the time that it adds to a build; the peers do nothing else."""
    for source in bench.inputs or [bench.freedoom / "freedoom2.wad"]:
        ours = [
            f"{OURS} --jobs {jobs} --reject {kind}" for jobs in (1, 2) for kind in ("zero", "full")
        ]
        peers = [
            "zokumbsp -n- -b- -rf {in} -o {out}",
            "taskset -c 0 vigilantbsp -n- -b- {in} -o {out}",
        ]
        present = [
            line
            for line, name in zip(peers, ("zokumbsp", "vigilantbsp"), strict=True)
            if program(name)
        ]
        zero, full, zero_2, full_2, *others = bench.race(source.resolve(), ours + present)
        timed = [(each, each.seconds) for each in others]
        fastest = min((seconds for _, seconds in timed), default=math.nan)
        timed += [(full, full.seconds - zero.seconds), (full_2, full_2.seconds - zero_2.seconds)]
        rows: list[Row] = []
        for each, seconds in timed:
            pairs = quality(each.output)["visible_pairs"]
            speed = f"{fastest / seconds:.1f}x"
            rows.append(
                {
                    "command": each.label,
                    "s": f"{seconds:.3f}",
                    "speed": speed,
                    "visible pairs": pairs,
                }
            )
        print_table(f"{source.name}, REJECT", rows)


def default(bench: Bench) -> None:
    """Every lump, with no option given."""
    for source in bench.inputs or [bench.freedoom / "freedoom2.wad"]:
        compare(
            source.name,
            bench.race(source.resolve(), ["vigilantbsp {in} -o {out}", OURS]),
            judged=False,
        )


def archive(bench: Bench) -> None:
    """A folder of small zips and WADs, one in twenty damaged, beside a shell script."""
    script = bench.folder / "peer.sh"
    script.write_text(_UNZIP_ZDBSP_ZIP)
    ours, maps = f"{OURS} --reject zero --jobs 2", sample_wads(bench.freedoom, bench.inputs)
    source = made_up_archive(maps, bench.folder / "small", 2000)
    results = bench.race(source, [f"sh {script} {{in}} {{out}}", ours][not program("zdbsp") :])
    results[0].command = results[0].command.replace(
        f"sh {script}", "unzip, zdbsp -R, zip; xargs -P2"
    )
    compare("2,000 files", results, judged=False)
    shutil.rmtree(source)
    source = made_up_archive(maps, bench.folder / "large", 20_000)
    first, again = (Result(ours, bench.folder / "large-out") for _ in range(2))
    run_once(first, source)
    run_once(again, source, fresh=False)
    compare("20,000 files, then the same command again", [first, again], judged=False)


_UNZIP_ZDBSP_ZIP = r"""
if [ $# = 2 ]; then cd "$1"; find . -type f -print0 | xargs -0 -P2 -n1 sh "$0" "$1" "$2"; exit; fi
mkdir -p "$2/${3%/*}"
case $3 in
*.wad) timeout 10 zdbsp -R "$3" -o "$2/$3" || cp "$3" "$2/$3" ;;
*) work=$2/$3.d; cp "$3" "$2/$3"; unzip -q "$3" '*.WAD' -d "$work" && cd "$work" &&
   timeout 10 zdbsp -R MAP.WAD -o new && mv new MAP.WAD && zip -q "$2/$3" MAP.WAD; rm -r "$work" ;;
esac
exit 0
"""


def start_up(bench: Bench) -> None:
    """One WAD with no judging, so that many rounds are cheap."""
    source = bench.freedoom / "freedoom2.wad"
    compare(source.name, bench.race(source, [ZDBSP, f"{OURS} --reject zero"]), judged=False)


SUITES: dict[str, Callable[[Bench], None]] = {
    "wad": one_wad,
    "thousand": thousand,
    "gl": gl_nodes,
    "textmap": textmap,
    "reject": reject,
    "default": default,
    "archive": archive,
    "corpus": corpus,
    "scale": scale,
    "sight": sight,
    "cores": cores,
    "stages": stages,
    "start-up": start_up,
    "quake3": bsp_stage,
    "quake3-vis": visibility,
}
