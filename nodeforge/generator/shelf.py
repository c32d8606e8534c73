"""Putting generated WADs in a folder, so that its manifest is true of them at every instant.

WADs and the manifest that lists them are replaced together, under a lock. Each time, the manifest
is read afresh, since another run may have added to it.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from nodeforge.containers.disk import read_named, settle, write_file, write_files
from nodeforge.containers.locks import LOCK_NAME, LockedError, holding
from nodeforge.errors import FileError
from nodeforge.generator.manifest import (
    MANIFEST_NAME,
    MANIFEST_VERSION,
    Entry,
    Manifest,
    Recipe,
    read_manifest,
)
from nodeforge.version import VERSION

_LOCK_NAME = f".corpus{LOCK_NAME}"
_JOURNAL_NAME = ".nodeforge-manifest-journal"  # names the WADs that are being replaced

# WADs that come sooner than this after a save wait for the next. Less would spend a long run on
# rewriting its manifest, and more would let a kill waste more work.
_SECONDS_BETWEEN_SAVES = 1.0
_MOST_IN_A_SAVE = 50  # each holds a lock's file open

_PATIENCE = 600  # seconds to wait for another run's save


class Shelf:
    """The folder that one run writes. `names` has the file name that each recipe asks for."""

    def __init__(self, folder: Path, names: Mapping[Recipe, str]) -> None:
        self._folder = folder
        self._path = folder / MANIFEST_NAME
        self._waiting: dict[Recipe, tuple[bytes, Entry]] = {}
        self._next_save = 0.0

        # A damaged manifest is refused here, before any map is made.
        with self._locked():
            entries = self._read()
        self.manifest = _manifest_of(entries)
        self._names = _settle_names(names, entries)
        self._first_names = set(entries)

    def add(self, recipe: Recipe, data: bytes, entry: Entry) -> None:
        """Take a WAD, with all that the manifest says of it besides its name."""
        self._waiting[recipe] = (data, entry)
        if time.monotonic() >= self._next_save or len(self._waiting) >= _MOST_IN_A_SAVE:
            self.save()

    def save(self) -> None:
        """Write the WADs that are waiting, and list them."""
        if not self._waiting:
            return

        with self._locked():
            entries = self._read()
            names = _settle_names(self._names, entries)

            wads = {}
            for recipe, (data, entry) in self._waiting.items():
                wads[names[recipe]] = data
                entries[names[recipe]] = {"file": names[recipe], **entry}

            # Maps end in any order, so the new ones are put in the order of their recipes.
            for name in names.values():
                if name in entries and name not in self._first_names:
                    entries[name] = entries.pop(name)

            self.manifest = _manifest_of(entries)
            self._write(wads)

        self._waiting.clear()
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES

    def _read(self) -> dict[str, Entry]:
        """Return the manifest's entries by file name, once any killed save is cleared up."""
        journal = self._folder / _JOURNAL_NAME
        if journal.exists():
            names = os.fsdecode(read_named(journal)).split()
            settle([self._path, *(self._folder / Path(name).name for name in names)])
            journal.unlink()

        entries = read_manifest(self._path) if self._path.exists() else []
        return {entry["file"]: entry for entry in entries}

    def _write(self, wads: Mapping[str, bytes]) -> None:
        """Replace the manifest and these WADs, all or none."""
        text = json.dumps(self.manifest, indent=1).encode() + b"\n"
        files = {self._folder / name: [data] for name, data in wads.items()}

        journal = self._folder / _JOURNAL_NAME
        write_file(journal, ["\n".join(wads).encode()])
        write_files({self._path: [text], **files})
        journal.unlink()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Wait for any other run to finish its save, and keep it out meanwhile."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with holding(self._folder / _LOCK_NAME, _PATIENCE):
                yield
        except LockedError:
            raise FileError(
                f"another run is still writing {self._path}. End it, and run again.",
                "output-locked",
                path=str(self._path),
            ) from None
        except OSError as error:
            raise FileError(
                f"cannot write to {self._folder}: {error.strerror}. Check the folder.",
                "cannot-write",
                path=str(self._folder),
                reason=error.strerror,
            ) from None


def _manifest_of(entries: Mapping[str, Entry]) -> Manifest:
    files = list(entries.values())
    return {"nodeforge_manifest": MANIFEST_VERSION, "builder": VERSION, "files": files}


def _settle_names(names: Mapping[Recipe, str], entries: Mapping[str, Entry]) -> dict[Recipe, str]:
    """Give each recipe the name that it asks for, or its long one if another recipe has that."""
    owners = {name: Recipe(**entry["recipe"]).essence for name, entry in entries.items()}

    name_of = {}
    for recipe, name in names.items():
        has_long_name = owners.get(recipe.long_file_name) == recipe.essence
        is_taken = owners.get(name, recipe.essence) != recipe.essence
        name_of[recipe] = recipe.long_file_name if has_long_name or is_taken else name
        owners[name_of[recipe]] = recipe.essence
    return name_of
