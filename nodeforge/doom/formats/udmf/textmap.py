"""A TEXTMAP as columns."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Buffer, Bytes, Floats, Indices, Wide, wide
from nodeforge.core.cached import cached
from nodeforge.core.jit import kernel
from nodeforge.core.text import as_utf8, text_bytes
from nodeforge.doom.formats.udmf.keys import DSDA_KEYS, Value
from nodeforge.doom.formats.udmf.scanner import (
    ABSENT,
    BLOCKS,
    BOOLEAN,
    FLOAT,
    INTEGER,
    KEYWORD,
    STRING,
    Assignments,
    name_hash,
    scan,
)
from nodeforge.doom.model.level import HEXEN_SPECIALS
from nodeforge.errors import MapError, UsageError

Key = tuple[str, str]

ACCEPTED = {bool: (BOOLEAN,), int: (INTEGER,), float: (INTEGER, FLOAT), str: (STRING, KEYWORD)}
TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}
_TEXT = re.compile(rb'"((?:[^"\\]|\\.)*)"|(\w+)', re.DOTALL)
_SLOTS = 1 << 12


class Column(NamedTuple):
    kind: Bytes  # ABSENT where the block does not give the key
    value: Floats


class _Picks(NamedTuple):
    """The wanted keys, chained from `slots` by their hash, and where their values go."""

    slots: Indices
    chain: Indices
    block: Indices
    key: Wide
    kinds: Bytes
    values: Floats


class Textmap:
    """The text of a UDMF map. Only `namespace`, `count` and `column` are public."""

    def __init__(self, text: Buffer) -> None:
        self.view = as_utf8(text)
        self.text = text_bytes(self.view)
        self.counts: Wide | None = None

    @cached
    def namespace(self) -> str:
        return str(self.column("", "namespace")[0]).lower()

    def count(self, block: str) -> int:
        """Return how many blocks there are of one type, such as "linedef"."""
        if self.counts is None:
            self.pick([("", "namespace")])
        assert self.counts is not None
        return int(self.counts[_block_number(block)])

    def column(self, block: str, key: str, default: Value | None = None) -> NDArray[Any]:
        """Return one key of every block of a type, with the default where it is not given.

        The default's type is the column's. A key outside the dsda namespace needs none: it
        then takes the type of its values, and zero, false or "" as its default.
        """
        name = block.lower(), key.lower()
        found = self.pick([name])[name]
        if default is None and name == ("linedef", "id"):
            default = -1 if self.namespace in HEXEN_SPECIALS else 0
        elif default is None:
            by_kind = (0, 0, 0.0, False, "", "")
            default = DSDA_KEYS.get(name, by_kind[found.kind.max(initial=ABSENT)])
        return self.typed(name, found, default)

    def typed(self, name: Key, column: Column, default: Value) -> NDArray[Any]:
        wanted, given = type(default), column.kind != ABSENT
        fits = np.isin(column.kind, ACCEPTED[wanted])
        if wanted is int:  # editors write 3.0 for 3
            fits |= (column.kind == FLOAT) & (column.value == np.floor(column.value))
        for index in np.flatnonzero(given & ~fits):
            raise MapError(
                f"{name[0] or 'the top level'} {index}: {name[1]} must be {TYPE_NAMES[wanted]}. "
                "Correct it in TEXTMAP."
            )
        if wanted is str:
            texts = np.full(len(given), default, object)
            texts[given] = list(map(self.text_at, column.value[given].astype(np.int64).tolist()))
            return texts
        values = np.where(given, column.value, default)
        return (values.clip(-(2.0**62), 2.0**62) if wanted is int else values).astype(wanted)

    def text_at(self, position: int) -> str:
        found = _TEXT.match(self.view, position)
        raw = re.sub(rb"\\(.)", rb"\1", found[1] or found[2] or b"") if found else b""
        try:
            return raw.decode()
        except UnicodeDecodeError:
            return raw.decode("latin-1")

    def pick(self, names: Sequence[Key]) -> dict[Key, Column]:
        """Scan the text once for several keys."""
        blocks = np.array([_block_number(block) for block, _ in names], np.int32)
        keys = np.array([name_hash(key) for _, key in names], np.int64)
        slots, chain = np.full(_SLOTS, NONE, np.int32), np.empty(len(names), np.int32)
        for row, slot in enumerate(keys % _SLOTS):
            chain[row], slots[slot] = slots[slot], row
        # Rows past a type's own count are never touched, so they take no memory.
        shape = len(names), min(_count_braces(self.text), len(self.text) // 7) + 1
        picks = _Picks(slots, chain, blocks, keys, np.zeros(shape, np.uint8), np.zeros(shape))
        counts = np.zeros(len(BLOCKS) + 1, np.int64)
        for batch in scan(self.text, counts):
            _pick(batch, picks)
        self.counts = counts
        return {
            name: Column(picks.kinds[row, :count], picks.values[row, :count])
            for row, (name, count) in enumerate(zip(names, counts[blocks], strict=True))
        }


def _block_number(block: str) -> int:
    if block.lower() not in BLOCKS:
        raise UsageError(f"there is no block {block!r}. Choose from {', '.join(BLOCKS[1:])}.")
    return BLOCKS.index(block.lower())


@kernel
def _count_braces(text: Bytes) -> int:
    count = 0
    for position in range(len(text)):
        count += text[position] == 0x7B
    return count


@kernel
def _pick(batch: Assignments, picks: _Picks) -> None:
    for row in range(len(batch.key)):
        wanted = wide(picks.slots[batch.key[row] & (_SLOTS - 1)])
        while wanted != NONE:
            if picks.key[wanted] == batch.key[row] and picks.block[wanted] == batch.block[row]:
                picks.kinds[wanted, batch.index_in[row]] = batch.kind[row]
                picks.values[wanted, batch.index_in[row]] = batch.value[row]
            wanted = wide(picks.chain[wanted])
