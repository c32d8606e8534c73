"""Inputs for the suites: generated maps, and large files made from Freedoom's."""

import functools
import io
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import nodeforge
from nodeforge.batch.kinds import kind_of_file
from nodeforge.bench.corpus import unbuilt_wad, without_demos
from nodeforge.containers.disk import read_companion, write_file
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.wad import Wad, read_wad, write_wad
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.options import Family

_WORDS_IN = {"VERTEXES": 2, "THINGS": 5}  # both start with x and y
_SOURCES = ("THINGS", "LINEDEFS", "SIDEDEFS", "VERTEXES", "SECTORS")
TOY_LINES = 200


def toy_wad(folder: Path) -> Path:
    """Generate a WAD of one small map, which stands in for Freedoom at toy size."""
    manifest = nodeforge.generate(folder, family="rooms", lines=TOY_LINES, build=False)
    name: str = manifest["files"][0]["file"]
    return folder / name


def doom_map(folder: Path, family: Family, lines: int) -> Path:
    """Generate a WAD of one unbuilt map in Doom's format."""
    manifest = nodeforge.generate(folder, family=family, lines=lines, format="doom", build=False)
    name: str = manifest["files"][0]["file"]
    return folder / name


def away_from_demos(source: Path, folder: Path) -> Path:
    """Copy a WAD into a new folder without its demos, so that every release really builds it.

    Any other input, or one that is missing, is left where it is.
    """
    if not source.is_file() or kind_of_file(source) != "wad":
        return source

    copy = Path(tempfile.mkdtemp(dir=folder), source.name)
    copy.write_bytes(without_demos(source.read_bytes()))
    if (rmb := read_companion(source, ".rej")) is not None:
        copy.with_suffix(".rej").write_bytes(rmb)
    return copy


def unbuilt(source: Path, folder: Path) -> Path:
    """Copy a WAD into a new folder with its built lumps empty, so that no build compares with them.

    Any other input, or one that is missing, is left where it is.
    """
    copy = away_from_demos(source, folder)

    # The user's own file must never be written to.
    if copy != source:
        write_file(copy, unbuilt_wad(copy.read_bytes()))
    return copy


def first_map(wad: Path, target: Path) -> Path:
    """Write a WAD that holds only the first map of another."""
    write_file(target, [sample_wads([wad])[0]])
    return target


def _maps_of(wads: Sequence[Path]) -> list[MapLumps]:
    return [each for wad in wads for each in find_maps(read_wad(wad.read_bytes()).lumps)]


def shifted(source: MapLumps, name: str, shift: int) -> list[Lump]:
    """Return the map moved north-east and unbuilt, so that no builder can reuse a result."""
    lumps = [new_lump(name)]
    for lump in source.own.values():
        data = lump.data if lump.name in _SOURCES else b""
        if lump.name in _WORDS_IN:
            table = np.frombuffer(data, "<i2").reshape(-1, _WORDS_IN[lump.name]).copy()
            table[:, :2] += shift
            data = table.tobytes()
        lumps.append(new_lump(lump.name, data))
    return lumps


def tenfold(wads: Sequence[Path], target: Path) -> Path:
    """Write one WAD with ten shifted copies of every map. Freedoom's 100 make 1,000."""
    maps = _maps_of(wads)
    lumps = [
        lump
        for number in range(10 * len(maps))
        for lump in shifted(maps[number % len(maps)], f"M{number:04}", 37 * (number // len(maps)))
    ]
    write_file(target, write_wad(Wad(b"PWAD", lumps)))
    return target


def sample_wads(wads: Sequence[Path]) -> list[bytes]:
    """Return a WAD for each map of these WADs."""
    maps = _maps_of(wads)
    return [b"".join(write_wad(Wad(b"PWAD", list(each.lumps)))) for each in maps]


def made_up_archive(wads: Sequence[bytes], folder: Path, count: int) -> Path:
    """Three files in four are zips. One in twenty is cut short, and named so."""

    @functools.cache
    def content(index: int, zipped: bool) -> bytes:
        if not zipped:
            return wads[index]
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("MAP.TXT", f"Title: map {index}\r\n" * 40)
            archive.writestr("MAP.WAD", wads[index])
        return packed.getvalue()

    for number in range(count):
        zipped, damaged = number % 4 != 0, number // 4 % 20 == 7
        data = content(number % len(wads), zipped)
        path = folder / f"{number % 26}" / f"{'bad' * damaged}{number}.{'zip' if zipped else 'wad'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data[: len(data) // 2] if damaged else data)
    return folder
