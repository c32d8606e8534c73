"""What the compiler needs from shader scripts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from nodeforge.formats.quake3.tokens import CLOSE, OPEN, tokenize, words
from nodeforge.model.arrays import Buffer
from nodeforge.model.quake3.flags import PARMS, SOLID


@dataclass
class Shader:
    """A name that no script defines is solid, opaque and drawn."""

    contents: int = SOLID
    surface: int = 0
    traits: int = 0
    image: str = ""
    size: tuple[int, int] | None = None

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
    ends = np.append(braces[1:], len(tokens.kind) - 1)
    lasts = np.append(firsts, len(braces))[1:].tolist()
    names = words(tokens, braces[firsts] - 1)
    for name, first, last in zip(names, firsts.tolist(), lasts, strict=True):
        if name.lower() in wanted:
            outside_stages = first + np.flatnonzero(depth[first:last] == 1)
            spans = (slice(braces[each] + 1, ends[each]) for each in outside_stages)
            yield name.lower(), _shader([w.lower() for span in spans for w in words(tokens, span)])


def _shader(said: list[str]) -> Shader:
    shader = Shader()
    for word, value, other in zip(said, [*said[1:], ""], [*said[2:], "", ""], strict=False):
        if word == "surfaceparm":
            shader.apply(value)
        elif word == "skyparms":
            shader.apply("sky")
        elif word == "qer_editorimage":
            shader.image = value
        elif word == "q3map_texturesize" and (value + other).isdecimal() and other:
            shader.size = int(value[:9]), int(other[:9])
        elif word.startswith("q3map_"):
            shader.apply(word.removeprefix("q3map_"))
    return shader
