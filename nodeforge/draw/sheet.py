"""What every picture shares: its colours, its frame and its file."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nodeforge.containers.disk import write_file

INK = "#1d2330"
GREY = "#7c8698"
BLUE = "#3b74c9"
RED = "#d92d33"
AMBER = "#e08a00"
FLOOR = "#eceff4"
SEEN = "#a8d5ba"

BUSY = 3000  # lines or portals from which a picture is worth more pixels

_WIDTH = 11  # inches
_LOWEST = 0.3  # height over width: a long, thin map gets blank space, not a long, thin picture
_TALLEST = 1.4
_DPI = 130
_BUSY_DPI = 240


def new_axes(west: float, south: float, east: float, north: float) -> Any:
    """Return the axes of a new figure, framed round a box in map units."""
    width = east - west
    height = north - south

    shape = (height + 1) / (width + 1)
    shape = min(max(shape, _LOWEST), _TALLEST)
    # The ticks take a tenth of the width, and the title and the legend an inch of height.
    inches = (_WIDTH, _WIDTH * shape * 0.9 + 1)
    axes = Figure(figsize=inches, layout="constrained").subplots()

    margin = max(width, height) / 50 + 8
    axes.set(xlim=(west - margin, east + margin), ylim=(south - margin, north + margin), aspect=1)
    axes.tick_params(colors=GREY, labelsize=8)
    axes.spines[:].set_visible(False)
    return axes


def save(axes: Any, name: str, caption: str, busy: bool, output: Path) -> None:
    """Add the title and the legend, and write the picture in the format that its suffix names."""
    # A map's name is the user's text, so its odd characters are escaped and $ starts no formula.
    escaped_name = ascii(name)[1:-1]
    axes.set_title(f"{escaped_name}: {caption}", loc="left", parse_math=False)

    handles, _ = axes.get_legend_handles_labels()
    if handles:
        axes.figure.legend(loc="outside lower center", ncols=4, frameon=False)

    picture = io.BytesIO()
    image_format = output.suffix.removeprefix(".").lower()
    axes.figure.savefig(picture, format=image_format, dpi=_BUSY_DPI if busy else _DPI)
    write_file(output, [picture.getvalue()])
