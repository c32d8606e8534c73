"""How the time of full visibility grows with a Quake 3 map: halls cut into ever more clusters."""

from pathlib import Path

from benchmark.measure import Bench, print_table
from nodeforge.bench.table import Row
from nodeforge.quake3.pipeline.warm_up import Corner, box_text

_CELL = 128  # the block size, so each cell of the hall is a cluster
_WALL = 16
_PILLAR_SPACING = 4  # in cells
_COMMAND = "nodeforge quake3 {in} -o {out}.bsp --jobs 1 --vis %s"


def _hall(cells: int, has_pillars: bool) -> str:
    """Return the .map of a square hall."""
    side = _CELL * cells
    far = side + _WALL
    boxes: list[tuple[Corner, Corner]] = [
        ((-_WALL, -_WALL, -_WALL), (far, far, 0)),
        ((-_WALL, -_WALL, _CELL), (far, far, _CELL + _WALL)),
        ((-_WALL, -_WALL, 0), (0, far, _CELL)),
        ((side, -_WALL, 0), (far, far, _CELL)),
        ((-_WALL, -_WALL, 0), (far, 0, _CELL)),
        ((-_WALL, side, 0), (far, far, _CELL)),
    ]
    if has_pillars:
        places = range(_CELL, side, _CELL * _PILLAR_SPACING)
        boxes += [((x, y, 0), (x + _CELL, y + _CELL, _CELL)) for x in places for y in places]

    keys = f'"classname" "worldspawn"\n"_blocksize" "{_CELL}"'
    start = '{\n"classname" "info_player_start"\n"origin" "32 32 32"\n}'
    return "\n".join(["{", keys, *(box_text(low, high) for low, high in boxes), "}", start])


def _sources(bench: Bench) -> list[Path]:
    if bench.inputs:
        return [source.resolve() for source in bench.inputs]

    sources = []
    for name, has_pillars in (("empty", False), ("pillared", True)):
        for cells in (4,) if bench.toy else (16, 32, 48):
            source = bench.folder / "maps" / f"{name}-{cells}x{cells}.map"
            source.parent.mkdir(exist_ok=True)
            source.write_text(_hall(cells, has_pillars))
            sources.append(source)
    return sources


def halls(bench: Bench) -> None:
    """What full visibility adds to a compile, on one core."""
    rows: list[Row] = []
    for source in _sources(bench):
        results = bench.race(source, [_COMMAND % "none", _COMMAND % "full"])
        half = len(results) // 2
        for without, full in zip(results[:half], results[half:], strict=True):
            label = f"release {full.release.name}" if full.release else "nodeforge"
            row: Row = {"map": source.stem, "command": label, "s": f"{full.seconds:.3f}"}
            row["s without"] = f"{without.seconds:.3f}"
            row["s added"] = f"{full.seconds - without.seconds:.3f}"
            rows.append(row | {"exit": full.status})
    print_table("Full visibility", rows)
