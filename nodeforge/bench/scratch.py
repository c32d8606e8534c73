"""Giving a builder a folder and a copy of its own, and finding what it wrote there."""

import filecmp
import os
import shutil
import tempfile
from pathlib import Path

from nodeforge.bench.race import Runner

# These suit even a builder that takes only DOS names.
_INPUT_NAME = "in.wad"
_OUTPUT_NAME = "out.wad"

# The copy is dated 2001, so that rewriting it shows even if the bytes come out the same.
_COPY_DATE = 1_000_000_000


class ScratchRunner(Runner):
    """A runner that has a new folder for every run, and retires at its first failure."""

    def __init__(self, command: str, home: Path) -> None:
        super().__init__(command, home / _OUTPUT_NAME)
        self._home = home
        self._source = Path()

    @property
    def has_retired(self) -> bool:
        return bool(self.runs) and (self.failure is not None or len(self.written()) != 1)

    def spell(self, path: Path) -> str:
        """Give the bare name. In place, ZokumBSP loses a file that is named by its full path."""
        return path.name

    def prepare(self, source: Path) -> Path:
        """Make a new folder that holds only a copy of the input, and return the copy."""
        if self.output.parent != self._home:
            shutil.rmtree(self.output.parent, ignore_errors=True)

        folder = Path(tempfile.mkdtemp(dir=self._home))
        self.output = folder / _OUTPUT_NAME
        self._source = source

        copy = folder / _INPUT_NAME
        shutil.copyfile(source, copy)
        os.utime(copy, (_COPY_DATE, _COPY_DATE))
        return copy

    def written(self) -> list[Path]:
        """Return the WADs that the last run made. There should be exactly one."""
        if "{out}" in self.command:
            return [self.output] if os.path.isfile(self.output) else []

        copy = self.output.with_name(_INPUT_NAME)
        others = [
            path
            for path in sorted(self.output.parent.rglob("*"))
            if path != copy and os.path.isfile(path)
        ]

        # A builder that names its own output. One that works in place may leave a backup.
        wads = [path for path in others if path.suffix.lower() == ".wad"]
        new_wads = [path for path in wads if not self._equals_input(path)]
        if new_wads:
            return new_wads

        # One that works in place, or that puts its nodes in a .gwa beside the input.
        if not os.path.isfile(copy):
            return []
        has_gwa = any(path.name.lower() == "in.gwa" for path in others)
        is_rewritten = copy.stat().st_mtime != _COPY_DATE or not self._equals_input(copy)
        return [copy] if has_gwa or is_rewritten else []

    def _equals_input(self, path: Path) -> bool:
        try:
            return filecmp.cmp(path, self._source, shallow=False)
        except OSError:  # `check` will say why it cannot be read
            return False
