"""Comparing a computed table with a REJECT lump."""

from nodeforge.core.arrays import Bytes, Flags, Wide
from nodeforge.core.jit import kernel
from nodeforge.doom.model.reject import hides


@kernel
def count_hidden(words: Wide, reject: Bytes, counted: Flags) -> tuple[int, int]:
    """Of the visible pairs of counted sectors, return how many the lump hides, and how many."""
    size, stride = len(counted), (len(counted) + 63) // 64
    hidden = visible = 0
    for looker in range(size):
        for word in range(stride if counted[looker] else 0):
            bits = words[looker * stride + word]
            for target in range(64 * word, min(64 * word + 64, size) if bits else 0):
                seen = bits >> (target & 63) & counted[target]
                visible += seen
                hidden += seen & hides(reject, size, looker, target)
    return hidden, visible
