"""Which node formats a map gets. Each answer is a list to try in turn, narrowest first."""

from nodeforge.doom.formats.node_formats import (
    CONSOLE,
    NODE_FORMATS,
    NodeFormat,
    main_format,
    second_format,
)
from nodeforge.doom.pipeline.job import Job
from nodeforge.errors import MapError
from nodeforge.options import Preferences

_WIDER = {"regular": "xnod", "deep": "xgl2", "xnod": "xgl2", "znod": "zgl2"}
_WIDER |= {"xgln": "xgl2", "zgln": "zgl2"} | dict.fromkeys(("v1", "v2", "v3", "v4"), "v5")


def _and_wider(job: Job, name: str) -> list[NodeFormat]:
    layout = NODE_FORMATS[name]
    if layout.home == "stream" and layout.closed and job.level.has_fractions:
        return [NODE_FORMATS[name[0] + "gl3"]]
    return [layout, *(_and_wider(job, _WIDER[name]) if name in _WIDER else [])]


def _as_named(job: Job, layout: NodeFormat) -> list[NodeFormat]:
    return _and_wider(job, layout.name) if isinstance(job.options, Preferences) else [layout]


def _is_gl_stream(layout: NodeFormat | None) -> bool:
    return layout is not None and layout.home == "stream" and layout.closed


def main_formats(job: Job) -> list[NodeFormat]:
    options, kind, old = job.options, job.source.format, main_format(job.source)
    named, gl = NODE_FORMATS.get(options.nodes), NODE_FORMATS.get(options.gl)
    if job.source.is_console:
        if options.nodes not in ("auto", "regular"):
            raise MapError(f"a {kind} map holds only regular nodes. Use --nodes auto.")
        return [CONSOLE]
    if kind == "udmf":
        if options.target != "any":
            raise MapError(f"{options.target} engines cannot load UDMF. Use --target any.")
        if named and not named.closed:
            raise MapError(f"a UDMF map cannot hold {named.label} nodes. Use --nodes auto.")
        if asked := named or (gl if _is_gl_stream(gl) else None):
            return _as_named(job, asked)
        return _and_wider(job, old.name if old and old.closed else "xgl3")
    if named or options.target != "any":
        return _as_named(job, named or NODE_FORMATS["regular"])
    if gl and _is_gl_stream(gl):  # it takes SSECTORS, which leaves only NODES for this tree
        beside = old if old and old.name in ("xnod", "znod") else None
        return [beside or NODE_FORMATS[gl.name[0] + "nod"]]
    return _and_wider(job, old.name if old else "regular")


def second_formats(job: Job, main: NodeFormat | None) -> list[NodeFormat]:
    """`main` is the format that the map's main tree now has."""
    options, old = job.options, second_format(job.source)
    named = NODE_FORMATS.get(options.gl)
    if job.source.is_console or (
        job.source.format == "udmf" and (main or not _is_gl_stream(named))
    ):
        if (named and named != main) or options.gwa or options.pvs:
            job.report.notices.append(f"a {job.source.format} map has no place for a second tree.")
        return []
    room_for_stream = main is None or (main.home == "stream" and not main.closed)
    if named and named.home == "stream" and not room_for_stream:
        raise MapError(f"{named.label} nodes can stand only beside XNOD or ZNOD. Use --nodes auto.")
    if named:
        return _as_named(job, named)
    if (options.gwa or options.pvs) and not (old and old.home == "gl"):
        return _and_wider(job, "v2")
    if options.gl == "auto" and old and (old.home == "gl" or room_for_stream):
        return _and_wider(job, old.name)
    return []
