"""Which node formats a map gets. Each answer is a list to try in turn, narrowest first."""

from nodeforge.doom.formats.node_formats import (
    CONSOLE,
    NODE_FORMATS,
    NodeFormat,
    main_format,
    second_format,
)
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import Original
from nodeforge.errors import MapError
from nodeforge.options import Options, Preferences


def main_formats(original: Original, options: Options) -> list[NodeFormat]:
    """Return the formats for the tree that engines play by."""
    source = original.source
    if source.is_console:
        if options.nodes not in ("auto", "regular"):
            raise MapError(f"a {source.format} map holds only regular nodes. Use --nodes auto.")
        return [CONSOLE]

    if source.format == "udmf":
        return _udmf_formats(original, options)

    named = NODE_FORMATS.get(options.nodes)
    if named or options.target != "any":
        return _as_named(original, options, named or NODE_FORMATS["regular"])

    # A GL stream takes SSECTORS, which leaves only NODES, and so a stream, for this tree.
    old = main_format(source)
    gl = NODE_FORMATS.get(options.gl)
    if gl and _is_gl_stream(gl):
        if old and _is_plain_stream(old):
            return [old]
        return [NODE_FORMATS["znod" if gl.compressed else "xnod"]]

    return _and_wider(original, old.name if old else "regular")


def _udmf_formats(original: Original, options: Options) -> list[NodeFormat]:
    """A UDMF map has one tree, in ZNODES, and it must be closed."""
    if options.target != "any":
        raise MapError(f"{options.target} engines cannot load UDMF. Use --target any.")

    named = NODE_FORMATS.get(options.nodes)
    if named and not named.closed:
        raise MapError(f"a UDMF map cannot hold {named.label} nodes. Use --nodes auto.")
    if named:
        return _as_named(original, options, named)

    gl = NODE_FORMATS.get(options.gl)
    if gl and _is_gl_stream(gl):
        return _as_named(original, options, gl)

    old = main_format(original.source)
    return _and_wider(original, old.name if old and old.closed else "xgl3")


def second_formats(
    original: Original, options: Options, main: NodeFormat | None
) -> tuple[list[NodeFormat], Notes]:
    """Return the formats for a GL tree beside the main one, whose format is now `main`."""
    source = original.source
    named = NODE_FORMATS.get(options.gl)
    wants_gl_lumps = options.gwa or options.pvs

    takes_znodes = main is None and named is not None and _is_gl_stream(named)
    if source.is_console or (source.format == "udmf" and not takes_znodes):
        if (named and named != main) or wants_gl_lumps:
            return [], notice(f"a {source.format} map has no place for a second tree.")
        return [], NO_NOTES

    has_room_for_stream = main is None or _is_plain_stream(main)
    if named and named.home == "stream" and not has_room_for_stream:
        raise MapError(f"{named.label} nodes can stand only beside XNOD or ZNOD. Use --nodes auto.")
    if named:
        return _as_named(original, options, named), NO_NOTES

    old = second_format(source)
    had_gl_lumps = old is not None and old.home == "gl"
    if wants_gl_lumps and not had_gl_lumps:
        return _and_wider(original, "v2"), NO_NOTES
    if options.gl == "auto" and old and (had_gl_lumps or has_room_for_stream):
        return _and_wider(original, old.name), NO_NOTES
    return [], NO_NOTES


def _and_wider(original: Original, name: str) -> list[NodeFormat]:
    """Return a format, and those to fall back on if the map outgrows it."""
    layout = NODE_FORMATS[name]
    if layout.fractional and original.level.has_fractions:
        return [NODE_FORMATS[layout.fractional]]
    if layout.wider:
        return [layout, *_and_wider(original, layout.wider)]
    return [layout]


def _as_named(original: Original, options: Options, layout: NodeFormat) -> list[NodeFormat]:
    """A user gets the format that was named or a failure. An editor's may be widened."""
    if isinstance(options, Preferences):
        return _and_wider(original, layout.name)
    return [layout]


def _is_gl_stream(layout: NodeFormat) -> bool:
    return layout.home == "stream" and layout.closed


def _is_plain_stream(layout: NodeFormat) -> bool:
    return layout.home == "stream" and not layout.closed
