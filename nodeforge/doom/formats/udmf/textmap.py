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
    same_name,
    scan,
    spellings_of,
)
from nodeforge.doom.model.level import HEXEN_SPECIALS
from nodeforge.errors import MapError, UsageError

Key = tuple[str, str]
"""A type of block and a key in it, such as ("vertex", "x"). The top level is ""."""

ACCEPTED = {bool: (BOOLEAN,), int: (INTEGER,), float: (INTEGER, FLOAT), str: (STRING, KEYWORD)}
"""The kinds of value that a key of each type may have."""

TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}

_DEFAULT_OF_KIND: dict[int, Value] = {
    ABSENT: 0,
    INTEGER: 0,
    FLOAT: 0.0,
    BOOLEAN: False,
    STRING: "",
    KEYWORD: "",
}
_TEXT = re.compile(
    rb'"(?P<string>(?:[^"\\]|\\.)*)"'
    rb"|'(?P<name>[^'\n]*)'"
    rb'|(?P<keyword>[^\x00-\x20{}=;"/]+)',
    re.DOTALL,
)
_MAX_INTEGER = 2.0**62  # safely inside 64 bits
_SHORTEST_BLOCK = len("thing{}")
_OPEN_BRACE = ord("{")

# The size of the hash table of wanted keys, a power of two. With more slots, fewer unwanted
# keys meet a chain, but the table takes longer to clear.
_SLOTS = 1 << 12


class Column(NamedTuple):
    """One key of every block of a type, as it was scanned."""

    kind: Bytes  # ABSENT where the block does not give the key
    value: Floats


class _Picks(NamedTuple):
    """The wanted keys as a hash table with chains, and where their values go."""

    first_in_slot: Indices  # by slot: a wanted key, or NONE
    next_in_slot: Indices  # this and the rest, but for the last, are by wanted key
    block: Indices
    key: Wide
    spelling: Indices  # where the key starts in `spellings`
    kinds: Bytes  # a row for each wanted key, with an entry for each block
    values: Floats
    spellings: Bytes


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
        if self.counts is None:  # any scan counts the blocks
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
        if default is None:
            default = self._default(name, found)
        return self.typed(name, found, default)

    def _default(self, name: Key, column: Column) -> Value:
        # With Doom's specials a line's id is its tag, and no tag is 0.
        if name == ("linedef", "id"):
            return -1 if self.namespace in HEXEN_SPECIALS else 0
        if name in DSDA_KEYS:
            return DSDA_KEYS[name]

        # FLOAT is above INTEGER, so one fraction makes a column of floats.
        kind = int(column.kind.max(initial=ABSENT))
        return _DEFAULT_OF_KIND[kind]

    def typed(self, name: Key, column: Column, default: Value) -> NDArray[Any]:
        """Return a scanned column in its default's type, and refuse a value of another type."""
        wanted = type(default)
        given = column.kind != ABSENT

        fits = np.isin(column.kind, ACCEPTED[wanted])
        if wanted is int:  # editors write 3.0 for 3
            fits |= (column.kind == FLOAT) & (column.value == np.floor(column.value))

        misfits = np.flatnonzero(given & ~fits)
        if len(misfits):
            block, key = name
            raise MapError(
                f"{block or 'the top level'} {misfits[0]}: {key} must be {TYPE_NAMES[wanted]}. "
                "Correct it in TEXTMAP.",
                "udmf-wrong-type",
                block=block,
                number=misfits[0],
                key=key,
            )

        if wanted is str:
            positions = column.value[given].astype(np.int64).tolist()
            texts = np.full(len(given), default, object)
            texts[given] = list(map(self.text_at, positions))
            return texts

        values = np.where(given, column.value, default)
        if wanted is int:
            values = values.clip(-_MAX_INTEGER, _MAX_INTEGER)
        return values.astype(wanted)

    def text_at(self, position: int) -> str:
        """Return the string or name that starts at a position, without quotes and escapes."""
        found = _TEXT.match(self.view, position)
        if not found:
            return ""

        escaped = found["string"] or found["name"] or found["keyword"] or b""
        raw = re.sub(rb"\\(.)", rb"\1", escaped)
        try:
            return raw.decode()
        except UnicodeDecodeError:
            return raw.decode("latin-1")

    def pick(self, names: Sequence[Key]) -> dict[Key, Column]:
        """Scan the text once for several keys."""
        most_blocks = min(_count_braces(self.text), len(self.text) // _SHORTEST_BLOCK)
        picks = _empty_picks(names, most_blocks + 1)  # the top level has no brace

        counts = np.zeros(len(BLOCKS), np.int64)
        for batch in scan(self.text, counts):
            _pick(self.text, batch, picks)
        self.counts = counts

        columns = {}
        for wanted, name in enumerate(names):
            count = counts[picks.block[wanted]]
            columns[name] = Column(picks.kinds[wanted, :count], picks.values[wanted, :count])
        return columns


def _empty_picks(names: Sequence[Key], most_blocks: int) -> _Picks:
    """Make the hash table of these keys, with room for their values."""
    blocks = np.array([_block_number(block) for block, _ in names], np.int32)
    keys = np.array([name_hash(key) for _, key in names], np.int64)
    spellings, starts = spellings_of([key for _, key in names])

    first_in_slot = np.full(_SLOTS, NONE, np.int32)
    next_in_slot = np.empty(len(names), np.int32)
    for wanted, slot in enumerate(keys % _SLOTS):
        next_in_slot[wanted] = first_in_slot[slot]
        first_in_slot[slot] = wanted

    # Entries past a type's own count are never touched, so they take no memory.
    kinds = np.zeros((len(names), most_blocks), np.uint8)
    values = np.zeros((len(names), most_blocks))
    return _Picks(first_in_slot, next_in_slot, blocks, keys, starts, kinds, values, spellings)


def _block_number(block: str) -> int:
    if block.lower() not in BLOCKS:
        named_blocks = ", ".join(name for name in BLOCKS if name)
        raise UsageError(f"there is no block {block!r}. Choose from {named_blocks}.")
    return BLOCKS.index(block.lower())


@kernel
def _count_braces(text: Bytes) -> int:
    count = 0
    for position in range(len(text)):
        count += text[position] == _OPEN_BRACE
    return count


@kernel
def _pick(text: Bytes, batch: Assignments, picks: _Picks) -> None:
    """Copy each assignment to a wanted key into that key's row. A later one wins."""
    for row in range(len(batch.key)):
        key = batch.key[row]
        slot = key & (_SLOTS - 1)

        wanted = wide(picks.first_in_slot[slot])
        while wanted != NONE:
            is_likely = picks.key[wanted] == key and picks.block[wanted] == batch.block[row]
            spelling = picks.spelling[wanted]
            if is_likely and same_name(text, batch.position[row], picks.spellings, spelling):
                index = batch.index_in[row]
                picks.kinds[wanted, index] = batch.kind[row]
                picks.values[wanted, index] = batch.value[row]
            wanted = wide(picks.next_in_slot[wanted])
