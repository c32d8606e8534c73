"""A benchmark as a picture: each builder's verdicts, above four charts against the maps' size."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from nodeforge.bench.results import Benchmark
from nodeforge.bench.table import as_text
from nodeforge.containers.disk import write_file
from nodeforge.core.wording import counted
from nodeforge.draw.sheet import FLOOR, GREY, INK, SEEN

_WIDTH = 11  # inches, as are the next three
_CHARTS_HEIGHT = 7.2
_TITLE_HEIGHT = 0.7
_BAR_HEIGHT = 0.32
_DPI = 130
_LONGEST_LABEL = 60  # characters
_CROWDED = 30  # a builder's marks in a chart, from which they are small
_SHIFT = 4  # points between one builder's marks and the next one's
_ALL_SHIFTS = 16  # and the most for all of them together
_LEAST_MARGIN = 0.01  # around the differences, so that a tie does not look like a gap
_NARROWEST_CAPTION = 0.12  # the share of a bar that has room for words

# Shapes tell builders apart where colours cannot. Their counts differ, so pairs seldom repeat.
_COLOURS = ("#3b74c9", "#e07b00", "#1a9674", "#b0489c", "#6b5b3e", "#3fb3d9", "#d92d33")
_MARKERS = "osD^vPX*"

_VERDICT_COLOURS = {"ok": SEEN, "flawed": "#f6d58e", "broken": "#f0a3a3"}
_FAILURE_COLOUR = "#cfd4dd"

_Points = Iterator[tuple[float, float]]


def plot(benchmark: Benchmark, output: Path) -> None:
    """Write the picture, in the format that the output's suffix names."""
    bars_height = _BAR_HEIGHT * len(benchmark.builders)
    height = _TITLE_HEIGHT + bars_height + _CHARTS_HEIGHT
    figure: Any = Figure(figsize=(_WIDTH, height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.08)

    heights = [_TITLE_HEIGHT + bars_height, _CHARTS_HEIGHT]
    top, bottom = figure.subfigures(2, 1, height_ratios=heights)
    top.suptitle(_title(benchmark), x=0.015, ha="left", fontsize=15, fontweight="bold", color=INK)
    bottom.supxlabel(_caption(benchmark), x=0.015, ha="left", fontsize=9, color=GREY)
    _draw_verdicts(top.subplots(), benchmark)

    time, memory, segs, depth = bottom.subplots(2, 2, gridspec_kw={"hspace": 0.08}).flat
    count = len(benchmark.builders)
    for index in range(count):
        # Each builder's marks stand a little aside, so that equal results do not hide each other.
        shift = (index - (count - 1) / 2) * min(_SHIFT, _ALL_SHIFTS / count)
        _draw_series(time, _costs(benchmark, index, "seconds"), index, shift)
        _draw_series(memory, _costs(benchmark, index, "megabytes"), index, shift)
        _draw_series(segs, _differences(benchmark, index, "segs"), index, shift)
        _draw_series(depth, _differences(benchmark, index, "mean_depth"), index, shift)

    _frame_costs(time, "Time, in seconds")
    _frame_costs(memory, "Peak memory, in MB")
    _frame_differences(segs, "Segs, compared with nodeforge")
    _frame_differences(depth, "Mean depth, compared with nodeforge")

    picture = io.BytesIO()
    figure.savefig(picture, format=output.suffix.removeprefix(".").lower(), dpi=_DPI)
    write_file(output, [picture.getvalue()])


def _title(benchmark: Benchmark) -> str:
    builders = counted(len(benchmark.builders), "builder")
    return f"{builders} on {counted(len(benchmark.files), 'WAD')}"


def _caption(benchmark: Benchmark) -> str:
    cores = counted(int(benchmark.machine["cores"]), "core")
    rounds = counted(benchmark.rounds, "round")
    caption = f"{rounds} on {cores}. Lower is better in every chart. Lines join the medians."
    if benchmark.machine.get("system") == "Windows":
        return caption

    # That is the launcher's size, which a builder's peak starts from.
    return f"{caption} Memory reads no lower than about 9 MB."


def _style_of(builder: int, is_crowded: bool = False) -> dict[str, Any]:
    colour = _COLOURS[builder % len(_COLOURS)]

    # The fill is faint, so that a mark still shows under another.
    return {
        "marker": _MARKERS[builder % len(_MARKERS)],
        "markersize": 4 if is_crowded else 7,
        "markeredgecolor": colour,
        "markeredgewidth": 0.8 if is_crowded else 1.3,
        "markerfacecolor": f"{colour}55",
        "linestyle": "none",
    }


def _draw_verdicts(axes: Any, benchmark: Benchmark) -> None:
    """Draw a bar of outcomes for each builder. With its mark and label, this is the legend too."""
    total = len(benchmark.files)
    for index in range(len(benchmark.builders)):
        axes.plot(-0.02, index, clip_on=False, **_style_of(index))

        counts: dict[Any, int] = benchmark.outcomes(index)
        verdicts = [outcome for outcome in _VERDICT_COLOURS if outcome in counts]
        failures = sorted(outcome for outcome in counts if outcome not in _VERDICT_COLOURS)

        left = 0.0
        for outcome in [*verdicts, *failures]:
            count = counts[outcome]
            share = count / total
            colour = _VERDICT_COLOURS.get(outcome, _FAILURE_COLOUR)
            axes.barh(index, share, left=left, height=0.78, color=colour, edgecolor="white")

            if share >= _NARROWEST_CAPTION:
                middle = left + share / 2
                caption = f"{count:,} {outcome}"
                axes.text(middle, index, caption, ha="center", va="center", size=9, color=INK)
            left += share

    # A label is the user's text, so $ starts no formula.
    labels = [_shortened(builder.label) for builder in benchmark.builders]
    axes.set_yticks(range(len(labels)), labels, parse_math=False, color=INK)
    axes.set(xlim=(-0.04, 1), ylim=(len(labels) - 0.5, -0.5), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _shortened(label: str) -> str:
    """Return a label in letters that the font has, without its middle if it is long."""
    text = as_text(label).encode("ascii", "backslashreplace").decode()
    if len(text) <= _LONGEST_LABEL:
        return text

    half = _LONGEST_LABEL // 2
    return f"{text[:half]}…{text[-half:]}"


def _costs(benchmark: Benchmark, builder: int, name: str) -> _Points:
    """Yield each WAD's linedefs, with the time or memory that a builder took."""
    for file in benchmark.files:
        cost = getattr(file.results[builder], name)
        if cost and file.lines:
            yield file.lines, cost


def _differences(benchmark: Benchmark, builder: int, name: str) -> _Points:
    """Yield each map's linedefs, with the share by which a tree's figure is above nodeforge's."""
    for file in benchmark.files:
        theirs = {each.name: each.tree_figure(name) for each in file.results[builder].maps}
        for ours in file.results[0].maps:
            if theirs.get(ours.name) and ours.tree_figure(name):
                yield ours.figures["lines"], theirs[ours.name] / ours.tree_figure(name) - 1


def _draw_series(axes: Any, points: _Points, builder: int, shift: float) -> None:
    """Draw one builder's marks, and a line through the medians of the maps of like size."""
    sizes, values = np.array(list(points)).reshape(-1, 2).T
    if not len(sizes):
        return

    # Sizes are alike if they are nearest to the same power of two.
    octaves = np.round(np.log2(sizes))
    groups = [octaves == octave for octave in np.unique(octaves)]
    middle_sizes = [np.median(sizes[group]) for group in groups]
    middle_values = [np.median(values[group]) for group in groups]

    style = _style_of(builder, is_crowded=len(sizes) >= _CROWDED)
    colour = style["markeredgecolor"]
    drawn = axes.plot(middle_sizes, middle_values, color=colour, linewidth=1.4, alpha=0.6)
    drawn += axes.plot(sizes, values, **style)

    shifted = offset_copy(axes.transData, axes.get_figure().figure, x=shift, units="points")
    for line in drawn:
        line.set_transform(shifted)


def _frame_costs(axes: Any, title: str) -> None:
    if _frame(axes, title, "linedefs in the WAD"):
        _make_logarithmic(axes, "y")


def _frame_differences(axes: Any, title: str) -> None:
    if _frame(axes, title, "linedefs in the map"):
        axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)
        least, most = axes.dataLim.intervaly
        margin = max((most - least) / 10, _LEAST_MARGIN)
        axes.set_ylim(least - margin, most + margin)
        axes.yaxis.set_major_formatter(lambda share, _: _signed_percent(share))


def _signed_percent(share: float) -> str:
    percent = round(100 * share, 3)
    return f"{percent:+g}%".replace("-", "\N{MINUS SIGN}") if percent else "same"


def _frame(axes: Any, title: str, across: str) -> bool:
    """Give a chart its title, grid and horizontal scale. Tell whether it has any points."""
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold", color=INK)
    axes.spines[:].set_visible(False)
    if not axes.lines:
        axes.text(0.5, 0.5, "nothing was measured", ha="center", color=GREY)
        axes.set(xticks=[], yticks=[])
        return False

    axes.set_xlabel(across, color=GREY, fontsize=9)
    axes.tick_params(which="both", length=0, colors=GREY, labelsize=9)
    axes.grid(color=FLOOR, linewidth=1)
    axes.set_axisbelow(True)
    _make_logarithmic(axes, "x")
    return True


def _make_logarithmic(axes: Any, name: str) -> None:
    """Give the x or y axis a logarithmic scale, with plain numbers on it."""
    least, most = getattr(axes.dataLim, f"interval{name}")

    # This margin leaves room for two ticks, even around a single point.
    axes.set(**{f"{name}scale": "log", f"{name}lim": (least / 1.6, most * 1.6)})

    axis = getattr(axes, f"{name}axis")
    steps = (1, 2, 5) if most / least < 100 else (1,)
    axis.set_major_locator(ticker.LogLocator(subs=steps))
    axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axis.set_minor_locator(ticker.NullLocator())
