"""Reading a map of any format."""

from nodeforge.doom.formats.binary import read_binary_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Level


def read_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    if source.format != "udmf":
        return read_binary_level(source)

    # A binary map should not wait for the modules that scan text.
    from nodeforge.doom.formats.udmf.level import read_udmf_level

    return read_udmf_level(source)
