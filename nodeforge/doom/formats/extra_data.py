"""Reading a Doom-format map's polyobjects from Eternity's ExtraData.

Doom's records have no room for arguments, so Eternity keeps them in a text lump:

    linedef { recordnum = 1; special = Polyobj_StartLine; args = { 7 } }
    mapthing { recordnum = 1; type = 9300 }

A line names its record by its tag, and a thing of type 5004 by its flags.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nodeforge.core.arrays import NONE, Indices
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import records
from nodeforge.doom.model.level import Actions, ExtraData, Level
from nodeforge.doom.model.messages import message

_CONTROL_LINE = 270  # its record gives its special too
_CONTROL_THING = 5004
_ANCHOR = 9300

_START_LINE = 348
_EXPLICIT_LINE = 349
_HEXEN_START_LINE = 1
_HEXEN_EXPLICIT_LINE = 5

# What a record may write in place of a number.
_NAMED = {
    "polyobj_startline": _START_LINE,
    "polyobj_explicitline": _EXPLICIT_LINE,
    "eepolyobjanchor": _ANCHOR,
    "eepolyobjspawnspot": 9301,
    "eepolyobjspawnspotcrush": 9302,
    "eepolyobjspawnspotdamage": 9303,
}

_RECORD_NUMBERS = 1 << 16  # as many as a tag can name
_THING = np.dtype([("before", "V8"), ("flags", "<u2")])

# The group is empty for a comment. What is left open runs to the end, so nothing is scanned twice.
_TOKEN = re.compile(
    r"""
    (?:\#|//)[^\n]* | /\*.*?(?:\*/|\Z)
    | ( "(?:\\.|[^"])*+"? | '(?:\\.|[^'])*+'? | \+= | [{}=,] | [^\s{}=,;"'\#/+]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"(?P<hex>0x[0-9a-f]{1,7})|(?P<octal>0[0-7]{0,9})|-?[0-9]{1,9}")

Fields = dict[str, list[str]]
"""The values of each field of a record."""


class _UnreadableError(Exception):
    """Its text says why, as the end of a sentence about the lump."""


def with_extra_data(level: Level, source: MapLumps) -> Level:
    """Add what the map's ExtraData says of polyobjects, or a warning if it cannot be read."""
    if not np.isin((_ANCHOR, _CONTROL_THING), level.things.type).any():
        return level

    try:
        line_records, thing_records = _read_tables(source.extra_data)
    except _UnreadableError as error:
        warning = message("extra-data-unread", lump=source.extra_data_name, why=str(error))
        return replace(level, messages=[*level.messages, warning])

    flags = records(source.data("THINGS"), _THING)["flags"]
    types = np.where(level.things.type == _CONTROL_THING, thing_records[flags], level.things.type)
    things = level.things._replace(type=types)
    return replace(level, extra_data=ExtraData(_marks_of(level.actions, line_records), things))


def _marks_of(stored: Actions, line_records: Actions) -> Actions:
    """Return the specials and arguments that would mark the same polyobjects in Hexen's format."""
    record = stored.tag
    is_control = stored.special == _CONTROL_LINE
    special = np.where(is_control, line_records.special[record], stored.special)
    number = line_records.arg0[record]
    order = line_records.arg1[record]

    # Eternity passes over a line without a record, and an explicit one without a place in order.
    has_record = line_records.tag[record] == record
    marks = np.zeros_like(special)
    marks[has_record & (special == _START_LINE)] = _HEXEN_START_LINE
    marks[has_record & (special == _EXPLICIT_LINE) & (order > 0)] = _HEXEN_EXPLICIT_LINE
    return Actions(special=marks, tag=stored.tag, arg0=number, arg1=order)


def _read_tables(data: bytes | None) -> tuple[Actions, Indices]:
    """Return the lines' actions and the things' types, each indexed by its record's number.

    A line's `tag` is that number if there is such a record, and otherwise NONE.
    """
    if data is None:
        raise _UnreadableError("is not in this WAD")

    lines = Actions(*np.zeros((len(Actions._fields), _RECORD_NUMBERS), np.int32))
    lines.tag[:] = NONE
    types = np.zeros(_RECORD_NUMBERS, np.int32)
    for kind, fields in _records_in(data.decode("latin-1").lower()):
        record = _number(fields, "recordnum")
        if record not in range(_RECORD_NUMBERS):
            continue

        if kind == "mapthing":
            types[record] = _number(fields, "type")
        elif kind == "linedef":
            lines.special[record] = _number(fields, "special")
            lines.tag[record] = record
            lines.arg0[record] = _number(fields, "args", 0)
            lines.arg1[record] = _number(fields, "args", 1)
    return lines, types


def _number(fields: Fields, name: str, place: int = 0) -> int:
    """Read a value as C does. It is 0 if it is absent, or names something of no concern here."""
    values = fields.get(name, [])
    if place >= len(values):
        return 0

    value = values[place].strip("\"'").removeprefix("thing:")
    match = _NUMBER.fullmatch(value)
    if not match:
        return _NAMED.get(value, 0)
    return int(value, 16 if match["hex"] else 8 if match["octal"] else 10)


def _records_in(text: str) -> Iterator[tuple[str, Fields]]:
    """Yield the kind and the fields of each record."""
    # A NUL ends the text.
    text, _, _ = text.partition("\0")
    tokens = deque(token for token in _TOKEN.findall(text) if token)

    count = 0
    while tokens:
        count += 1
        kind = tokens.popleft()
        if kind not in ("linedef", "mapthing", "sector") or not _skip(tokens, "{"):
            raise _UnreadableError(f"has no linedef, mapthing or sector as its record {count}")

        try:
            fields = _take_fields(tokens)
        except IndexError:
            raise _UnreadableError(f"ends inside its record {count}") from None
        yield kind, fields


def _take_fields(tokens: deque[str]) -> Fields:
    """Take a record's fields and its closing brace. An `=`, and a list's braces, are optional."""
    fields: Fields = {}
    while not _skip(tokens, "}"):
        values = fields.setdefault(tokens.popleft(), [])
        if not _skip(tokens, "+="):
            values.clear()
            _skip(tokens, "=")

        if _skip(tokens, "{"):
            while not _skip(tokens, "}"):
                values.append(tokens.popleft())
                _skip(tokens, ",")
        else:
            values.append(tokens.popleft())
            while _skip(tokens, ","):
                values.append(tokens.popleft())
    return fields


def _skip(tokens: deque[str], token: str) -> bool:
    """Take the next token if it is this one, and tell whether it was."""
    is_next = bool(tokens) and tokens[0] == token
    if is_next:
        tokens.popleft()
    return is_next
