"""Compiling a tiny map, so that the kernels which most maps need are compiled and loaded."""

from nodeforge.core.threads import Threads
from nodeforge.quake3.formats.boxes import Corner, box_text
from nodeforge.quake3.pipeline.stages import compile_map

# The block grid cuts this room in four, so that it has portals.
_WALLS: list[tuple[Corner, Corner]] = [
    ((-80, -80, 0), (80, 80, 16)),
    ((-80, -80, 112), (80, 80, 128)),
    ((-80, -80, 0), (-64, 80, 128)),
    ((64, -80, 0), (80, 80, 128)),
    ((-80, -80, 0), (80, -64, 128)),
    ((-80, 64, 0), (80, 80, 128)),
    ((-64, -64, 16), (-32, -32, 32)),  # a step, which makes T-junctions
]

_PATCH = """{ patchDef2 { wall ( 3 3 0 0 0 ) (
( ( 8 8 20 0 0 ) ( 8 24 20 0 1 ) ( 8 40 20 0 2 ) )
( ( 24 8 40 1 0 ) ( 24 24 40 1 1 ) ( 24 40 40 1 2 ) )
( ( 40 8 20 2 0 ) ( 40 24 20 2 1 ) ( 40 40 20 2 2 ) )
) } }"""

_START = '{\n"classname" "info_player_start"\n"origin" "8 -8 64"\n}'


def compile_sample(vis: str) -> None:
    """Compile the tiny map, with the visibility that real maps will get."""
    brushes = [box_text(low, high) for low, high in _WALLS]
    text = "\n".join(["{", '"classname" "worldspawn"', *brushes, _PATCH, "}", _START])
    compile_map(text.encode(), [], [], Threads(), vis=vis)
