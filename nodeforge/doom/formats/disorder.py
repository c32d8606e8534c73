"""Saying what is amiss with the names and the order of a map's lumps."""

from collections.abc import Collection
from typing import NamedTuple

from nodeforge.doom.formats.lump_names import PLACED_LUMPS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.lump import TEN_LUMPS


class Disorder(NamedTuple):
    """Each text is empty if nothing of its kind is amiss."""

    misplaced: bool  # engines that go by position do not find the map's lumps
    out_of_order: bool  # and that is not only because some are absent
    strangers: str
    misnamed: str
    gl: str

    @property
    def stops_an_engine(self) -> bool:
        """Tell whether some engine cannot find the map's lumps as they stand."""
        return self.misplaced or bool(self.misnamed or self.gl)


def disorder_of(source: MapLumps) -> Disorder:
    """Describe how a map's lumps differ from what engines expect."""
    strangers = ""
    if source.strangers:
        names = ", ".join(lump.name for lump in source.strangers)
        verb = "stands" if len(source.strangers) == 1 else "stand"
        strangers = f"{names} {verb} among the map's lumps"

    misnamed = ", ".join(f"{right} is named {wrong}" for right, wrong in source.misnamed.items())
    return Disorder(
        misplaced=not _begins_with(source, {*TEN_LUMPS, *source.own}),
        out_of_order=not _begins_with(source, source.own),
        strangers=strangers,
        misnamed=misnamed,
        gl=source.gl_damage,
    )


def _begins_with(source: MapLumps, names: Collection[str]) -> bool:
    """Tell whether these lumps follow the marker in the right order, as a binary map's must."""
    if source.format == "udmf":
        return True

    right_order = [name for name in PLACED_LUMPS if name in names]
    expected = [source.misnamed.get(name, name) for name in right_order]
    return [lump.name for lump in source.lumps[1 : 1 + len(expected)]] == expected
