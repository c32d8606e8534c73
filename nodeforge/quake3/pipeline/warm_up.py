"""Compiling a tiny map, so that the kernels which most maps need are compiled and loaded."""

from nodeforge.core.threads import Threads
from nodeforge.quake3.light.settings import LightOptions
from nodeforge.quake3.pipeline.stages import compile_map

Corner = tuple[int, int, int]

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
_LIGHT = '{\n"classname" "light"\n"origin" "8 -8 96"\n}'


def box_text(low: Corner, high: Corner) -> str:
    """Return the text of a brush. Each side is three points of its plane."""
    left, front, bottom = low
    right, back, top = high
    planes = [
        f"( {left} 0 0 ) ( {left} 1 0 ) ( {left} 0 1 )",
        f"( {right} 0 0 ) ( {right} 0 1 ) ( {right} 1 0 )",
        f"( 0 {front} 0 ) ( 0 {front} 1 ) ( 1 {front} 0 )",
        f"( 0 {back} 0 ) ( 1 {back} 0 ) ( 0 {back} 1 )",
        f"( 0 0 {bottom} ) ( 1 0 {bottom} ) ( 0 1 {bottom} )",
        f"( 0 0 {top} ) ( 0 1 {top} ) ( 1 0 {top} )",
    ]
    sides = [f"{plane} wall 0 0 0 1 1 0 0 0" for plane in planes]
    return "\n".join(["{", *sides, "}"])


def compile_sample(vis: str, light: LightOptions | None = None) -> None:
    """Compile the tiny map, with the visibility and the light that real maps will get."""
    brushes = [box_text(low, high) for low, high in _WALLS]
    text = "\n".join(["{", '"classname" "worldspawn"', *brushes, _PATCH, "}", _START, _LIGHT])
    compile_map(text.encode(), [], [], Threads(), vis=vis, light=light)
