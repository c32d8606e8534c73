"""`$include NAME`, by which q3map2 reads a file of the game in the middle of a map or a script."""

import re

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.errors import MapError
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.tokens import STRING, WORD, Tokens, tokenize, words
from nodeforge.quake3.model.messages import message
from nodeforge.reports import Message

_KEYWORD = "$include"
_MENTION = re.compile(re.escape(_KEYWORD).encode())

# These end a circle of files that include each other.
_MAX_INCLUDES = 256
_MAX_INCLUDED = 64 << 20  # bytes


def with_includes(text: Buffer, game: Game, warnings: list[Message]) -> Buffer:
    """Return a text with each file that it includes in place of the mention."""
    includes = 0
    included_bytes = 0

    while _MENTION.search(text):
        tokens = tokenize(text)
        row = _first_include(tokens)
        if row is None:
            break

        [name] = words(tokens, slice(row + 1, row + 2))
        included = game.read(name.lower().replace("\\", "/"))
        if included is None:
            warnings.append(message("include-missing", path=name))
            included = b""

        includes += 1
        included_bytes += len(included)
        if includes > _MAX_INCLUDES or included_bytes > _MAX_INCLUDED:
            raise MapError(
                f"$include {name} leads in a circle, or to too much text. Remove it.",
                "include-circle",
                path=name,
            )

        closing_quote = int(tokens.kind[row + 1] == STRING)
        before = tokens.text[: tokens.start[row]]
        after = tokens.text[tokens.end[row + 1] + closing_quote :]
        text = before.tobytes() + included + b"\n" + after.tobytes()

    return text


def _first_include(tokens: Tokens) -> int | None:
    """Return the row of the first `$include` that is neither in a comment nor in a string."""
    could_be = (tokens.kind == WORD) & (tokens.end - tokens.start == len(_KEYWORD))
    rows = np.flatnonzero(could_be)
    said = words(tokens, rows)
    return int(rows[said.index(_KEYWORD)]) if _KEYWORD in said else None
