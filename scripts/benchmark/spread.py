"""How well many maps use two cores, and what checking a folder costs."""

import zipfile
from pathlib import Path

import nodeforge
from benchmark.inputs import TOY_LINES, made_up_archive, sample_wads
from benchmark.measure import Bench, compare
from nodeforge.bench.commands import OURS

_MAPS = 32
_LARGE = 20_000  # lines
_DEFAULT = 1000  # lines, as `generate` makes them unless told otherwise
_FOLDER_FILES = 200


def spread(bench: Bench) -> None:
    """A pk3 of large maps, on one job and on two."""
    count = 2 if bench.toy else _MAPS
    lines = TOY_LINES if bench.toy else _LARGE

    pk3 = _generated_pk3(bench.folder, count, lines)
    results = bench.race(pk3, [f"{OURS} --jobs {jobs}" for jobs in (1, 2)])
    compare(f"A pk3 of {count} maps of {lines:,} lines", results, judged=False)


def generating(bench: Bench) -> None:
    """`generate`, on one job and on two."""
    count = 2 if bench.toy else _MAPS
    for size in [TOY_LINES] if bench.toy else [_DEFAULT, 4 * _DEFAULT]:
        generate = f"nodeforge generate -o {{out}} --count {count} --lines {size}"
        results = bench.race(bench.folder, [f"{generate} --jobs {jobs}" for jobs in (1, 2)])
        compare(f"Generating {count} maps of {size:,} lines", results, judged=False)


def checking(bench: Bench) -> None:
    """Checking a folder, beside rebuilding it."""
    files = 2 if bench.toy else _FOLDER_FILES
    folder = _built_folder(bench, files)
    results = bench.race(folder, [f"{OURS} --jobs 2", "nodeforge check {in} --jobs 2"])
    compare(f"Rebuilding and checking {files} files", results, judged=False)


def _generated_pk3(folder: Path, count: int, lines: int) -> Path:
    """Write a pk3 with a WAD for each of some unbuilt maps."""
    manifest = nodeforge.generate(folder / "bare", lines=lines, count=count, build=False)

    path = folder / "maps.pk3"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as pk3:
        for number, entry in enumerate(manifest["files"], 1):
            pk3.write(folder / "bare" / entry["file"], f"maps/MAP{number:02}.wad")
    return path


def _built_folder(bench: Bench, files: int) -> Path:
    """Write a folder of zips and WADs whose maps all have lumps to check."""
    maps = sample_wads([*bench.wads, *bench.inputs])
    source = made_up_archive(maps, bench.folder / "source", files)

    nodeforge.build(source, bench.folder / "built")
    return bench.folder / "built"
