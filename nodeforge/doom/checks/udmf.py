"""A dsda map's keys, against the table of that namespace."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Buffer, Bytes, Flags, Wide
from nodeforge.core.findings import MAX_OF_A_KIND, finding
from nodeforge.core.jit import kernel
from nodeforge.core.text import line_and_column
from nodeforge.doom.checks import kinds
from nodeforge.doom.formats.udmf.keys import DSDA_KEYS, ETERNITY_KEYS
from nodeforge.doom.formats.udmf.scanner import BLOCKS, same_name, scan
from nodeforge.doom.formats.udmf.textmap import ACCEPTED, TYPE_NAMES, Textmap
from nodeforge.reports import Finding

_RADIX = 8  # there are no more kinds of block than this, and no more types of value


class _Use(NamedTuple):
    """One assignment to a key."""

    block: int  # the kind of block, as an index into BLOCKS; 0 is outside any block
    value_type: int
    number: int  # of the block, among those of its kind
    position: int  # of the key in the text


def check_keys(text: Buffer) -> list[Finding]:
    """Report the first use of each key that is unknown, or that has the wrong type."""
    textmap = Textmap(text)

    found = []
    for use in _first_uses(textmap):
        problem = _check_use(textmap, use)
        if problem:
            found.append(problem)
        if len(found) == MAX_OF_A_KIND:
            break
    return found


def _first_uses(textmap: Textmap) -> list[_Use]:
    """List the first use of each key with each kind of block and type of value, in order."""
    uses: dict[tuple[int, str, int], _Use] = {}
    block_counts = np.zeros(len(BLOCKS), np.int64)

    for batch in scan(textmap.text, block_counts):
        # One number for all three lets numpy drop the repeats, which are nearly every row.
        combined = (batch.key * _RADIX + batch.block) * _RADIX + batch.kind
        _, first_rows, which = np.unique(combined, return_index=True, return_inverse=True)

        # A row whose key only shares a hash with the first's is no repeat.
        is_new = np.empty(len(which), np.bool_)
        _flag_other_names(textmap.text, batch.position, batch.position[first_rows[which]], is_new)
        is_new[first_rows] = True

        for row in np.flatnonzero(is_new).tolist():
            use = _Use(
                block=int(batch.block[row]),
                value_type=int(batch.kind[row]),
                number=int(batch.index_in[row]),
                position=int(batch.position[row]),
            )
            key = textmap.text_at(use.position).lower()
            uses.setdefault((use.block, key, use.value_type), use)
    return list(uses.values())


@kernel
def _flag_other_names(text: Bytes, positions: Wide, others: Wide, out: Flags) -> None:
    for row in range(len(positions)):
        out[row] = not same_name(text, positions[row], text, others[row])


def _check_use(textmap: Textmap, use: _Use) -> Finding | None:
    """Return what is wrong with one use of a key, if anything is."""
    # UDMF allows comments and users' own keys.
    key = textmap.text_at(use.position).lower()
    if key == "comment" or key.startswith("user_"):
        return None
    if (BLOCKS[use.block], key) in ETERNITY_KEYS:
        return None

    default = DSDA_KEYS.get((BLOCKS[use.block], key))
    if default is None:
        kind = kinds.UNKNOWN_KEY
        complaint = "is not a key of the dsda namespace"
    elif use.value_type not in ACCEPTED[type(default)]:
        kind = kinds.KEY_TYPE
        complaint = f"should be {TYPE_NAMES[type(default)]}"
    else:
        return None

    owner = f"{BLOCKS[use.block]} {use.number}, " if use.block else ""
    where = line_and_column(textmap.text, use.position)
    return finding(kind, f"{owner}{where}: {key} {complaint}")
