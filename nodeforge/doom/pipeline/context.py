"""What a WAD's build needs from outside the WAD."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.maps import find_maps
from nodeforge.doom.formats.rmb import RmbFile
from nodeforge.doom.formats.wad import read_wad
from nodeforge.doom.model.rmb import Rule
from nodeforge.errors import FileError, MapError


@dataclass
class Context:
    gwa: Buffer | None = None
    rmb: RmbFile | None = None
    beside_rmb: Callable[[str], Buffer] | None = None  # reads a file that the RMB file names
    demos: bool = False  # the WAD, or the archive round it, holds some
    in_archive: bool = False
    map_name: str = ""  # overrides the marker of a WAD's only map
    new_gwa: list[Buffer] = field(default_factory=list)  # set by the build

    def borrow_reject(self, rule: Rule, map_name: str) -> Buffer:
        """Return the REJECT that a NOPROCESS option names."""
        wanted = rule.words[1].upper() if len(rule.words) > 1 else map_name
        try:
            lumps = read_wad(self.beside_rmb(rule.words[0])).lumps if self.beside_rmb else []
        except FileError as error:
            raise MapError(f"{rule.where}: {rule.words[0]}: {error}") from None
        return next((m.data("REJECT") for m in find_maps(lumps) if m.name == wanted), b"")
