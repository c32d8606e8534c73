"""What a WAD's build needs from outside the WAD."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.demos import Demos
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.rmb import RmbFile
from nodeforge.doom.formats.triggers import Trigger
from nodeforge.doom.formats.wad import read_wad
from nodeforge.doom.model.rmb import Rule
from nodeforge.errors import FileError, MapError
from nodeforge.options import NodesChoice

UNNAMED_GWA = "the .gwa beside it"

LIGHTS_PREFIX = "LM_"
"""Before a map's name, it marks the baked lights of Strife: Veteran Edition."""


class Editor(NamedTuple):
    """Marks a build for an editor, whose one set of options must do for any map.

    A named format is only where to start. And the map has just been edited, so its old lumps are
    no authority on how it should play.
    """

    udmf_nodes: NodesChoice = "xgln"


@dataclass
class Context:
    """The files round a WAD, on disk or in its archive."""

    gwa: Buffer | None = None
    gwa_name: str = UNNAMED_GWA  # for messages
    gwa_is_earlier: bool = False  # it lies beside an earlier output, and not beside the input
    rmb: RmbFile | None = None
    # Reads a file that the RMB file names, or gives None if there is no such file.
    beside_rmb: Callable[[str], Buffer | None] | None = None
    demos: Demos = field(default_factory=Demos)  # those in its folder and in its archive
    in_archive: bool = False
    triggers: frozenset[Trigger] = frozenset()  # what the rest of that archive may run in its maps
    editor: Editor | None = None  # if one has asked for the build
    map_name: str = ""  # overrides the marker of a WAD's only map
    threads: Threads = field(default_factory=Threads)  # its share of the jobs, set by the walk
    old_figures: bool = True  # whether anything will read each map's `before`

    # The build sets these.
    played: dict[str, str] = field(default_factory=dict)  # a demo, for each map that one can reach
    light_markers: frozenset[str] = frozenset()  # the WAD's LM_MAPxx lumps
    new_gwa: list[Buffer] = field(default_factory=list)

    def lights_of(self, source: MapLumps) -> str:
        """Name the lump of baked lights that numbers a map's subsectors, if there is one."""
        if source.format == "udmf":
            return "LIGHTMAP" if source.data("LIGHTMAP") else ""

        marker = LIGHTS_PREFIX + source.name
        return marker if marker in self.light_markers else ""

    def rules_for(self, map_name: str) -> list[Rule]:
        """Return the RMB options that apply to a map."""
        return self.rmb.rules_for(map_name) if self.rmb else []

    def borrow_reject(self, rule: Rule, map_name: str) -> Buffer:
        """Return the REJECT that a NOPROCESS option names: a file, and perhaps a map in it.

        It is empty if that file or map does not exist.
        """
        if not self.beside_rmb:
            return b""

        file_name = rule.words[0]
        try:
            data = self.beside_rmb(file_name)
            lumps = [] if data is None else read_wad(data).lumps
        except FileError as error:
            raise MapError(
                f"{rule.where}: {file_name}: {error}", error.code, **error.figures
            ) from None

        wanted = rule.words[1].upper() if len(rule.words) > 1 else map_name
        for source in find_maps(lumps):
            if source.name == wanted:
                return source.data("REJECT")
        return b""
