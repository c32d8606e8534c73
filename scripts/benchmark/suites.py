"""The comparisons that docs/performance.md reports."""

import functools
import shutil
import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

from benchmark.halls import halls
from benchmark.inputs import (
    TOY_LINES,
    doom_map,
    first_map,
    made_up_archive,
    sample_wads,
    tenfold,
    unbuilt,
)
from benchmark.large import bare_map, cores, scale, shapes
from benchmark.measure import ZDBSP, Bench, Result, compare, print_table
from benchmark.quake3 import bsp_stage, light, light_scale, meshes, visibility, whole
from benchmark.sight import reject, sight
from benchmark.spread import checking, generating, spread
from benchmark.stages import stages
from benchmark.stalls import stalls
from nodeforge.bench.commands import OURS, program
from nodeforge.bench.table import Row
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
    for source in bench.inputs or [bench.wad]:
        bare = unbuilt(source.resolve(), bench.folder)
        compare(source.name, bench.race(bare, commands), viewpoints=1000)


def thousand(bench: Bench) -> None:
    """Throughput, with start-up spread over many maps."""
    source = tenfold(bench.wads, bench.folder / "thousand.wad")
    commands = [ZDBSP, f"{OURS} --reject zero --jobs 1", f"{OURS} --reject zero --jobs 2"]
    commands.append(f"{OURS} --reject zero --jobs 1 --effort fast")

    # Two builds at once show what a second core can give on this machine at best.
    script = bench.folder / "twice.sh"
    script.write_text(_TWO_BUILDS)
    commands.append(f"sh {script} {sys.executable} {{in}} {{out}}")

    results = bench.race(source, commands)
    twice = results.pop()
    compare("10 maps" if bench.toy else "1,000 maps", results, judged=False)

    once = next(each for each in results if each.command.endswith("--jobs 1"))
    gain = 2 * once.seconds / twice.seconds
    print_table("Two independent builds", [{"s": twice.seconds, "gain": f"{gain:.2f}x"}])


_TWO_BUILDS = """
rm -f "$3.2"
"$1" -m nodeforge build "$2" -o "$3.2" --reject zero --jobs 1 &
"$1" -m nodeforge build "$2" -o "$3" --reject zero --jobs 1
wait
"""


def gl_nodes(bench: Bench) -> None:
    """The same with closed subsectors."""
    source = tenfold(bench.wads, bench.folder / "thousand.wad")
    commands = [f"{ZDBSP} -x -X", f"{OURS} --reject zero --nodes xgln --jobs 1"]
    title = "10 maps, XGLN" if bench.toy else "1,000 maps, XGLN"
    compare(title, bench.race(source, commands), judged=False)


def textmap(bench: Bench) -> None:
    """From TEXTMAP's bytes to a validated level, in this process."""
    rows: list[Row] = []
    for path in bench.inputs or [bare_map(bench, "rooms", 100_000)[0]]:
        source = next((m for m in maps_in(path.read_bytes()) if m.format == "udmf"), None)
        if source is None:
            sys.exit(f"{path} has no UDMF map.")

        times = timeit.repeat(
            functools.partial(read_level, source), number=1, repeat=bench.rounds + 1
        )
        megabytes, seconds = len(source.data("TEXTMAP")) / 1e6, statistics.median(times[1:])
        rows.append({"file": path.name, "MB": megabytes, "s": seconds, "MB/s": megabytes / seconds})
    print_table("Reading TEXTMAP", rows)


def default(bench: Bench) -> None:
    """Every lump, with no option given."""
    commands = ["vigilantbsp {in} -o {out}", OURS] if bench.peers else [OURS]
    for source in bench.inputs or [bench.wad]:
        compare(source.name, bench.race(source.resolve(), commands), judged=False)


def archive(bench: Bench) -> None:
    """A folder of small zips and WADs, one in twenty damaged, beside a shell script."""
    script = bench.folder / "peer.sh"
    script.write_text(_UNZIP_ZDBSP_ZIP)
    ours = f"{OURS} --reject zero --jobs 2"
    maps = sample_wads([*bench.wads, *bench.inputs])
    count = 2 if bench.toy else 2000
    source = made_up_archive(maps, bench.folder / "small", count)
    results = bench.race(source, [f"sh {script} {{in}} {{out}}", ours][not program("zdbsp") :])
    results[0].command = results[0].command.replace(
        f"sh {script}", "unzip, zdbsp -R, zip; xargs -P2"
    )
    compare(f"{count:,} files", results, judged=False)
    shutil.rmtree(source)
    source = made_up_archive(maps, bench.folder / "large", 10 * count)
    first, again = (Result(ours, bench.folder / "large-out") for _ in range(2))
    first.run(source)
    again.run(source, fresh=False)
    compare(f"{10 * count:,} files, then the same command again", [first, again], judged=False)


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
    """Whole runs as an editor starts them: small maps, two of 30,000 lines, and a megawad."""
    commands = [ZDBSP, "nodeforge-zdbsp -R {in} -o {out}"]

    def race(title: str, source: Path, on_terminal: bool = False) -> None:
        compare(title, bench.race(source.resolve(), commands, on_terminal), judged=False)

    for source in bench.inputs or [first_map(bench.wad, bench.folder / "first_map.wad")]:
        race(source.name, source)
        race(f"{source.name}, on a terminal", source, on_terminal=True)

        # No build can be quicker than this.
        floor = [f"{sys.executable} -c 'import numpy'", commands[-1]]
        compare(f"{source.name}, beside numpy", bench.race(source.resolve(), floor), judged=False)

    lines = TOY_LINES if bench.toy else 30_000
    for family in ("rooms", "caves"):
        race(f"{family}, {lines:,} lines", doom_map(bench.folder / family, family, lines))

    race(bench.wad.name, bench.wad)


SUITES: dict[str, Callable[[Bench], None]] = {
    "wad": one_wad,
    "thousand": thousand,
    "gl": gl_nodes,
    "textmap": textmap,
    "reject": reject,
    "default": default,
    "archive": archive,
    "scale": scale,
    "sight": sight,
    "cores": cores,
    "shapes": shapes,
    "spread": spread,
    "generate": generating,
    "check": checking,
    "stages": stages,
    "stalls": stalls,
    "start-up": start_up,
    "quake3": bsp_stage,
    "quake3-meshes": meshes,
    "quake3-vis": visibility,
    "quake3-halls": halls,
    "light": light,
    "light-scale": light_scale,
    "quake3-whole": whole,
}

# The suites that race whole commands, and so can run another release beside this one.
WITH_RELEASE = (
    "wad",
    "thousand",
    "gl",
    "reject",
    "default",
    "archive",
    "scale",
    "sight",
    "start-up",
    "quake3-halls",
)
