"""Reading a binary map's build-time effects."""

import numpy as np

from nodeforge.core.arrays import Indices
from nodeforge.doom.formats.records import Records, has_field
from nodeforge.doom.model import effects as fx
from nodeforge.doom.model.level import Actions

_NO_SEG_WORD = int.from_bytes(fx.NO_SEG_TEXTURE, "little")
_FIRST_SPECIAL = min(fx.BY_SPECIAL)


def read_effects(linedefs: Records, sidedefs: Records, actions: Actions) -> fx.Effects | None:
    """Return the effects that each linedef asks for, or None if none does, as in most maps."""
    if not _may_have_effects(linedefs, sidedefs, actions):
        return None

    certain, optional = np.zeros((2, len(linedefs)), np.int32)
    effects = fx.Effects(certain, optional)

    # Specials come before tags, since a special can change what its line's tag means.
    if has_field(linedefs.dtype, "args"):
        _mark_by_hexen_arguments(linedefs, actions.special, effects)
    _mark_by_specials(actions.special, effects)
    _mark_by_tags(actions.tag, effects)

    if has_field(linedefs.dtype, "doom64_flags"):
        _mark_by_doom64_flags(linedefs["doom64_flags"], effects)
    if has_field(sidedefs.dtype, "lower"):
        _mark_by_textures(linedefs, sidedefs, effects)

    return effects if certain.any() or optional.any() else None


def _may_have_effects(linedefs: Records, sidedefs: Records, actions: Actions) -> bool:
    """Tell cheaply whether any line has to be looked at."""
    if has_field(linedefs.dtype, "args") or has_field(linedefs.dtype, "doom64_flags"):
        return True
    if actions.special.max() >= _FIRST_SPECIAL or actions.tag.max() >= fx.FIRST_UNSPLIT_TAG:
        return True
    return has_field(sidedefs.dtype, "lower") and _NO_SEG_WORD in sidedefs["lower"]


def _mark_by_hexen_arguments(linedefs: Records, special: Indices, effects: fx.Effects) -> None:
    """Read Hexen's one special for effects, each of whose arguments switches one on."""
    marked = special == fx.HEXEN_SPECIAL
    if marked.any():
        switched_on = linedefs["args"][marked] != 0
        # Each effect is a bit of its own, so their sum is their union.
        effects.certain[marked] = switched_on @ np.array(fx.BY_HEXEN_ARGUMENT)


def _mark_by_specials(special: Indices, effects: fx.Effects) -> None:
    for number, effect in fx.BY_SPECIAL.items():
        effects.certain[special == number] = effect


def _mark_by_tags(tag: Indices, effects: fx.Effects) -> None:
    # On a line that turns its segs, the tag is an angle.
    tag = np.where(effects.certain & fx.TURNED, 0, tag)

    effects.certain[tag >= fx.FIRST_UNSPLIT_TAG] |= fx.UNSPLIT
    for number, effect in fx.BY_TAG.items():
        effects.optional[tag == number] = effect


def _mark_by_doom64_flags(flags: Indices, effects: fx.Effects) -> None:
    has_own_flag = (flags & fx.DOOM64_NO_BLOCKS) != 0
    effects.certain[has_own_flag] |= fx.NO_BLOCKS

    has_both_flags = (flags & fx.DOOM64_MAYBE_NO_BLOCKS) == fx.DOOM64_MAYBE_NO_BLOCKS
    effects.optional[has_both_flags] |= fx.NO_BLOCKS


def _mark_by_textures(linedefs: Records, sidedefs: Records, effects: fx.Effects) -> None:
    """Mark the sides whose lower texture asks for no seg."""
    wants_no_seg = sidedefs["lower"] == _NO_SEG_WORD
    if wants_no_seg.any():
        marked = np.flatnonzero(wants_no_seg)
        effects.certain[np.isin(linedefs["front"], marked)] |= fx.NO_FRONT
        effects.certain[np.isin(linedefs["back"], marked)] |= fx.NO_BACK
