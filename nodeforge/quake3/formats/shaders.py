"""What the compiler needs from shader scripts."""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from nodeforge.core.arrays import Buffer, Floats, Wide, runs
from nodeforge.quake3.formats.tokens import CLOSE, OPEN, Tokens, tokenize, words
from nodeforge.quake3.model.flags import MISTY, PARMS, SOLID

_LONGEST = 12  # words in a directive


@dataclass
class Shader:
    """A name that no script defines is solid, opaque and drawn."""

    contents: int = SOLID
    surface: int = 0
    traits: int = 0
    image: str = ""
    size: tuple[int, int] | None = None
    projection: Floats = field(default_factory=lambda: np.zeros((2, 4)))

    def apply(self, name: str) -> None:
        if parm := PARMS.get(name):
            self.contents = (self.contents | parm.contents) & ~(0 if parm.solid else SOLID)
            self.surface |= parm.surface
            self.traits |= parm.traits


def listed_scripts(data: Buffer) -> list[str]:
    """Read a shaderlist.txt."""
    return [f"scripts/{name.lower()}.shader" for name in words(tokenize(data), slice(-1))]


def read_script(data: Buffer, wanted: Collection[str]) -> Iterator[tuple[str, Shader]]:
    """Yield the shaders whose lower-case names are wanted. A stray } is passed over."""
    tokens = tokenize(data)
    braces = np.flatnonzero((tokens.kind == OPEN) | (tokens.kind == CLOSE))
    opening = tokens.kind[braces] == OPEN
    depth = np.cumsum(np.where(opening, 1, -1))
    depth -= np.minimum.accumulate(np.minimum(depth, 0))
    firsts = np.flatnonzero(opening & (depth == 1))
    sizes = np.diff(braces, append=len(tokens.kind) - 1) - 1
    lasts = np.append(firsts, len(braces))[1:].tolist()
    names = words(tokens, braces[firsts] - 1)
    for name, first, last in zip(names, firsts.tolist(), lasts, strict=True):
        if name.lower() in wanted:
            outside_stages = first + np.flatnonzero(depth[first:last] == 1)
            rows = runs(braces[outside_stages] + 1, sizes[outside_stages])
            yield name.lower(), _shader(tokens, rows)


def _shader(tokens: Tokens, rows: Wide) -> Shader:
    shader, said = Shader(), [word.lower() for word in words(tokens, rows)]
    numbers = np.append(tokens.value[rows], np.zeros(_LONGEST))
    for index, (word, value) in enumerate(itertools.pairwise([*said, ""])):
        if word == "surfaceparm":
            shader.apply(value)
        elif word == "skyparms":
            shader.apply("sky")
        elif word == "fogparms":
            shader.traits |= MISTY
        elif word == "qer_editorimage":
            shader.image = value
        elif word == "q3map_texturesize":
            shader.size = int(numbers[index + 1]), int(numbers[index + 2])
        elif word == "q3map_tcgen" and value in ("vector", "ivector"):
            axes = numbers[index + 2 : index + _LONGEST].reshape(2, 5)[:, 1:4]  # ( x y z ) twice
            inverse = 1 / np.where(np.abs(axes) > 1e-9, axes, np.inf)
            shader.projection[:, :3] = axes if value == "vector" else inverse
        elif word.startswith("q3map_"):
            shader.apply(word.removeprefix("q3map_"))
    return shader
