"""What a stage has to tell the user, returned beside what it made."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notes:
    """A warning is about something that may spoil play. A notice only says what was done."""

    warnings: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    def __add__(self, other: "Notes") -> "Notes":
        return Notes(self.warnings + other.warnings, self.notices + other.notices)


NO_NOTES = Notes()


def warning(*texts: str) -> Notes:
    return Notes(warnings=texts)


def notice(*texts: str) -> Notes:
    return Notes(notices=texts)
