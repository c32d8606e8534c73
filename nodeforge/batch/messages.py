"""What a run says of a file as a whole, whichever game the file is for."""

from typing import Any

from nodeforge.core.messages import Sentences, worded
from nodeforge.reports import FileReport, Message, add_messages

SENTENCES: Sentences = {
    "cannot-list": ("error", "cannot read it: {reason}. Check the permissions."),
    "timeout": ("error", "it took over {seconds:g} seconds. {remedy}"),
    "memory-limit": ("error", "it needed over {mebibytes:,} MiB. Raise --memory-limit."),
    "worker-crashed": ("error", "its worker crashed or was killed. Run again to retry it."),
    "map-lost": ("change", "the map is gone: only the old file has it."),
    "no-old-map": (
        "notice",
        "it is not compared, since no old map of this name and path was read.",
    ),
    "quake3-uncompared": ("notice", "it is not compared, since --against is for Doom maps."),
    "not-copied": ("warning", "it could not be copied: {reason}"),
    "gwa-foreign": ("warning", "the .gwa beside the output is not from this build. Delete it."),
    "gwa-left": (
        "warning",
        "{gwa} may now be stale. It is not renewed, since it is excluded, is a link, or goes with "
        "another file too.",
    ),
    "gwa-in-archive": ("notice", "in an archive, GL lumps go in the WAD itself."),
    "excluded": ("notice", "it is excluded, so it was not examined."),
    "loose-textmap": ("notice", "a loose TEXTMAP is built only if it is named as an input."),
    "loose-map": (
        "notice",
        "{member} is part of a map outside any WAD, which is neither built nor checked. "
        "Save the map as a WAD.",
    ),
    "not-written": ("notice", "it is not written, since another part of the file failed."),
    "link-skipped": ("notice", "a link to a folder, or out of the input, is not followed."),
    "special-file-skipped": ("notice", "not an ordinary file."),
}


def message(code: str, **figures: Any) -> Message:
    """Make the message that has this code."""
    return worded(SENTENCES, code, None, figures)


def failed_file(path: str, cause: Message, *, retry: bool = False) -> FileReport:
    """Make the report of a file that failed as a whole."""
    report = FileReport(path=path, retry=retry)
    add_messages(report, cause)
    return report
