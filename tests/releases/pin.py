"""Pin a release: `python -m tests.releases.pin NAME`, from the top of its checkout.

This makes the folder tests/releases/NAME, which the tests then find by themselves. Commit it and
never change it: it holds what every later version must still offer and open.

    interface.json      public names, members, flags, choices, exit statuses and API examples
    maps/               inputs: sound, flawed, broken, archived, and not a WAD at all
    built/              `build`'s output for them, with its resume state
    report.jsonl        that run's report
    check.json          `check --json` of the output
    bench.json          `bench --json` of a builder that works, and one that is missing
    manifest.json       a corpus of every family and map format

First add to the tables below whatever the release has added to the manual.
"""

import argparse
import contextlib
import getopt
import io
import json
import re
import shutil
import struct
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import nodeforge
from nodeforge.cli.zdbsp import main as zdbsp_main
from tests.releases import interface
from tests.releases.interface import HERE, ROOT, Json

BUILD_COMMAND = "nodeforge build maps -o built --report report.jsonl --jobs 1"
CHECK_COMMAND = "nodeforge check built maps/room.wad --json --rays 100 --viewpoints 5 --jobs 1"
BENCH_COMMAND = (
    "nodeforge bench maps/room.wad maps/cut-short.wad --json --rounds 1 --jobs 1 "
    "--command 'no-such-builder {in}'"
)

# The members that docs/api.md documents. Dataclass fields are found without help.
MEMBERS = {
    "Level": "from_arrays line_count sector_count vertices lines sectors things specials heights "
    "sector_specials to_wad",
    "Map": "name format level tree gl_tree",
    "Blockmap": "origin columns rows lines_in",
    "Tree": "seg_count subsector_count seg_ends seg_lines seg_partners subsectors partitions "
    "children boxes depths format polygons subsector_sectors locate lumps",
    "Textmap": "namespace count column",
    "BuildReport": "ok",
    "FileReport": "ok",
    "CheckReport": "ok",
    "FileCheck": "ok",
    "MapCheck": "ok",
    "Quake3Report": "ok",
}
FAMILIES = ["rooms", "caves", "arena", "city", "maze", "spiral", "tricks"]

# A value for each flag of `nodeforge-zdbsp` whose value is not a number.
ZDBSP_VALUES = {"m": "MAP01", "map": "MAP01"} | dict.fromkeys(["o", "output", "f", "file"], "a.wad")
ZDBSP_COMBINATIONS = ["", "-oa.wad", "--output=a.wad", "-g -5", "-gX", "-g -z", "-g -Z", "-x -X"]

# The exit status of each is pinned. They run in a copy of the release's folder.
COMMAND_LINES = [
    "python -m nodeforge --version",
    "nodeforge --help",
    "nodeforge",
    "nodeforge build maps/room.wad -o a.wad",
    "nodeforge build maps/room.wad maps/broken.wad -o some",
    "nodeforge build maps/room.wad",
    "nodeforge build maps/room.wad -o a.wad --in-place",
    "nodeforge build maps/room.wad -o a.wad --nodes nonsense",
    "nodeforge build maps/room.wad -o a.wad --target vanilla --nodes xnod",
    "nodeforge build maps/room.wad -o a.wad --trim lines,zero,segs,sidedefs",
    "nodeforge build maps/room.wad -o a.wad --trim nonsense",
    "nodeforge build maps/broken.wad -o a.wad --repair",
    "nodeforge check built/room.wad --rays 100",
    "nodeforge check maps/broken.wad",
    "nodeforge check built/unclosed.wad --rays 100 --fail-on broken",
    "nodeforge check built --rays 100 --exclude *.zip --report checked.html",
    "nodeforge draw built/room.wad -o a.bmp",
    "nodeforge generate -o corpus --lines 100 --no-build",
    "nodeforge generate -o corpus --manifest maps/notes.txt",
    "nodeforge generate -o corpus --family nonsense",
    "nodeforge quake3 missing.map -o a.bsp",
    "nodeforge quake3 missing.map -o a.bsp --vis nonsense",
    "nodeforge quake3 missing.map absent.map -o compiled --report compiled.jsonl",
    "nodeforge bench maps/cut-short.wad",
    "nodeforge bench maps/room.wad --plot a.bmp",
    "nodeforge setup --editor nonsense maps",
    "nodeforge-zdbsp maps/room.wad",
    "nodeforge-zdbsp maps/broken.wad",
    "nodeforge-zdbsp --nonsense maps/room.wad",
    "nodeforge-zdbsp",
]
INTERRUPTED_LINES = ["nodeforge build maps/room.wad -o a.wad", "nodeforge-zdbsp maps/room.wad"]


