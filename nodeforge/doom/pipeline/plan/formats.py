"""The part of a plan that says which node formats a map gets.

Each answer is a list to try in turn, narrowest first. A format that the user names stands alone,
so that the map gets it or fails. An editor's is only where to start, which `widens` says.
"""

from nodeforge.doom.formats.node_formats import (
    CONSOLE,
    NODE_FORMATS,
    NodeFormat,
    main_format,
    second_format,
)
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.goals import GlGoal
from nodeforge.doom.play.state import MapState
from nodeforge.errors import MapError
from nodeforge.options import Options


def main_formats(old: MapState, options: Options, widens: bool = False) -> list[NodeFormat]:
    """Return the formats for the tree that engines play by."""
    source = old.source
    if source.is_console:
        if options.nodes not in ("auto", "regular"):
            raise _wrong(f"a {source.format} map holds only regular nodes. Use --nodes auto.")
        return [CONSOLE]

    if source.format == "udmf":
        return _udmf_formats(old, options, widens)

    named = NODE_FORMATS.get(options.nodes)
    if named or options.target != "any":
        return _as_named(old, named or NODE_FORMATS["regular"], widens)

    # A GL stream takes SSECTORS, which leaves only NODES, and so a stream, for this tree.
    before = main_format(source)
    gl = NODE_FORMATS.get(options.gl)
    if gl and gl.is_gl_stream:
        if before and before.is_open_stream:
            return [before]
        return [NODE_FORMATS["znod" if gl.compressed else "xnod"]]

    return _and_wider(old, before.name if before else "regular")


def _udmf_formats(old: MapState, options: Options, widens: bool) -> list[NodeFormat]:
    """A UDMF map has one tree, in ZNODES, and it must be closed."""
    if options.target != "any":
        raise _wrong(f"{options.target} engines cannot load UDMF. Use --target any.")

    named = NODE_FORMATS.get(options.nodes)
    if named and not named.closed:
        raise _wrong(f"a UDMF map cannot hold {named.label} nodes. Use --nodes auto.")
    if named:
        return _as_named(old, named, widens)

    gl = NODE_FORMATS.get(options.gl)
    if gl and gl.is_gl_stream:
        return _as_named(old, gl, widens)

    before = main_format(old.source)
    return _and_wider(old, before.name if before and before.closed else "xgl3")


def plan_gl(old: MapState, options: Options, widens: bool) -> GlGoal:
    """Plan for a GL tree beside the main one."""
    source = old.source
    if options.gl == "keep":
        return GlGoal("keep")

    # Keeping the main tree keeps the GL tree with it, unless the user asks for another.
    wants_gl_lumps = options.gwa or options.pvs
    if options.nodes == "keep" and options.gl == "auto" and not wants_gl_lumps:
        return GlGoal("leave")

    named = NODE_FORMATS.get(options.gl)
    goal = GlGoal(
        "build",
        is_named=named is not None,
        with_pvs=options.pvs or bool(source.data("GL_PVS")),
        apart=options.gwa,
        tells=options.gl == "auto",
    )

    is_stream = named is not None and named.is_gl_stream
    takes_znodes = source.format == "udmf" and options.nodes == "none" and is_stream
    if (source.is_console or source.format == "udmf") and not takes_znodes:
        is_main = is_stream and source.format == "udmf" and options.nodes in ("auto", options.gl)
        if (named and not is_main) or wants_gl_lumps:
            return goal._replace(notes=(message("no-second-tree", format=source.format),))
        return goal

    if named:
        return goal._replace(formats=_as_named(old, named, widens))

    before = second_format(source)
    if wants_gl_lumps and not (before and before.home == "gl"):
        return goal._replace(formats=_and_wider(old, "v2"))
    if options.gl == "auto" and before:
        return goal._replace(formats=_and_wider(old, before.name))
    return goal


def _and_wider(old: MapState, name: str) -> list[NodeFormat]:
    """Return a format, and those to fall back on if the map outgrows it."""
    layout = NODE_FORMATS[name]
    if layout.fractional and old.level.has_fractions:
        return [NODE_FORMATS[layout.fractional]]
    if layout.wider:
        return [layout, *_and_wider(old, layout.wider)]
    return [layout]


def _as_named(old: MapState, layout: NodeFormat, widens: bool) -> list[NodeFormat]:
    return _and_wider(old, layout.name) if widens else [layout]


def _wrong(text: str) -> MapError:
    return MapError(text, "wrong-format")
