"""Reading a binary map's build-time effects."""

import numpy as np
from numpy.typing import NDArray

from nodeforge.doom.model import effects as fx
from nodeforge.doom.model.level import Actions

Records = NDArray[np.void]
_NO_SEG_WORD = int.from_bytes(fx.NO_SEG_TEXTURE, "little")


def read_effects(linedefs: Records, sidedefs: Records, actions: Actions) -> fx.Effects | None:
    """Return None for a map that has none, as nearly all do."""
    fields, special, tag = linedefs.dtype.names or (), actions.special, actions.tag
    certain, optional = np.zeros((2, len(linedefs)), np.int32)
    if "args" in fields and (marked := special == fx.HEXEN_SPECIAL).any():
        certain[marked] = (linedefs["args"][marked] != 0) @ np.array(fx.BY_HEXEN_ARGUMENT)
    if special.max() >= min(fx.BY_SPECIAL):
        for number, effect in fx.BY_SPECIAL.items():
            certain[special == number] = effect
    if tag.max() >= fx.FIRST_UNSPLIT_TAG:
        tag = np.where(certain & fx.TURNED, 0, tag)  # there it is an angle
        certain[tag >= fx.FIRST_UNSPLIT_TAG] |= fx.UNSPLIT
        for number, effect in fx.BY_TAG.items():
            optional[tag == number] = effect
    if "flags" in fields:
        certain[linedefs["flags"] & fx.DOOM64_NO_BLOCKS != 0] |= fx.NO_BLOCKS
        optional[~linedefs["flags"] & fx.DOOM64_MAYBE_NO_BLOCKS == 0] |= fx.NO_BLOCKS
    if (
        "lower" in (sidedefs.dtype.names or ())
        and (bare := sidedefs["lower"] == _NO_SEG_WORD).any()
    ):
        certain[np.isin(linedefs["front"], np.flatnonzero(bare))] |= fx.NO_FRONT
        certain[np.isin(linedefs["back"], np.flatnonzero(bare))] |= fx.NO_BACK
    return fx.Effects(certain, optional) if certain.any() or optional.any() else None
