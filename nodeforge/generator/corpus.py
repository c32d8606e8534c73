"""Making a folder of generated maps, afresh or again from its manifest."""

import hashlib
import itertools
import json
import numbers
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nodeforge.arguments import one_or_several, require_count, require_type
from nodeforge.containers.disk import write_file
from nodeforge.core.threads import Progress, Threads, threads_for
from nodeforge.doom.formats.source_maps import source_lumps
from nodeforge.doom.formats.wad import Wad, write_wad
from nodeforge.doom.pipeline.wad import build_wad
from nodeforge.errors import MapError
from nodeforge.generator.manifest import (
    MANIFEST_NAME,
    MANIFEST_VERSION,
    Entry,
    Manifest,
    Recipe,
    read_manifest,
)
from nodeforge.generator.maps import new_map
from nodeforge.generator.spread import spread
from nodeforge.options import Family, MapFormatName, NodesChoice, Options, RejectChoice
from nodeforge.reports import FileReport
from nodeforge.version import VERSION

# The fields of a build's report that the manifest keeps.
_FIGURES = ("nodes", "segs", "subsectors", "mean_depth", "visible_pairs")


def generate(
    folder: str | os.PathLike[str],
    *,
    family: Family | Sequence[Family] = "rooms",
    lines: int | Sequence[int] = 1000,
    count: int = 1,
    seed: int = 0,
    format: MapFormatName = "doom",
    fractions: bool = False,
    build: bool = True,
    nodes: NodesChoice | Sequence[NodesChoice] = "auto",
    reject: RejectChoice = "full",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Manifest:
    """Write `count` maps of each family and size, in each node format, and return the manifest.

    Seeds run up from `seed`. Files that the folder's manifest already lists stay in it.
    """
    require_type("folder", folder, (str, os.PathLike), "a path")
    require_type("seed", seed, numbers.Integral, "a whole number")
    require_count("count", count, least=1)

    families = one_or_several("family", family, (str,), "a name")
    sizes = one_or_several("lines", lines, (numbers.Integral,), "a whole number")
    seeds = range(seed, seed + count)
    node_formats = one_or_several("nodes", nodes, (str,), "a name")
    if not build:
        node_formats = [None]

    combinations = itertools.product(families, sizes, seeds, node_formats)
    recipes = [
        Recipe(name, size, map_seed, format, fractions, node_format, reject)
        for name, size, map_seed, node_format in combinations
    ]
    names = [recipe.file_name for recipe in recipes]
    return _make_all(Path(folder), recipes, names, threads_for(jobs, progress))


def regenerate(
    manifest: str | os.PathLike[str], folder: str | os.PathLike[str], *, jobs: int | None = None
) -> list[str]:
    """Make a manifest's files again. Return a message for each whose bytes differ from its hash."""
    for name, value in (("manifest", manifest), ("folder", folder)):
        require_type(name, value, (str, os.PathLike), "a path")

    old_entries = read_manifest(Path(manifest))
    recipes = [Recipe(**entry["recipe"]) for entry in old_entries]

    # A file keeps the name that it had, if that is one which its recipe could have given it.
    names = [
        recipe.long_file_name if old["file"] == recipe.long_file_name else recipe.file_name
        for old, recipe in zip(old_entries, recipes, strict=True)
    ]
    made = _make_all(Path(folder), recipes, names, threads_for(jobs), spared=Path(manifest))
    new_entries = {Recipe(**entry["recipe"]).essence: entry for entry in made["files"]}

    differences = []
    for old, recipe in zip(old_entries, recipes, strict=True):
        new = new_entries[recipe.essence]
        if new["sha256"] == old["sha256"]:
            continue

        if new["source_sha256"] == old["source_sha256"]:
            differences.append(f"{old['file']}: the map is the same, but its built lumps differ.")
        else:
            differences.append(f"{old['file']}: the map differs.")
    return differences


def _make_all(
    folder: Path,
    recipes: Sequence[Recipe],
    names: Sequence[str],
    threads: Threads,
    spared: Path | None = None,
) -> Manifest:
    """Write each recipe's file, and then the folder's manifest, unless that is `spared`."""
    path = folder / MANIFEST_NAME
    entries = {}
    if path.exists():
        entries = {entry["file"]: entry for entry in read_manifest(path)}

    name_of = _settle_names(recipes, names, entries)

    def keep(recipe: Recipe, made: tuple[bytes, Entry]) -> Entry:
        data, entry = made
        write_file(folder / name_of[recipe], [data])
        return {"file": name_of[recipe], **entry}

    for entry in spread(list(name_of), _make, keep, threads):
        entries[entry["file"]] = entry

    manifest = {
        "nodeforge_manifest": MANIFEST_VERSION,
        "builder": VERSION,
        "files": list(entries.values()),
    }

    # Writing over the manifest that is being verified would lose the hashes that it is kept for.
    is_spared = spared is not None and path.exists() and path.samefile(spared)
    if not is_spared:
        write_file(path, [json.dumps(manifest, indent=1).encode(), b"\n"])
    return manifest


def _settle_names(
    recipes: Sequence[Recipe], names: Sequence[str], entries: dict[str, Entry]
) -> dict[Recipe, str]:
    """Give each recipe the name that it asks for, or its long one if another recipe has that."""
    owners = {name: Recipe(**entry["recipe"]).essence for name, entry in entries.items()}

    name_of = {}
    for recipe, name in zip(recipes, names, strict=True):
        has_long_name = owners.get(recipe.long_file_name) == recipe.essence
        is_taken = owners.get(name, recipe.essence) != recipe.essence
        name_of[recipe] = recipe.long_file_name if has_long_name or is_taken else name
        owners[name_of[recipe]] = recipe.essence
    return name_of


def _make(recipe: Recipe, threads: Threads) -> tuple[bytes, Entry]:
    """Return one recipe's WAD, and all that the manifest says of it besides its name."""
    polyobjects = recipe.format != "doom"
    new = new_map(recipe.family, recipe.lines, recipe.seed, polyobjects, recipe.fractions)
    lumps = source_lumps(new, recipe.format, "MAP01")
    bare = b"".join(write_wad(Wad(b"PWAD", lumps)))

    data, figures = _built(bare, recipe, threads)
    return data, {
        "recipe": asdict(recipe),
        "sha256": hashlib.sha256(data).hexdigest(),
        "source_sha256": hashlib.sha256(bare).hexdigest(),
        "lines": len(new.v1),
        "vertices": len(new.x),
        "sectors": len(new.floor),
        **figures,
    }


def _built(bare: bytes, recipe: Recipe, threads: Threads) -> tuple[bytes, dict[str, Any]]:
    """Build a bare map if its recipe asks for that. Return the WAD and the build's figures."""
    if not recipe.nodes:
        return bare, {}

    report = FileReport(path=recipe.file_name)
    options = Options(nodes=recipe.nodes, reject=recipe.reject)
    chunks = build_wad(bare, options, threads, report)
    if not report.ok:
        raise MapError(f"{report.path}: MAP01: {report.maps[0].cause}")

    figures = {name: getattr(report.maps[0], name) for name in _FIGURES}
    return b"".join(chunks or [bare]), figures
