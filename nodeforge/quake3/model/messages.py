"""Every warning of a Quake 3 compile, by its code."""

from typing import Any

from nodeforge.core.messages import Sentences, worded
from nodeforge.reports import Message

_BRUSHES: Sentences = {
    "patch-empty": (
        "warning",
        "entity {entity}, brush {brush}: this patch has no area, so it is left out.",
    ),
    "origin-in-world": (
        "warning",
        "entity {entity}, brush {brush}: an origin brush in the world has no use, and is left out.",
    ),
    "brush-too-far": (
        "warning",
        "entity {entity}, brush {brush}: it reaches beyond {most:,}, where the engine's world "
        "ends, so it is left out. Move it.",
    ),
    "brush-empty": (
        "warning",
        "entity {entity}, brush {brush}: its sides enclose nothing, so it is left out.",
    ),
    "side-in-line": (
        "warning",
        "entity {entity}, brush {brush}: a side whose points are in line is left out.",
    ),
    "areaportal-idle": (
        "warning",
        "entity {entity}, brush {brush}: this areaportal parts no two areas.",
    ),
}

_ENTITIES: Sentences = {
    "key-ignored": ("warning", "{which} ({classname}): its {key} is ignored, {outcome}"),
    "key-not-numbers": (
        "warning",
        "{which} ({classname}): its {key} is ignored. Give it {count:number}.",
    ),
    "model-left-out": ("warning", "{which} ({classname}): {model} is left out: {reason}"),
    "model-no-target": (
        "warning",
        '{which} ({classname}): it is left out, since its target "{target}" is not an entity '
        "with brushes. Remove the key to put it in the world.",
    ),
    "model-too-far": (
        "warning",
        "{which} ({classname}): it is left out, since it reaches beyond {most:,}. Check its "
        "origin and scale.",
    ),
    "model-empty": (
        "warning",
        "{which} ({classname}): it is left out, since none of its triangles has any area. Check"
        " its scale.",
    ),
    "frame-ignored": (
        "warning",
        "{which} ({classname}): its frame is ignored, and the first is drawn.",
    ),
    "no-such-skin": (
        "warning",
        "{which} ({classname}): the game has no {skin}, so the model keeps its own shaders.",
    ),
    "remap-ignored": (
        "warning",
        '{which} ({classname}): its {key} is ignored. Write it as "old;new".',
    ),
    "spawnflags-ignored": (
        "warning",
        "{which} ({classname}): spawnflags {spawnflags} is ignored, so it is clipped by plain "
        "slabs.",
    ),
    "advertisement-unlisted": (
        "warning",
        "{which} ({classname}): it is compiled, but not listed in the lump of advertisements.",
    ),
    "light-no-target": (
        "warning",
        '{which} ({classname}): it shines all round, since its target "{target}" is missing or is '
        "in the same place. Aim it at an info_null.",
    ),
    "decal-misses": (
        "warning",
        "{which} ({classname}): it lands on nothing. Its patch must face away from its target.",
    ),
    "decal-no-patch": (
        "warning",
        "{which} ({classname}): it is left out, since it has no patch. Give it one.",
    ),
    "decal-no-target": (
        "warning",
        "{which} ({classname}): it is left out, since it has no target. Aim it at an info_null.",
    ),
    "decal-at-target": (
        "warning",
        "{which} ({classname}): it is left out, since it is at its target. Move that.",
    ),
    "skybox-repeated": (
        "warning",
        "{which} ({classname}): it is ignored, since only the last one counts. Remove it.",
    ),
    "skybox-unused": (
        "warning",
        "{which} ({classname}): it is ignored. Seal it in a room of its own, in a map that has "
        "sky.",
    ),
}

_THE_GAME: Sentences = {
    "image-damaged": (
        "warning",
        "{path} is damaged, or is not an image, so it is not used. Save it again.",
    ),
    "image-too-large": (
        "warning",
        "{path} is over {most:,} pixels wide or high, so it is not used. Scale it down.",
    ),
    "pk3-damaged": ("warning", "{path} is not a sound zip, so its files are not used."),
    "include-missing": ("warning", "the game has no {path}, which $include names. Check --game."),
    "parms-unused": ("warning", "{path} is not used: {reason}. Mend it."),
    "no-base-shader": (
        "warning",
        "{shader}: no script defines its base shader, {base}. Check --game.",
    ),
    "shader-circle": (
        "warning",
        "{shader}: {directive} leads in a circle, or through {most} shaders or more, and is not"
        " followed to the end. Mend the script.",
    ),
    "unknown-shaders": (
        "warning",
        "the game has no script or image for {shaders[count]:shader}, taken as solid and 64 x "
        "64: {shaders}. Check --game.",
    ),
    "directive-ignored": ("warning", '"{directive}" is ignored in {shaders}.'),
    "surfaceparm-ignored": (
        "warning",
        '"{directive}" is ignored in {shaders}. Correct it, or define it in '
        "scripts/custinfoparms.txt.",
    ),
}

_THE_MAP: Sentences = {
    "more-brushes": ("warning", "{count:,} more brushes are like those."),
    "blocks-enlarged": (
        "warning",
        "the block size is raised to {size:.0f}, to make at most {most:,} blocks.",
    ),
    "too-many-submodels": (
        "warning",
        "{count:,} entities have brushes, and Quake 3 allows {most}. Merge some, or make them "
        "func_group.",
    ),
    "no-brushes": (
        "warning",
        "{where} has no brushes, so Quake 3 will not start the map. Remove it.",
    ),
    "no-light": ("notice", "it has no light of any kind, so it is left fully bright."),
    "grid-resized": (
        "warning",
        "the light grid's cell is changed to {size}, which the engine can hold. Set worldspawn's "
        "gridsize to choose another.",
    ),
    "models-need-extra": (
        "warning",
        "{count:misc_model} will not show, since reading models needs the quake3 extra. Run pip"
        ' install "nodeforge[quake3]".',
    ),
}

# Findings and pictures use these too, so each caller adds its own ending.
_OPENINGS: Sentences = {
    "leak": (
        "warning",
        "it leaks: entity {entity} ({classname} at {origin}) can reach the outside",
    ),
    "too-many-keys": ("warning", "{where} has {count:,} keys, and the game allows {most}"),
    "keys-too-long": (
        "warning",
        "{where} has {bytes:,} bytes of keys, and the game allows {most:,}",
    ),
    "too-many-entities": (
        "warning",
        "it has {count:,} entities to spawn, and the game allows {most}",
    ),
}

SENTENCES: Sentences = {**_BRUSHES, **_ENTITIES, **_THE_GAME, **_THE_MAP, **_OPENINGS}


def message(code: str, **figures: Any) -> Message:
    """Make the message that has this code."""
    return worded(SENTENCES, code, None, figures)
