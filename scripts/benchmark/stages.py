"""Where a build's time goes, measured inside this process."""

import cProfile
import functools
import pstats
import timeit

import nodeforge
from benchmark.measure import Bench, print_table
from nodeforge.bench.table import Row
from nodeforge.core.jit import kernel
from nodeforge.doom.bsp.build import pieces_of
from nodeforge.doom.bsp.carriers import Carriers, find_carriers
from nodeforge.doom.bsp.pieces import Pieces, Span
from nodeforge.doom.bsp.score import Lanes, count_sides, empty_lanes
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.pipeline.wad import maps_in

_STAGES = {
    "read_level": "reading maps",
    "clash_warnings": "looking for crossing lines",
    "derive_tree": "searching for the tree",
    "encode_nodes": "rounding and node lumps",
    "make_blockmap": "BLOCKMAP",
    "make_reject": "REJECT",
    "write_files": "writing and flushing",
}
_LANES = 1024


def stages(bench: Bench) -> None:
    """Each stage's share of a default build on one core, and the scoring kernel's rate."""
    source = bench.inputs[0] if bench.inputs else bench.wad
    nodeforge.build(source, bench.folder / "warm.wad", jobs=1)
    with cProfile.Profile() as profile:
        nodeforge.build(source, bench.folder / "out.wad", jobs=1)
    functions = pstats.Stats(profile).get_stats_profile()
    shares = {
        name: functions.func_profiles[key].cumtime / functions.total_tt
        for key, name in _STAGES.items()
    }
    print_table(
        source.name, [{"stage": name, "share": f"{share:.0%}"} for name, share in shares.items()]
    )
    level = read_level(maps_in(source.read_bytes())[0])
    assert level
    pieces = pieces_of(level)
    once = functools.partial(_score, find_carriers(level.lines), pieces, empty_lanes(_LANES))
    seconds = min(timeit.repeat(once, number=20, repeat=20)) / 20
    row: Row = {"billion pairs a second": len(pieces.line) * _LANES / seconds / 1e9}
    print_table("The scoring kernel", [row])


@kernel
def _score(carriers: Carriers, pieces: Pieces, lanes: Lanes) -> None:
    count_sides(carriers, pieces, Span(0, len(pieces.line)), (0, 0), lanes, _LANES)
