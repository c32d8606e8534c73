"""Which engines can load a map, going by its formats and sizes."""

from nodeforge.reports import MapCheck

_STREAMS = {"xgln", "zgln", "xgl2", "zgl2", "xgl3", "zgl3"}
_UNLOADABLE = {"unreadable", "empty-map", "lump-order"}
_NEEDS_A_BUILDER = {"no-nodes", "bad-nodes", "false-magic", "bad-blockmap"}


def engines_for(result: MapCheck, blockmap: str, namespace: str) -> list[str]:
    """`blockmap` is the lump's format, or "" if it is empty."""
    codes, kind = {each.code for each in result.findings}, result.map_format
    sound = bool(result.nodes) and not codes & _NEEDS_A_BUILDER
    within_vanilla = min(result.headroom.values(), default=0) >= 0
    if kind in ("psx", "doom64"):
        loads = sound and within_vanilla and blockmap and not codes & {"console", *_UNLOADABLE}
        return [{"psx": "PSX Doom", "doom64": "Doom 64"}[kind]] if loads else []
    if codes & _UNLOADABLE:
        return []
    ports = sound and (kind != "udmf" or result.nodes in _STREAMS)
    common = blockmap != "xbm1"
    classic = sound and result.nodes == "regular" and common
    engines = {
        "vanilla": classic and within_vanilla and bool(blockmap),
        "limit-removing": classic and kind == "doom",
        "DSDA-Doom": ports
        and common
        and namespace in ("", "doom", "heretic", "hexen", "zdoom", "dsda"),
        "Woof": ports and kind != "hexen" and namespace in ("", "doom", "woof"),
        "Eternity": ports and common and namespace in ("", "doom", "heretic", "hexen", "eternity"),
        "GZDoom": common,  # which builds what it lacks
    }
    return [name for name, loads in engines.items() if loads]
