"""What every picture shares: its colours, its frame and its file."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nodeforge.containers.disk import write_file

INK, GREY, BLUE, RED, AMBER = "#1d2330", "#7c8698", "#3b74c9", "#d92d33", "#e08a00"
FLOOR, SEEN = "#eceff4", "#a8d5ba"

_INCHES = 11


def new_axes(west: float, south: float, east: float, north: float) -> Any:
    shape = min(max((north - south + 1) / (east - west + 1), 0.3), 1.4)
    axes = Figure(figsize=(_INCHES, _INCHES * shape * 0.9 + 1), layout="constrained").subplots()
    margin = max(east - west, north - south) / 50 + 8
    axes.set(xlim=(west - margin, east + margin), ylim=(south - margin, north + margin), aspect=1)
    axes.tick_params(colors=GREY, labelsize=8)
    axes.spines[:].set_visible(False)
    return axes


def save(axes: Any, name: str, caption: str, busy: bool, output: Path) -> None:
    axes.set_title(f"{ascii(name)[1:-1]}: {caption}", loc="left", parse_math=False)
    if axes.get_legend_handles_labels()[0]:
        axes.figure.legend(loc="outside lower center", ncols=4, frameon=False)
    picture = io.BytesIO()
    axes.figure.savefig(picture, format=output.suffix[1:].lower(), dpi=240 if busy else 130)
    write_file(output, [picture.getvalue()])
