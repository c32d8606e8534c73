"""The errors that a user can put right, and how any error is reported."""

from typing import Any, Self

from nodeforge.reports import Message, as_data


class NodeforgeError(Exception):
    """The base of every exception that nodeforge raises on purpose.

    Its `code` names the cause, and its `figures` are the numbers and names in its text.
    """

    code = "other"

    def __init__(self, text: str = "", code: str = "", remedy: str = "", **figures: Any) -> None:
        super().__init__(f"{text} {remedy}" if remedy else text)
        self.complaint = text
        self.code = code or self.code
        self.figures: dict[str, Any] = as_data(figures)

    def within(self, place: object) -> Self:
        """Return the same error, with the file or the map that it is about before its text."""
        return type(self)(f"{place}: {self}", self.code, **self.figures)

    def with_remedy(self, remedy: str, **figures: Any) -> Self:
        """Return the same error with another remedy."""
        return type(self)(self.complaint, self.code, remedy, **self.figures, **figures)


class UsageError(NodeforgeError, ValueError):
    """Options or paths that make no sense together."""

    code = "usage"


class FileError(NodeforgeError):
    """A file that cannot be read or written as a whole."""


class MapError(NodeforgeError):
    """A fault in one map. The message names the record and the remedy."""


class TableError(UsageError, MapError):
    """A table of the wrong shape or type, given to make a level. It is of both kinds."""


class LimitError(MapError):
    """A map that is too large for the format or the engines asked for."""


class LumpError(MapError):
    """A built lump that is missing or unusable, which a rebuild would cure."""


def cannot_keep(option: str, reason: LumpError | str) -> LumpError:
    """Make the error for a lump that the user asked to keep, but that is of no use."""
    remedy = f"Build it instead of using --{option} keep."
    why = message_of(reason) if isinstance(reason, LumpError) else None
    return LumpError(str(reason), "cannot-keep", remedy, option=option, reason=why)


def message_of(error: Exception) -> Message:
    """Word an exception for a report, whether or not nodeforge raised it on purpose."""
    if isinstance(error, NodeforgeError):
        return Message(severity="error", code=error.code, text=str(error), figures=error.figures)

    if isinstance(error, MemoryError):
        text = "there is not enough memory for it. Allow more, or run fewer --jobs."
        return Message(severity="error", code="no-memory", text=text)

    kind = type(error).__name__
    text = f"nodeforge broke down on it ({kind}: {error}). Please report this."
    return Message(severity="error", code="broke-down", text=text, figures={"exception": kind})


def is_transient(error: Exception) -> bool:
    """Tell whether a later run might get past this error, given the same input.

    That holds for a lack of memory and for a crash. An error that nodeforge raises on purpose
    names something that the user has to put right first.
    """
    return not isinstance(error, NodeforgeError)
