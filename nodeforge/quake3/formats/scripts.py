"""The syntax of shader scripts, and of the two lists that go with them.

A script is a list of shaders. The directives at depth 1 are for the compiler:

    textures/liquids/pool        the name, at depth 0
    {
        surfaceparm water        a directive, at depth 1
        { map pool.tga }         a stage, at depth 2, for the renderer
    }
"""

import re

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.errors import MapError
from nodeforge.quake3.formats.tokens import CLOSE, OPEN, tokenize, words
from nodeforge.quake3.model.flags import Parm
from nodeforge.quake3.model.source import Directive

STAGE = "{"
"""The keyword of a directive that stands for a stage. Its argument is the stage's image."""

_COMPILER_ONLY = ":q3map"  # a name with this suffix hides its shader from the engine
_NEWLINE = ord("\n")

# A directive ends with its line, or where one of these starts another.
_KEYWORD = re.compile(
    "q3map_.*|qer_.*|implicit(map|mask|blend)|surfaceparm|skyparms|fogparms|cull|tesssize"
    "|deformvertexes|polygonoffset|sort|nopicmip|nomipmaps"
)

# How many words after a stage's keyword its image is. An animation gives its rate first.
_IMAGE_AT = {"map": 1, "clampmap": 1, "mapcomp": 1, "mapnocomp": 1, "animmap": 2, "clampanimmap": 2}

_CUSTOM_PARMS = re.compile(r"\{ ([^{}]*)\} (?:\{ ([^{}]*)\} )?")
_HEXADECIMAL = re.compile("(0x)?[0-9a-f]{1,8}")


class Script:
    """One script. A game has thousands of shaders, so each is read only when it is asked for."""

    def __init__(self, data: Buffer) -> None:
        self._tokens = tokens = tokenize(data)
        braces = np.flatnonzero((tokens.kind == OPEN) | (tokens.kind == CLOSE))
        opening = tokens.kind[braces] == OPEN

        # By brace: the depth after it. A stray } is passed over.
        depth = np.cumsum(np.where(opening, 1, -1))
        strays = -np.minimum.accumulate(np.minimum(depth, 0))
        depth += strays

        # By shader: its first brace, and the next shader's or else END.
        firsts = braces[opening & (depth == 1)]
        ends = np.append(firsts, len(tokens.kind) - 1)[1:]
        names = words(tokens, firsts - 1)

        self.bodies: dict[str, slice] = {}
        """The tokens of each shader, by lower-case name. The first of a name counts."""
        for name, first, end in zip(names, firsts.tolist(), ends.tolist(), strict=True):
            self.bodies.setdefault(name.lower().removesuffix(_COMPILER_ONLY), slice(first + 1, end))

    def directives(self, name: str) -> list[Directive]:
        """Return a shader's directives in order, with a STAGE for each image in its stages."""
        body = self.bodies[name]
        said = [word.lower().replace("\\", "/") for word in words(self._tokens, body)]

        found: list[list[str]] = []
        depth = 1
        last_line = -1  # of the directive that is being read
        for index, (word, line) in enumerate(zip(said, self._lines(body), strict=True)):
            if word in ("{", "}"):
                depth += 1 if word == "{" else -1
                last_line = -1
                if depth == 0:
                    break
            elif depth > 1:
                if word in _IMAGE_AT:
                    image = index + _IMAGE_AT[word]
                    found.append([STAGE, *said[image : image + 1]])
            elif _continues(word, line, last_line):
                found[-1].append(word)
                last_line = line
            else:
                found.append([word])
                last_line = line

        return [tuple(directive) for directive in found]

    def _lines(self, body: slice) -> list[int]:
        """Return the line of each token, counted from the first token's."""
        starts = self._tokens.start[body]
        if not len(starts):
            return []

        newlines = np.flatnonzero(self._tokens.text[starts[0] : starts[-1]] == _NEWLINE)
        lines: list[int] = np.searchsorted(newlines, starts - starts[0]).tolist()
        return lines


def _continues(word: str, line: int, last_line: int) -> bool:
    """Say whether a word belongs to the directive before it. A vector may have its own line."""
    if last_line < 0 or _KEYWORD.fullmatch(word):
        return False
    return line == last_line or word in ("(", ")")


def listed_scripts(data: Buffer) -> list[str]:
    """Return the scripts that a shaderlist.txt names."""
    return [f"scripts/{name.removesuffix('.shader')}.shader" for name in _lower_words(data)]


def read_custom_parms(data: Buffer) -> dict[str, Parm]:
    """Read a custinfoparms.txt: a block of names and contents, then one of names and flags."""
    blocks = _CUSTOM_PARMS.fullmatch("".join(f"{word} " for word in _lower_words(data)) or "{ } ")
    if not blocks:
        raise MapError("it is not two blocks in braces", "parms-syntax")

    contents, surface = map(_named_bits, blocks.groups(""))
    return {name: Parm(contents.get(name, 0), surface.get(name, 0)) for name in contents | surface}


def _named_bits(block: str) -> dict[str, int]:
    """Read pairs of a name and a hexadecimal number."""
    said = iter(block.split())
    bits = {}
    for name in said:
        number = next(said, "")
        if not _HEXADECIMAL.fullmatch(number):
            raise MapError(
                f"{name} is not followed by a 32-bit hexadecimal number", "parms-number", name=name
            )
        bits[name] = int(number, 16)
    return bits


def _lower_words(data: Buffer) -> list[str]:
    return [word.lower() for word in words(tokenize(data), slice(-1))]  # the last token is END
