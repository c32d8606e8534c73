"""What a stage has to tell the user, returned beside what it made."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notes:
    """A warning is about something that may spoil play. A notice only says what was done.

    A change is a way in which the map now plays differently from how it did with its old lumps.
    """

    warnings: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()

    def __add__(self, other: "Notes") -> "Notes":
        return Notes(
            self.warnings + other.warnings,
            self.notices + other.notices,
            self.changes + other.changes,
        )


NO_NOTES = Notes()


def warning(*texts: str) -> Notes:
    return Notes(warnings=texts)


def notice(*texts: str) -> Notes:
    return Notes(notices=texts)


def change(*texts: str) -> Notes:
    """Note changes for play. The user gets each as a warning too."""
    return Notes(warnings=texts, changes=texts)
