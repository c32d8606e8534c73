"""Writing a line of text for each row of a table, with no loop over the rows."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Wide

Texts = NDArray[np.bytes_]
"""Fields of fixed width, padded anywhere with NULs, which `joined` drops."""


def digits(values: Wide, least: int = 1) -> Texts:
    """Write integers in fixed width, with NUL for the unused places."""
    width = max(least, len(str(np.abs(values).max(initial=0))))
    text = np.zeros((len(values), width + 1), np.uint8)
    text[:, 0], rest = (values < 0) * ord("-"), np.abs(values)
    for place in range(width):
        text[:, width - place] = (rest % 10 + ord("0")) * ((rest > 0) | (place < least))
        rest //= 10
    return text.view(f"S{width + 1}").ravel()


def rows(form: str, *columns: Any) -> Texts:
    """Fill each % in the form from a column."""
    texts = iter(column if column.dtype.kind == "S" else digits(column) for column in columns)
    parts = [
        next(texts) if part == "%" else np.array(part.encode())
        for part in re.split("(%)", form)
        if part
    ]
    table = np.empty(
        len(columns[0]), [(f"f{index}", part.dtype) for index, part in enumerate(parts)]
    )
    for index, part in enumerate(parts):
        table[f"f{index}"] = part
    return table.view(f"S{table.itemsize}")


def decimals(values: Wide, places: int) -> Texts:
    """Write integers as if divided by 10 ** places."""
    whole, fraction = np.divmod(np.abs(values), 10**places)
    return rows("%%.%", np.where(values < 0, b"-", b""), whole, digits(fraction, places))


def joined(texts: Texts) -> bytes:
    return texts.tobytes().replace(b"\0", b"")
