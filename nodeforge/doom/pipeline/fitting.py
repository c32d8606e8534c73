"""Making a map fit vanilla, or saying which options would.

Some savings cannot change play or cost an engine, so `--target vanilla` makes them by itself. The
others have a price, so they are only tried, and the failure names those that are enough.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

from nodeforge.doom.pipeline.limits import PastVanillaError
from nodeforge.errors import LimitError
from nodeforge.options import TRIMS, Options, blockmap_style_of

Result = TypeVar("Result")

# The savings that help with each limit. The others, such as on linedefs, are the author's to meet.
_HARMLESS = {"blockmap offset": "lines", "segs": "segs", "subsectors": "segs", "vertices": "segs"}
_AT_A_PRICE = {"blockmap offset": "zero", "sidedefs": "sidedefs"}

_LAST_RESORT = "Simplify the map, or use --target limit-removing."


def built_to_fit(build: Callable[[Options], Result], options: Options) -> tuple[Result, list[str]]:
    """Return what `build` makes with as few savings as fit, and those that had to be added."""
    try:
        return build(options), []
    except LimitError as error:
        failure = error

    harmless = _savings_for(failure, _HARMLESS, options)
    if harmless:
        try:
            return build(_with_savings(options, harmless)), harmless
        except LimitError as error:
            failure = error

    remedy = _remedy(build, _with_savings(options, harmless), failure)
    if remedy:
        raise LimitError(f"{_complaint(failure)} It fits with {remedy}.")
    if isinstance(failure, PastVanillaError):
        raise LimitError(f"{_complaint(failure)} No saving is enough. {_LAST_RESORT}")
    raise failure


def _savings_for(failure: LimitError, by_limit: dict[str, str], options: Options) -> list[str]:
    """List the savings that might help, and are not made yet."""
    # A lump that overflows its format stops the build before the limits are counted.
    limits = failure.limits if isinstance(failure, PastVanillaError) else list(by_limit)
    helpful = {by_limit[limit] for limit in limits if limit in by_limit}
    return [saving for saving in TRIMS if saving in helpful and saving not in options.trim]


def _with_savings(options: Options, savings: Collection[str]) -> Options:
    return replace(options, trim=",".join([*options.trim, *savings]))


def _remedy(build: Callable[[Options], object], options: Options, failure: LimitError) -> str:
    """Return the flags with which the map is found to fit, or ""."""
    # These builds are thrown away, so they need no sight.
    if not options.repair:
        options = replace(options, reject="zero", rmb=None)

    # Each trial adds to the one before. The first options that fit are the remedy.
    flags: dict[str, str] = {}
    for changes in _trials(options, failure):
        options = replace(options, **changes)  # type: ignore[arg-type]
        flags |= changes
        try:
            build(options)
        except LimitError:
            continue
        return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in flags.items())
    return ""


def _trials(options: Options, failure: LimitError) -> list[dict[str, str]]:
    """List the changes to try: first to undo the user's own choices, and then more savings."""
    limits = failure.limits if isinstance(failure, PastVanillaError) else list(_HARMLESS)
    if not set(limits) <= {*_HARMLESS, *_AT_A_PRICE}:
        return []

    trials = []
    if "blockmap offset" in limits and options.blockmap == "keep":
        trials.append({"blockmap": "auto"})
    if "blockmap offset" in limits and blockmap_style_of(options) != "smallest":
        trials.append({"blockmap_style": "smallest"})
    if "segs" in {_HARMLESS.get(limit) for limit in limits} and options.nodes != "auto":
        trials.append({"nodes": "auto"})

    savings = _savings_for(failure, _AT_A_PRICE, options)
    if savings:
        trials.append({"trim": ",".join(_with_savings(options, savings).trim)})
    return trials


def _complaint(failure: LimitError) -> str:
    """Return the failure's first sentence, without its own remedy."""
    return str(failure).partition(". ")[0].removesuffix(".") + "."
