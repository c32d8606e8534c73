"""Finding what runs line specials in a map, besides its lines.

UMAPINFO's boss actions and the specials of Hexen's things are read one by one. Scripts and patches
are not: where there is one, anything may be run.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.records import records
from nodeforge.doom.model.lump import Lump


class Trigger(NamedTuple):
    special: int
    tag: int


ANYTHING = Trigger(special=-1, tag=0)
"""Stands for a script or a patch, which may run any special on any tag."""

# These hold code, or give specials other meanings: in ZDoom, Eternity and EDGE.
_CODE_LUMPS = frozenset(
    ("ZSCRIPT", "DECORATE", "LOADACS", "FSGLOBAL", "EDFROOT", "DDFLINE", "DDFSECT", "RSCRIPT")
)

# These do so only with some keywords. ZDoom's `specialaction_lowerfloor` and the like are not
# among them, since they move just the sectors with tag 666.
_ZDOOM_KEYWORDS = rb"\b(specialaction|translator|loadacs|(add)?eventhandlers|include)\b"
_KEYWORDS = {
    "MAPINFO": _ZDOOM_KEYWORDS,
    "ZMAPINFO": _ZDOOM_KEYWORDS,
    "EMAPINFO": rb"\b(levelaction|extradata|acsscript|levelscript)",
    "DEHACKED": rb"lineeffect|^[ \t]*include\s",
}

_TRIGGER_LUMPS = frozenset(("UMAPINFO", *_CODE_LUMPS, *_KEYWORDS))

_BOSS_ACTION = rb"\bbossaction\w*(\s*=\s*(?:clear\b|\w+\s*,\s*(\d{1,5})\s*,\s*(\d{1,5})\b))?"

_HEXEN_THING = np.dtype([("before", "V14"), ("special", "u1"), ("tag", "u1"), ("after", "V4")])
_EMPTY_BEHAVIOR = 16  # bytes: a header, and the counts of no scripts and no strings


def shared_triggers(lumps: Iterable[Lump]) -> frozenset[Trigger]:
    """Return what these lumps may run, in any map that is played with them."""
    found: set[Trigger] = set()
    for lump in lumps:
        if lump.name in _TRIGGER_LUMPS:
            found |= _triggers_in(lump.name, bytes(lump.data))
    return frozenset(found)


def member_triggers(path: str, read: Callable[[], Buffer]) -> set[Trigger]:
    """Return what a member of an archive may run. It is read only if its name says it could."""
    if path.lower().endswith((".deh", ".bex")):
        return _triggers_in("DEHACKED", bytes(read()))

    # A file at the top of a pk3 is the lump of its name.
    name = path.partition(".")[0].upper()
    return _triggers_in(name, bytes(read())) if name in _TRIGGER_LUMPS else set()


def _triggers_in(name: str, text: bytes) -> set[Trigger]:
    if name in _CODE_LUMPS:
        return {ANYTHING}
    if name in _KEYWORDS:
        is_used = re.search(_KEYWORDS[name], text, re.IGNORECASE | re.MULTILINE)
        return {ANYTHING} if is_used else set()

    found = set()
    for value, special, tag in re.findall(_BOSS_ACTION, text, re.IGNORECASE):
        if special:
            found.add(Trigger(int(special), int(tag)))
        elif not value:  # written in a way that we do not read
            found.add(ANYTHING)
    return found


def hexen_triggers(things: Buffer, behavior: Buffer) -> set[Trigger]:
    """Return what a Hexen-format map's things run when they die or are taken, and its scripts."""
    table = records(things, _HEXEN_THING)
    pairs = np.unique(np.column_stack([table["special"], table["tag"]]), axis=0)
    found = {Trigger(special, tag) for special, tag in pairs.tolist() if special}
    if len(behavior) > _EMPTY_BEHAVIOR:
        found.add(ANYTHING)
    return found
