"""Reading a .map into tables."""

import numpy as np

from nodeforge.core.arrays import Buffer, Floats, Indices, owners_of, starts_of, take
from nodeforge.errors import MapError
from nodeforge.quake3.formats import grammar
from nodeforge.quake3.formats.grammar import PATCH_POINT, PATTERNS, Items, find_items
from nodeforge.quake3.formats.texturing import matrix_texture, old_texture, valve_texture
from nodeforge.quake3.formats.tokens import (
    MAX_TEXT,
    NUMBER,
    Tokens,
    hashes,
    place_of,
    tokenize,
    words,
)
from nodeforge.quake3.model.flags import DETAIL_BIT, MAX_COORDINATE, MAX_NAME
from nodeforge.quake3.model.source import BrushMap, Entity, Owners, Patches, Sides, value_of
from nodeforge.quake3.model.vectors import dots, units

_TEXTURES = {
    grammar.OLD_SIDE: old_texture,
    grammar.VALVE_SIDE: valve_texture,
    grammar.MATRIX_SIDE: matrix_texture,
}
_NAME_AT = np.array([PATTERNS.get(kind, "").rfind("w") for kind in range(7)], np.int32)
_LENGTH = np.array([len(PATTERNS.get(kind, "")) for kind in range(7)], np.int32)


def read_brush_map(data: Buffer) -> BrushMap:
    if len(data) > MAX_TEXT // 2:
        raise MapError("it is over 512 MiB, which is the limit. Split it.")
    tokens = tokenize(data)
    items = find_items(tokens)
    entity = np.cumsum(items.kind == grammar.ENTITY, dtype=np.int32) - 1
    entities = _entities(tokens, items, entity)
    if not entities or value_of(entities[0], "classname").lower() != "worldspawn":
        raise MapError("its first entity is not a worldspawn. Save it as a Quake 3 map.")
    brush, patch = items.kind == grammar.BRUSH, items.kind == grammar.PATCH
    side, before = items.kind >= grammar.OLD_SIDE, np.cumsum(brush | patch, dtype=np.int32)
    owners = Owners(entity, before - 1 - before[items.kind == grammar.ENTITY][entity])
    names, shader = _shader_names(tokens, items)
    brushes = np.cumsum(brush, dtype=np.int32)[side] - 1
    return BrushMap(
        entities,
        names,
        take(owners, brush),
        _sides(tokens, take(items, side), brushes, shader[side]),
        _patches(tokens, items.token[patch], take(owners, patch), shader[patch]),
    )


def _entities(tokens: Tokens, items: Items, entity: Indices) -> list[Entity]:
    entities: list[Entity] = [{} for _ in range(entity.max(initial=-1) + 1)]
    keys = items.kind == grammar.KEY
    pairs = words(tokens, items.token[keys]), words(tokens, items.token[keys] + 1)
    for owner, key, value in zip(entity[keys].tolist(), *pairs, strict=True):
        entities[owner][key] = value
    return entities


def _shader_names(tokens: Tokens, items: Items) -> tuple[list[str], Indices]:
    """Return the distinct names, and the one that each side or patch has."""
    named = items.kind >= grammar.PATCH
    rows = items.token[named] + _NAME_AT[items.kind[named]]
    _, firsts, which = np.unique(hashes(tokens, rows), return_index=True, return_inverse=True)
    names = ["textures/" + word.replace("\\", "/") for word in words(tokens, rows[firsts])]
    for name, row in zip(names, rows[firsts].tolist(), strict=True):
        if len(name) > MAX_NAME:
            raise MapError(
                f"{place_of(tokens, row)}: the shader's name has {len(name)} characters, "
                f"and the engine allows {MAX_NAME}. Rename it."
            )
    shader = np.zeros(len(named), np.int32)
    shader[named] = which
    return names, shader


def _numbers(tokens: Tokens, firsts: Indices, pattern: str) -> Floats:
    offsets = [offset for offset, kind in enumerate(pattern) if kind == "n"]
    return tokens.value.take(firsts[:, None] + offsets)


def _sides(tokens: Tokens, items: Items, brush: Indices, shader: Indices) -> Sides:
    normal, distance = np.empty((len(brush), 3)), np.empty(len(brush))
    texture = np.empty((len(brush), 2, 4))
    for kind in np.flatnonzero(np.bincount(items.kind)).tolist():
        rows = np.flatnonzero(items.kind == kind)
        numbers = _numbers(tokens, items.token[rows], PATTERNS[kind])
        first, second, third = numbers[:, :3], numbers[:, 3:6], numbers[:, 6:9]
        normal[rows] = normals = units(np.cross(third - first, second - first))
        distance[rows] = dots(normals, first)
        texture[rows] = _TEXTURES[kind](normals, numbers[:, 9:])
    after = items.token + _LENGTH[items.kind]
    flags = np.where(tokens.kind[after] == NUMBER, tokens.value[after], 0).astype(np.int64)
    detail, in_pixels = flags & DETAIL_BIT != 0, items.kind != grammar.MATRIX_SIDE
    return Sides(brush, shader, detail, normal, distance, texture, in_pixels)


def _patches(tokens: Tokens, firsts: Indices, owners: Owners, shader: Indices) -> Patches:
    """The file has the grid column by column, each in parentheses."""
    width, height = _numbers(tokens, firsts, PATTERNS[grammar.PATCH])[:, :2].T.astype(np.int32)
    starts = starts_of(width * height)
    patch = owners_of(starts)
    row, column = np.divmod(np.arange(starts[-1]) - starts[patch], width[patch])
    passed = len(PATCH_POINT) * (column * height[patch] + row) + 2 * column + 1
    rows = firsts[patch] + _LENGTH[grammar.PATCH] + passed
    numbers = _numbers(tokens, rows, PATCH_POINT)
    for far in rows[(np.abs(numbers[:, :3]) > MAX_COORDINATE).any(axis=1)][:1].tolist():
        raise MapError(
            f"{place_of(tokens, far)}: this point of a patch is beyond {MAX_COORDINATE:,}, "
            "where the engine's world ends. Move it."
        )
    return Patches(owners, shader, width, height, starts, numbers[:, :3].copy(), numbers[:, 3:])
