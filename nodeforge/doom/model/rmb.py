"""One option from an RMB file."""

from typing import NamedTuple

GRAMMAR = {
    # n: a number, l: a linedef, s: a sector, S: a list of sectors, *: anything
    "BLIND": "nS",
    "SAFE": "nS",
    "BAND BLIND": "nnS",
    "BAND SAFE": "nnS",
    "INCLUDE": "SS",
    "EXCLUDE": "SS",
    "VORTEX": "SS",
    "ASSERT": "SSn",
    "LENGTH": "n",
    "DISTANCE": "n",
    "LINE": "l",
    "LEFT": "l",
    "RIGHT": "l",
    "BLOCK": "ll",
    "ONE": "ll",
    "DOOR": "n",
    "NODOOR": "S",
    "GROUP": "sS",
    "NOPROCESS": "*",
    "REPORT": "n",
    "PERFECT": "",
    "PROCESS": "S",
    "PREPROCESS": "n",
    "NOMAP": "",
    "TRACE": "S",
}


class Rule(NamedTuple):
    where: str  # the file and line, for messages
    name: str
    inverted: bool = False
    numbers: tuple[int, ...] = ()  # those not in a list
    lists: tuple[tuple[int, ...], ...] = ()
    words: tuple[str, ...] = ()
