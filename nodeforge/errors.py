"""The errors that a user can put right, and how any error is reported."""


class NodeforgeError(Exception):
    """The base of every exception that nodeforge raises on purpose."""


class UsageError(NodeforgeError, ValueError):
    """Options or paths that make no sense together."""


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


def cause_of(error: Exception) -> str:
    """Word an exception for a report, whether or not nodeforge raised it on purpose."""
    if isinstance(error, NodeforgeError):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory for it. Allow more, or run fewer --jobs."
    return f"nodeforge broke down on it ({type(error).__name__}: {error}). Please report this."


def is_transient(error: Exception) -> bool:
    """Tell whether a later run might get past this error, given the same input.

    That holds for a lack of memory and for a crash. An error that nodeforge raises on purpose
    names something that the user has to put right first.
    """
    return not isinstance(error, NodeforgeError)
