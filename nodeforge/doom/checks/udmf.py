"""A dsda map's keys, against the table of that namespace."""

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.core.findings import MAX_OF_A_KIND, finding
from nodeforge.core.text import line_and_column
from nodeforge.doom.formats.udmf.keys import DSDA_KEYS
from nodeforge.doom.formats.udmf.scanner import BLOCKS, scan
from nodeforge.doom.formats.udmf.textmap import ACCEPTED, TYPE_NAMES, Textmap
from nodeforge.reports import Finding


def check_keys(text: Buffer) -> list[Finding]:
    """Report the first use of each key that is unknown, or that has the wrong type."""
    textmap = Textmap(text)
    first_uses: dict[tuple[int, int, int], tuple[int, int]] = {}
    for batch in scan(textmap.text, np.zeros(len(BLOCKS) + 1, np.int64)):
        _, rows = np.unique(batch.key * 64 + batch.block * 8 + batch.kind, return_index=True)
        for row in np.sort(rows).tolist():
            use = int(batch.block[row]), int(batch.key[row]), int(batch.kind[row])
            first_uses.setdefault(use, (int(batch.index_in[row]), int(batch.position[row])))
    found: list[Finding] = []
    for (block, _, kind), (index, position) in first_uses.items():
        key = textmap.text_at(position).lower()
        if block >= len(BLOCKS) or key == "comment" or key.startswith("user_"):
            continue
        default = DSDA_KEYS.get((BLOCKS[block], key))
        if default is None:
            code, complaint = "unknown-key", "is not a key of the dsda namespace"
        elif kind not in ACCEPTED[type(default)]:
            code, complaint = "key-type", f"should be {TYPE_NAMES[type(default)]}"
        else:
            continue
        owner = f"{BLOCKS[block]} {index}, " if block else ""
        where = line_and_column(textmap.text, position)
        found.append(finding("warning", code, f"{owner}{where}: {key} {complaint}"))
        if len(found) == MAX_OF_A_KIND:
            break
    return found
