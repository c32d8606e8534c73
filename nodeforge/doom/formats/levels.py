"""Reading a map of any format."""

from nodeforge.doom.formats.binary import read_binary_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.udmf.level import read_udmf_level
from nodeforge.doom.model.level import Level


def read_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    return read_udmf_level(source) if source.format == "udmf" else read_binary_level(source)
