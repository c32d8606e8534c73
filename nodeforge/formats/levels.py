"""Reading a map of any format."""

from nodeforge.errors import MapError
from nodeforge.formats.binary import MAP_FORMATS, read_binary_level
from nodeforge.formats.maps import MapLumps
from nodeforge.model.level import Level


def read_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    if source.format not in MAP_FORMATS:
        raise MapError(f"{source.format} maps cannot be read. Use another builder for this one.")
    return read_binary_level(source)
