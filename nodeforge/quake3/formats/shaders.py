"""What the compiler needs from shader scripts.

A script is a list of shaders. Only the directives at depth 1 matter here:

    textures/liquids/pool        the name, at depth 0
    {
        surfaceparm water        a directive, at depth 1
        { map pool.tga }         a stage, at depth 2, for the renderer
    }
"""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from nodeforge.core.arrays import Buffer, Floats, Wide, runs
from nodeforge.quake3.formats.tokens import CLOSE, OPEN, Tokens, tokenize, words
from nodeforge.quake3.model.flags import FOG_PARMS, PARMS, SOLID

_LONGEST_DIRECTIVE = 12  # tokens in q3map_tcGen vector ( x y z ) ( x y z )
_NEARLY_ZERO = 1e-9


@dataclass
class Shader:
    """What a script says of one shader. One that no script defines is solid, opaque and drawn."""

    contents: int = SOLID
    surface: int = 0
    traits: int = 0
    image: str = ""  # the one that editors show, which gives the size
    size: tuple[int, int] | None = None  # in pixels, if the script states it
    projection: Floats = field(default_factory=lambda: np.zeros((2, 4)))

    def apply(self, name: str) -> None:
        """Add the bits of a `surfaceparm`. An unknown one is passed over."""
        parm = PARMS.get(name)
        if parm is None:
            return

        self.contents |= parm.contents
        self.surface |= parm.surface
        self.traits |= parm.traits
        if not parm.solid:
            self.contents &= ~SOLID


def listed_scripts(data: Buffer) -> list[str]:
    """Return the scripts that a shaderlist.txt names."""
    names = words(tokenize(data), slice(-1))  # the last token is END
    return [f"scripts/{name.lower()}.shader" for name in names]


def read_script(data: Buffer, wanted: Collection[str]) -> Iterator[tuple[str, Shader]]:
    """Yield the shaders whose lower-case names are wanted. A stray } is passed over."""
    tokens = tokenize(data)
    braces = np.flatnonzero((tokens.kind == OPEN) | (tokens.kind == CLOSE))
    opening = tokens.kind[braces] == OPEN

    # By brace: the depth after it, never below 0, and how many tokens come before the next.
    depth = np.cumsum(np.where(opening, 1, -1))
    strays = -np.minimum.accumulate(np.minimum(depth, 0))
    depth += strays
    tokens_after = np.diff(braces, append=len(tokens.kind) - 1) - 1

    # By shader: its first brace, the next shader's, and its name.
    firsts = np.flatnonzero(opening & (depth == 1))
    ends = np.append(firsts, len(braces))[1:]
    names = words(tokens, braces[firsts] - 1)

    for name, first, end in zip(names, firsts.tolist(), ends.tolist(), strict=True):
        if name.lower() in wanted:
            outside_stages = first + np.flatnonzero(depth[first:end] == 1)
            rows = runs(braces[outside_stages] + 1, tokens_after[outside_stages])
            yield name.lower(), _read_directives(tokens, rows)


def _read_directives(tokens: Tokens, rows: Wide) -> Shader:
    """Make a shader from the tokens of its directives."""
    # Both are padded, so that a directive that is cut short reads blanks and zeros.
    said = [word.lower() for word in words(tokens, rows)] + [""]
    numbers = np.append(tokens.value[rows], np.zeros(_LONGEST_DIRECTIVE))

    shader = Shader()
    for index, (word, value) in enumerate(itertools.pairwise(said)):
        if word == "surfaceparm":
            shader.apply(value)
        elif word == "skyparms":
            shader.apply("sky")
        elif word == "fogparms":
            shader.traits |= FOG_PARMS
        elif word == "qer_editorimage":
            shader.image = value
        elif word == "q3map_texturesize":
            shader.size = (int(numbers[index + 1]), int(numbers[index + 2]))
        elif word == "q3map_tcgen" and value in ("vector", "ivector"):
            arguments = numbers[index + 2 : index + _LONGEST_DIRECTIVE]
            shader.projection[:, :3] = _projection_axes(arguments, inverted=value == "ivector")
        elif word.startswith("q3map_"):
            shader.apply(word.removeprefix("q3map_"))
    return shader


def _projection_axes(arguments: Floats, inverted: bool) -> Floats:
    """Return the axes of s and t from the ten tokens of ( x y z ) ( x y z )."""
    with_parentheses = arguments.reshape(2, 5)
    axes = with_parentheses[:, 1:-1]
    if not inverted:
        return axes

    # An ivector gives the units in one repeat of the texture. A zero stays zero.
    return 1 / np.where(np.abs(axes) > _NEARLY_ZERO, axes, np.inf)
