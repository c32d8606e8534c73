"""Writing a line of text for each row of a table, with no loop over the rows.

Every field is written at a fixed width, with NUL in the places that it does not need. Fields can
then be laid side by side as the columns of a record, and the NULs are dropped at the very end.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Wide

Texts = NDArray[np.bytes_]
"""Fields of fixed width, padded anywhere with NULs."""


def digits(values: Wide, least: int = 1) -> Texts:
    """Write integers, with leading zeros up to `least` digits."""
    rest = np.abs(values)
    width = max(least, len(str(rest.max(initial=0))))

    # The first place is for the sign.
    text = np.zeros((len(values), width + 1), np.uint8)
    text[:, 0] = (values < 0) * ord("-")

    for place in range(width):
        is_needed = (rest > 0) | (place < least)
        text[:, width - place] = (rest % 10 + ord("0")) * is_needed
        rest //= 10
    return text.view(f"S{width + 1}").ravel()


def rows(form: str, *columns: Any) -> Texts:
    """Fill each % in the form from a column of integers or of texts."""
    fields = (column if column.dtype.kind == "S" else digits(column) for column in columns)

    parts = []
    for part in re.split("(%)", form):
        if part == "%":
            parts.append(next(fields))
        elif part:
            parts.append(np.array(part.encode()))

    layout = [(f"f{index}", part.dtype) for index, part in enumerate(parts)]
    table = np.empty(len(columns[0]), layout)
    for index, part in enumerate(parts):
        table[f"f{index}"] = part
    return table.view(f"S{table.itemsize}")


def decimals(values: Wide, places: int) -> Texts:
    """Write integers as if divided by 10 ** places."""
    signs = np.where(values < 0, b"-", b"")
    whole, fraction = np.divmod(np.abs(values), 10**places)
    return rows("%%.%", signs, whole, digits(fraction, places))


def joined(texts: Texts) -> bytes:
    """Return all the rows as one text, without their padding."""
    return texts.tobytes().replace(b"\0", b"")
