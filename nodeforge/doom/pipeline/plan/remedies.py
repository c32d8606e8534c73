"""Finding the options with which a map that is too large for vanilla would fit.

`--target vanilla` makes the harmless savings by itself. The others have a price, so they are only
tried, and the failure names those that are enough.
"""

from collections.abc import Callable
from dataclasses import replace

from nodeforge.errors import LimitError
from nodeforge.options import Options, blockmap_style_of

_OFFSET = "blockmap offset"
_TREE_LIMITS = {"segs", "subsectors", "vertices"}
_AT_A_PRICE = {_OFFSET: "zero", "sidedefs": "sidedefs"}


def with_remedy(
    failure: LimitError, options: Options, fits: Callable[[Options], bool]
) -> LimitError:
    """Return the failure with the flags that are found to cure it, if there are any."""
    # A lump that overflows its format stops the build before the limits are counted.
    limits = set(failure.figures.get("limits", [_OFFSET, *_TREE_LIMITS]))

    # These builds are thrown away, so they need no sight.
    if not options.repair:
        options = replace(options, reject="zero", rmb=None)

    # Each trial adds to the one before. The first options that fit are the remedy.
    flags: dict[str, str] = {}
    for changes in _trials(options, limits):
        options = replace(options, **changes)  # type: ignore[arg-type]
        flags |= changes
        if fits(options):
            words = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in flags.items())
            return failure.with_remedy(f"It fits with {words}.", fits_with=flags)
    return failure


def _trials(options: Options, limits: set[str]) -> list[dict[str, str]]:
    """List the changes to try: first to undo the user's own choices, and then more savings."""
    # Any other limit, such as on linedefs, is the author's to meet.
    if not limits <= {*_TREE_LIMITS, *_AT_A_PRICE}:
        return []

    trials = []
    if _OFFSET in limits and options.blockmap == "keep":
        trials.append({"blockmap": "auto"})
    if _OFFSET in limits and blockmap_style_of(options) not in (None, "smallest"):
        trials.append({"blockmap_style": "smallest"})
    if limits & _TREE_LIMITS and options.nodes != "auto":
        trials.append({"nodes": "auto"})

    savings = {_AT_A_PRICE[limit] for limit in limits & set(_AT_A_PRICE)} - set(options.trim)
    if savings:
        lines = ["lines"] if _OFFSET in limits else []
        trims = replace(options, trim=",".join([*options.trim, *lines, *savings])).trim
        trials.append({"trim": ",".join(trims)})
    return trials
