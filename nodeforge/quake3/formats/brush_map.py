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
    distinct,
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

# By kind of item: where its shader's name is among its tokens, and how many tokens it has.
_ALL_PATTERNS = [PATTERNS.get(kind, "") for kind in range(grammar.KIND_COUNT)]
_NAME_AT = np.array([pattern.rfind("w") for pattern in _ALL_PATTERNS], np.int32)
_LENGTH = np.array([len(pattern) for pattern in _ALL_PATTERNS], np.int32)

_BLANKS = "".join(map(chr, range(ord(" ") + 1)))


def read_brush_map(data: Buffer) -> BrushMap:
    """Read a .map's entities, brushes and patches."""
    if len(data) > MAX_TEXT // 2:
        raise MapError("it is over 512 MiB, which is the limit. Split it.", "file-too-large")

    tokens = tokenize(data)
    items = find_items(tokens)
    owners = _owners(items)

    entities = _entities(tokens, items, owners.entity)
    if not entities or value_of(entities[0], "classname").lower() != "worldspawn":
        raise MapError(
            "its first entity is not a worldspawn. Save it as a Quake 3 map.", "no-worldspawn"
        )

    names, shader = _shader_names(tokens, items)

    # A side belongs to the last brush that started before it.
    is_brush = items.kind == grammar.BRUSH
    is_side = items.kind >= grammar.OLD_SIDE
    brush_of_side = np.cumsum(is_brush, dtype=np.int32)[is_side] - 1
    sides = _sides(tokens, take(items, is_side), brush_of_side, shader[is_side])

    is_patch = items.kind == grammar.PATCH
    patches = _patches(tokens, items.token[is_patch], take(owners, is_patch), shader[is_patch])

    return BrushMap(entities, names, take(owners, is_brush), sides, patches)


def _owners(items: Items) -> Owners:
    """Return each item's entity, and the number of its brush or patch within that entity."""
    is_entity = items.kind == grammar.ENTITY
    entity = np.cumsum(is_entity, dtype=np.int32) - 1

    # Editors count brushes and patches together, from 0 in each entity.
    is_primitive = (items.kind == grammar.BRUSH) | (items.kind == grammar.PATCH)
    so_far = np.cumsum(is_primitive, dtype=np.int32)
    before_entity = so_far[is_entity]
    return Owners(entity, so_far - 1 - before_entity[entity])


def _entities(tokens: Tokens, items: Items, entity: Indices) -> list[Entity]:
    """Gather each entity's keys and values.

    As in q3map2, blanks at the end are dropped, and then empty keys and values. Of a key that is
    repeated, in any case, the first counts.
    """
    is_key = items.kind == grammar.KEY
    key_tokens = items.token[is_key]
    keys = _entity_words(tokens, key_tokens)
    values = _entity_words(tokens, key_tokens + 1)

    entities: list[Entity] = [{} for _ in range(entity.max(initial=-1) + 1)]
    taken = set()
    for owner, key, value in zip(entity[is_key].tolist(), keys, values, strict=True):
        if key and value and (owner, key.lower()) not in taken:
            taken.add((owner, key.lower()))
            entities[owner][key] = value
    return entities


def _entity_words(tokens: Tokens, rows: Indices) -> list[str]:
    """Return some keys or values. A quote within one means that the string before ran on."""
    said = words(tokens, rows)
    for row, word in zip(rows.tolist(), said, strict=True):
        if '"' in word:
            where = place_of(tokens, row - 1)
            raise MapError(
                f"{where}: a quote is missing here. Mend it in a text editor.",
                "map-syntax",
                where=where,
                expected='"',
            )
    return [word.rstrip(_BLANKS) for word in said]


def _shader_names(tokens: Tokens, items: Items) -> tuple[list[str], Indices]:
    """Return the distinct names, and by item the one that each side or patch has."""
    has_shader = items.kind >= grammar.PATCH
    name_tokens = items.token[has_shader] + _NAME_AT[items.kind[has_shader]]

    # A map has many sides and few shaders, so only the first use of each becomes a string.
    first_uses, which = distinct(tokens, name_tokens)
    names = ["textures/" + word.replace("\\", "/") for word in words(tokens, first_uses)]

    for name, token in zip(names, first_uses.tolist(), strict=True):
        if len(name) > MAX_NAME:
            raise MapError(
                f"{place_of(tokens, token)}: the shader's name has {len(name)} characters, "
                f"and the engine allows {MAX_NAME}. Rename it.",
                "long-shader-name",
                where=place_of(tokens, token),
                length=len(name),
                most=MAX_NAME,
            )

    shader = np.zeros(len(has_shader), np.int32)
    shader[has_shader] = which
    return names, shader


def _numbers(tokens: Tokens, firsts: Indices, pattern: str) -> Floats:
    """Return a row of numbers for each run of tokens that has this pattern."""
    offsets = [offset for offset, kind in enumerate(pattern) if kind in "nt"]
    return tokens.value.take(firsts[:, None] + offsets)


def _sides(tokens: Tokens, items: Items, brush: Indices, shader: Indices) -> Sides:
    """Work out each side's plane and texture, one form of side at a time."""
    normal = np.empty((len(brush), 3))
    distance = np.empty(len(brush))
    texture = np.empty((len(brush), 2, 4))

    kinds_in_use = np.flatnonzero(np.bincount(items.kind))
    for kind in kinds_in_use.tolist():
        rows = np.flatnonzero(items.kind == kind)
        numbers = _numbers(tokens, items.token[rows], PATTERNS[kind])

        # Every form starts with three points of the plane, clockwise as seen from outside.
        first, second, third, placement = np.split(numbers, [3, 6, 9], axis=1)
        normals = units(np.cross(third - first, second - first))

        normal[rows] = normals
        distance[rows] = dots(normals, first)
        texture[rows] = _TEXTURES[kind](normals, placement)

    # If a side has flags, the first is its contents.
    after = items.token + _LENGTH[items.kind]
    contents = np.where(tokens.kind[after] == NUMBER, tokens.value[after], 0).astype(np.int64)
    detail = (contents & DETAIL_BIT) != 0

    in_pixels = items.kind != grammar.MATRIX_SIDE
    return Sides(brush, shader, detail, normal, distance, texture, in_pixels)


def _patches(tokens: Tokens, firsts: Indices, owners: Owners, shader: Indices) -> Patches:
    """Read each patch's control points, row by row."""
    headers = _numbers(tokens, firsts, PATTERNS[grammar.PATCH])
    width, height = headers[:, :2].T.astype(np.int32)

    starts = starts_of(width * height)
    patch = owners_of(starts)
    row, column = np.divmod(np.arange(starts[-1]) - starts[patch], width[patch])

    # The file has the grid column by column, each in parentheses.
    points_before = column * height[patch] + row
    parentheses_before = 2 * column + 1
    grid_tokens = firsts[patch] + _LENGTH[grammar.PATCH]
    point_tokens = grid_tokens + len(PATCH_POINT) * points_before + parentheses_before

    numbers = _numbers(tokens, point_tokens, PATCH_POINT)
    points = numbers[:, :3].copy()
    texture = numbers[:, 3:]

    too_far = point_tokens[(np.abs(points) > MAX_COORDINATE).any(axis=1)]
    if len(too_far):
        raise MapError(
            f"{place_of(tokens, too_far[0])}: this point of a patch is beyond {MAX_COORDINATE:,}, "
            "where the engine's world ends. Move it.",
            "patch-too-far",
            where=place_of(tokens, too_far[0]),
            most=MAX_COORDINATE,
        )
    return Patches(owners, shader, width, height, starts, points, texture)
