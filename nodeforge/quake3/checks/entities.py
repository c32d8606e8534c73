"""What the game needs of a .bsp's entities. It reads them in order, and stops at a fault."""

from collections.abc import Iterator

import numpy as np

from nodeforge.core.findings import finding
from nodeforge.core.messages import extended
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.checks.structure import report
from nodeforge.quake3.formats.ibsp import Ibsp, read_entity_pairs
from nodeforge.quake3.model.flags import MAX_MODELS
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.source import Entity, value_of
from nodeforge.reports import Finding, Message

_MAX_KEYS = 64
_MAX_TEXT = 4096  # bytes of one entity's keys and values, with a zero after each
_MAX_WORD = 1023  # the game reads no more of a key or a value

# The game has 1,022 slots, and keeps 64 for players and 8 for their bodies.
_MAX_SPAWNED = 950

# The classes that hold a slot. A light, an info_null or one that is unknown gives it back at once.
_SPAWNED = (
    *("info_player_", "info_notnull", "info_camp", "func_", "trigger_", "target_", "path_corner"),
    *("misc_teleporter_dest", "misc_portal_", "shooter_", "team_"),
    *("item_", "weapon_", "ammo_", "holdable_"),
)

# The game stops at one of these classes that has no brush model.
_NEED_BRUSHES = (
    *("func_bobbing", "func_button", "func_door", "func_pendulum", "func_plat", "func_rotating"),
    *("func_static", "func_train"),
    *("trigger_hurt", "trigger_multiple", "trigger_push", "trigger_teleport"),
)

# With one of these keys, an entity is left out of some kinds of game.
_CONDITIONS = ("notsingle", "notteam", "notfree", "notq3a", "gametype")


def check_entities(bsp: Ibsp) -> Iterator[Finding]:
    """Check that the worldspawn comes first, that every brush model exists, and the limits."""
    pairs = read_entity_pairs(bsp)
    entities = [dict(each) for each in pairs]
    if not entities or value_of(entities[0], "classname").lower() != "worldspawn":
        yield finding(kinds.ENTITIES, "the first entity is not a worldspawn")

    # "*3" names model 3 of this file. Any other name is a file of its own.
    known = {f"*{number}" for number in range(len(bsp.models))}
    models = [value_of(entity, "model") for entity in entities]
    lacking = np.array([name.startswith("*") and name not in known for name in models], np.bool_)
    yield from report(kinds.ENTITIES, "entity record", lacking, "its model does not exist")

    empty = np.array([_lacks_brushes(entity) for entity in entities], np.bool_)
    yield from report(kinds.ENTITIES, "entity record", empty, "a mover or trigger has no brushes")

    for problem in passed_limits(pairs):
        yield finding(kinds.LIMIT, problem.text)


def start_faults(bsp: Ibsp) -> Iterator[Message]:
    """Warn of what would keep Quake 3 from starting a map. A mod or another game may allow it."""
    entities = read_entity_pairs(bsp)
    for problem in passed_limits(entities):
        yield extended(problem, ", so Quake 3 will not start the map. Remove some.")

    for pairs in entities:
        if _lacks_brushes(dict(pairs)):
            yield message("no-brushes", where=_named(pairs))

    if len(bsp.models) > MAX_MODELS:
        yield message("too-many-submodels", count=len(bsp.models) - 1, most=MAX_MODELS - 1)


def passed_limits(entities: list[list[tuple[str, str]]]) -> Iterator[Message]:
    """Describe each of the game's limits that entities pass. A key given twice counts twice."""
    for pairs in entities:
        size = sum(min(len(word), _MAX_WORD) + 1 for pair in pairs for word in pair)
        if len(pairs) > _MAX_KEYS:
            yield message("too-many-keys", where=_named(pairs), count=len(pairs), most=_MAX_KEYS)
        elif size > _MAX_TEXT:
            yield message("keys-too-long", where=_named(pairs), bytes=size, most=_MAX_TEXT)

    if len(entities) > _MAX_SPAWNED:
        spawned = sum(_is_always_spawned(dict(pairs)) for pairs in entities)
        if spawned > _MAX_SPAWNED:
            yield message("too-many-entities", count=spawned, most=_MAX_SPAWNED)


def _named(pairs: list[tuple[str, str]]) -> str:
    entity = dict(pairs)
    name = value_of(entity, "classname") or "entity"
    origin = value_of(entity, "origin")
    return f"the {name} at {origin}" if origin else f"a {name}"


def _lacks_brushes(entity: Entity) -> bool:
    name = value_of(entity, "classname")
    if name == "func_train" and not value_of(entity, "target"):
        return False  # the game drops it before it looks for the model
    return name in _NEED_BRUSHES and not value_of(entity, "model").startswith("*")


def _is_always_spawned(entity: Entity) -> bool:
    name = value_of(entity, "classname").lower()
    has_condition = any(value_of(entity, key) not in ("", "0") for key in _CONDITIONS)
    return name.startswith(_SPAWNED) and name != "func_group" and not has_condition
