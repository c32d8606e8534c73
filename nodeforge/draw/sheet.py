"""What every picture shares: its colours, its frame and its file."""

import io
from pathlib import Path
from typing import Any, NamedTuple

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

_DEFAULT_RADIUS = 512.0


class Window(NamedTuple):
    """The part of a map that a picture shows, in map units."""

    west: float
    south: float
    east: float
    north: float

    def holds(self, x: Any, y: Any) -> Any:
        """Tell whether a point is in view, or flag those of many that are."""
        return (x >= self.west) & (x <= self.east) & (y >= self.south) & (y <= self.north)


class Zoom(NamedTuple):
    """What `--around` and `--radius` ask for. With neither, a picture shows the whole map."""

    centre: tuple[float, float] | None = None
    radius: float | None = None

    @property
    def is_asked(self) -> bool:
        return self.centre is not None or self.radius is not None

    def window_on(self, west: float, south: float, east: float, north: float) -> Window:
        """Return what to show of a map with these bounds."""
        if not self.is_asked:
            margin = max(east - west, north - south) / 50 + 8
            return Window(west - margin, south - margin, east + margin, north + margin)

        x, y = self.centre or ((west + east) / 2, (south + north) / 2)
        radius = self.radius or _DEFAULT_RADIUS
        return Window(x - radius, y - radius, x + radius, y + radius)


WHOLE_MAP = Zoom()


def new_axes(window: Window) -> Any:
    """Return the axes of a new figure."""
    return new_panels(window, 1)[0, 0]


def new_panels(window: Window, across: int) -> Any:
    """Return a square table of axes in a new figure, which all show one window."""
    shape = (window.north - window.south) / (window.east - window.west)
    shape = min(max(shape, _LOWEST), _TALLEST)

    # The ticks take a tenth of the width, and the title and the legend an inch of height.
    width = _WIDTH * across**0.5
    figure = Figure(figsize=(width, width * shape * 0.9 + 1), layout="constrained")
    panels = figure.subplots(across, across, squeeze=False, sharex=True, sharey=True)

    for axes in panels.flat:
        axes.set(xlim=(window.west, window.east), ylim=(window.south, window.north), aspect=1)
        axes.tick_params(colors=GREY, labelsize=8)
        axes.ticklabel_format(useOffset=False)
        axes.spines[:].set_visible(False)
    return panels


def save(figure: Any, name: str, caption: str, busy: bool, output: Path) -> None:
    """Add the title and the legend, and write the picture in the format that its suffix names."""
    # A map's name is the user's text, so its odd characters are escaped and $ starts no formula.
    escaped_name = ascii(name)[1:-1]
    figure.suptitle(f"{escaped_name}: {caption}", x=0.04, ha="left", parse_math=False)

    handles, labels = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)

    picture = io.BytesIO()
    image_format = output.suffix.removeprefix(".").lower()
    figure.savefig(picture, format=image_format, dpi=_BUSY_DPI if busy else _DPI)
    write_file(output, [picture.getvalue()])
