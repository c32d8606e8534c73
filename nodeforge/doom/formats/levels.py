"""Reading a map of any format."""

from nodeforge.doom.formats.binary import read_binary_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Level


def read_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    # A plain binary map should not wait for the modules that scan text.
    if source.format == "udmf":
        from nodeforge.doom.formats.udmf.level import read_udmf_level

        return read_udmf_level(source)

    level = read_binary_level(source)
    if source.extra_data_name and source.format == "doom" and level is not None:
        from nodeforge.doom.formats.extra_data import with_extra_data

        return with_extra_data(level, source)
    return level
