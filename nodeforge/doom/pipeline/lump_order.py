"""Telling the user what writing a map does to lumps that were out of order."""

from nodeforge.doom.formats.disorder import disorder_of
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice, warning


def needs_ordering(source: MapLumps) -> bool:
    """Tell whether some engine cannot find the map's lumps as they stand."""
    disorder = disorder_of(source)
    return disorder.misplaced or bool(disorder.misnamed or disorder.gl)


def ordering_notes(source: MapLumps, is_repair: bool) -> Notes:
    """Return a note for each thing that is put right when the map is written."""
    disorder = disorder_of(source)
    notes = NO_NOTES
    if disorder.strangers:
        notes += warning(f"{disorder.strangers}, and will follow them instead.")
    if disorder.misnamed:
        notes += warning(f"{disorder.misnamed}. The lumps are read by position, and renamed.")
    if source.format != "udmf" and "THINGS" not in source.own:
        notes += warning("it has no THINGS lump, and gets an empty one. Add a player start.")

    if disorder.gl:
        remedy = "One group is left, in order" if source.gl else "The damaged group is removed"
        notes += warning(f"{disorder.gl}. {remedy}.")

    # A rebuild fills in and orders an editor's lumps as a matter of course.
    if is_repair and disorder.misplaced and notes == NO_NOTES:
        notes += notice("the map's lumps were put in order.")
    return notes
