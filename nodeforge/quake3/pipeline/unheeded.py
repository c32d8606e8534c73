"""Warnings of what a map or its shaders ask for and do not get.

Every directive that is meant for a compiler is followed or warned of, unless it bears only on
light and the map gets none. So one that this compiler has never heard of gets a warning too.
"""

from collections import defaultdict

from nodeforge.core.messages import few
from nodeforge.quake3.formats.shaders import is_unheeded_light
from nodeforge.quake3.model.games import GameFormat
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.source import Entity, Shaders
from nodeforge.quake3.pipeline.entities import WORLDSPAWN, Faults, class_of
from nodeforge.reports import Message

_TERRAIN = "so its terrain is neither blended nor raised. Use q3map_alphaMod volumes."
_INSTANCE = "so it keeps its own brushes. Copy the others into it."
_FLARE = "so it has no flare. Give the lamp's shader q3map_flare."
_PATCHES = "so its patches stay curves."

# The keys that would change what is drawn or what collides, and what comes of ignoring each.
_KEYS = {
    "_indexmap": _TERRAIN,
    "alphamap": _TERRAIN,
    "_celshader": "so it gets no outline.",
    "_flare": _FLARE,
    "_flareshader": _FLARE,
    "_clone": _INSTANCE,
    "_ins": _INSTANCE,
    "_instance": _INSTANCE,
    "_patchmeta": _PATCHES,
    "patchmeta": _PATCHES,
}
_WORLDSPAWN_KEYS = {
    "_foghull": "so nothing is drawn behind the far plane.",
    "_fog": "so the map has no fog of its own. Use a fog brush.",
}


def unheeded_keys(entities: list[Entity]) -> list[Message]:
    """Warn of the entities' keys that are not followed."""
    by_class: dict[str, Faults] = {}
    for index, entity in enumerate(entities):
        outcomes = _KEYS | _WORLDSPAWN_KEYS if index == WORLDSPAWN else _KEYS
        for key, value in entity.items():
            if key.lower() in outcomes and value not in ("", "0"):
                name = class_of(entity)
                faults = by_class.setdefault(name, Faults(name))
                faults.add(index, "key-ignored", key=key, outcome=outcomes[key.lower()])

    return [warning for faults in by_class.values() for warning in faults.warnings()]


def unheeded_advertisements(entities: list[Entity], game: GameFormat) -> list[Message]:
    """Warn of Quake Live's advertisements, whose lump is left empty."""
    faults = Faults("advertisement")
    if game.has_advertisements:
        for index, entity in enumerate(entities):
            if class_of(entity) == "advertisement":
                faults.add(index, "advertisement-unlisted")
    return faults.warnings()


def unheeded_directives(shaders: Shaders, is_lit: bool = False) -> list[Message]:
    """Warn of the shaders' directives that are not followed: once for each, with all its users."""
    users: dict[str, set[str]] = defaultdict(set)
    for name, directives in zip(shaders.names, shaders.unheeded, strict=True):
        for directive in directives:
            users[directive].add(name)

    if is_lit:
        for name, said in zip(shaders.names, shaders.directives, strict=True):
            for keyword, *_ in said:
                if is_unheeded_light(keyword):
                    users[keyword].add(name)

    warnings = []
    for directive, names in sorted(users.items()):
        is_parm = directive.startswith("surfaceparm")
        code = "surfaceparm-ignored" if is_parm else "directive-ignored"
        warnings.append(message(code, directive=directive, shaders=few(sorted(names))))
    return warnings