def write_inputs(folder: Path) -> None:
    sample = (ROOT / "data/sample.wad").read_bytes()
    folder.mkdir()
    (folder / "room.wad").write_bytes(sample)
    (folder / "broken.wad").write_bytes(with_first_line_from(sample, vertex=9999))
    (folder / "unclosed.wad").write_bytes(with_first_line_from(sample, vertex=2))
    (folder / "cut-short.wad").write_bytes(sample[:20])
    (folder / "notes.txt").write_bytes(b"Not a WAD.")
    with zipfile.ZipFile(folder / "pack.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("room.wad"), sample)


def with_first_line_from(wad: bytes, vertex: int) -> bytes:
    """Return the WAD with its first linedef starting at another vertex."""
    # A directory entry is a position, a size and a name.
    entry = wad.index(b"LINEDEFS") - 8
    (linedefs,) = struct.unpack_from("<i", wad, entry)
    return wad[:linedefs] + struct.pack("<H", vertex) + wad[linedefs + 2 :]


def write_stored_files(folder: Path, scratch: Path) -> None:
    """Have the release write its own files. Relative paths keep this machine out of them."""
    interface.run_command(BUILD_COMMAND, folder)
    (folder / "check.json").write_text(interface.run_command(CHECK_COMMAND, folder).stdout)
    (folder / "bench.json").write_text(interface.run_command(BENCH_COMMAND, folder).stdout)

    corpus = scratch / "corpus"
    nodeforge.generate(corpus, family=FAMILIES, lines=100, build=False)
    nodeforge.generate(corpus, family="tricks", lines=100, format="hexen", build=False)
    nodeforge.generate(corpus, lines=100, format="udmf", fractions=True, build=False)
    nodeforge.generate(corpus, lines=100, seed=1, nodes=["auto", "xnod"])
    shutil.copy(corpus / "manifest.json", folder)


def list_zdbsp_flags() -> list[str]:
    """Return each flag that `nodeforge-zdbsp` gives to getopt, with a value if it takes one."""
    with mock.patch.object(getopt, "gnu_getopt", wraps=getopt.gnu_getopt) as parse:
        zdbsp_main(["--version"])
    _, letters, words = parse.call_args.args

    takes_value = {f"-{letter}": f"{letter}:" in letters for letter in letters.replace(":", "")}
    takes_value |= {f"--{word.rstrip('=')}": word.endswith("=") for word in words}
    return [
        f"{flag} {ZDBSP_VALUES.get(flag.lstrip('-'), 8)}" if has_value else flag
        for flag, has_value in takes_value.items()
    ]


def read_examples() -> dict[str, str]:
    """Return the code of each example in docs/api.md, by its number."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)
    return {f"example {number}": code for number, code in enumerate(blocks, 1)}


def describe_release(folder: Path, scratch: Path) -> Json:
    examples = interface.make_examples()
    members = {
        cls: {name: interface.describe_member(examples[cls], name) for name in names.split()}
        for cls, names in MEMBERS.items()
    }

    zdbsp_runs = {}
    for flags in [*list_zdbsp_flags(), *ZDBSP_COMBINATIONS]:
        empty = Path(tempfile.mkdtemp(dir=scratch))
        zdbsp_runs[flags] = interface.describe_zdbsp_run(flags, folder / "built/room.wad", empty)

    def status_of(line: str, interrupt: bool = False) -> int:
        copy = shutil.copytree(folder, Path(tempfile.mkdtemp(dir=scratch), "copy"))
        return interface.run_command(line, copy, interrupt).returncode

    return {
        "names": {name: interface.describe_name(name) for name in nodeforge.__all__},
        "members": members,
        "commands": interface.describe_commands(),
        "zdbsp": zdbsp_runs,
        "statuses": {line: status_of(line) for line in COMMAND_LINES},
        "interrupted": {line: status_of(line, interrupt=True) for line in INTERRUPTED_LINES},
        "examples": read_examples(),
        "made_by": {
            "report.jsonl": BUILD_COMMAND,
            "check.json": CHECK_COMMAND,
            "bench.json": BENCH_COMMAND,
        },
    }


def refuse_local_paths(folder: Path) -> None:
    for path in folder.rglob("*.json*"):
        for local in (folder, ROOT, sys.prefix):
            if str(local) in path.read_text():
                raise SystemExit(f"{path.name} holds the path {local}, so nothing was pinned.")


def main() -> None:
    parser = argparse.ArgumentParser(description="Pin the release in this checkout.")
    parser.add_argument("name", help="of the new folder, such as the release's number")
    target = HERE / parser.parse_args().name
    if target.exists():
        parser.error(f"{target.name} is pinned already, and a pin is never renewed")

    with tempfile.TemporaryDirectory() as temporary, contextlib.redirect_stdout(io.StringIO()):
        scratch = Path(temporary)
        folder = scratch / "release"
        folder.mkdir()
        write_inputs(folder / "maps")
        write_stored_files(folder, scratch)
        description = describe_release(folder, scratch)
        (folder / "interface.json").write_text(json.dumps(description, indent=1) + "\n")
        refuse_local_paths(folder)
        shutil.copytree(folder, target)
    print(f"Pinned in {target}")


if __name__ == "__main__":
    main()
