"""The records that a zip is made of. Each class lists the fields of the struct above it."""

import struct
from typing import NamedTuple

LOCAL_SIGNATURE = b"PK\3\4"
LOCAL = struct.Struct("<4s5H3I2H")


class LocalHeader(NamedTuple):
    """What comes before a member's name, extra fields and packed bytes."""

    signature: bytes
    needed: int  # the version of zip that can unpack it, times ten
    flags: int
    method: int
    time: int
    date: int
    crc: int
    packed_size: int
    size: int
    name_length: int
    extra_length: int


ENTRY_SIGNATURE = b"PK\1\2"
ENTRY = struct.Struct("<4s6H3I5H2I")


class Entry(NamedTuple):
    """A member's record in the central directory."""

    signature: bytes
    made_by: int
    needed: int
    flags: int
    method: int
    time: int
    date: int
    crc: int
    packed_size: int
    size: int
    name_length: int
    extra_length: int
    comment_length: int
    disk: int
    internal: int
    external: int
    offset: int


END_SIGNATURE = b"PK\5\6"
END = struct.Struct("<4s4H2IH")


class End(NamedTuple):
    """The last record, which says where the directory is."""

    signature: bytes
    disk: int
    directory_disk: int
    members_on_disk: int
    members: int
    directory_size: int
    directory_offset: int
    comment_length: int


END_64_SIGNATURE = b"PK\6\6"
END_64 = struct.Struct("<4sQ2H2I4Q")


class End64(NamedTuple):
    """The zip64 form of `End`, with wider fields."""

    signature: bytes
    remaining_size: int  # of this record, after this field
    made_by: int
    needed: int
    disk: int
    directory_disk: int
    members_on_disk: int
    members: int
    directory_size: int
    directory_offset: int


LOCATOR_SIGNATURE = b"PK\6\7"
LOCATOR = struct.Struct("<4sIQI")


class Locator(NamedTuple):
    """Comes between `End64` and `End`, and says where `End64` is."""

    signature: bytes
    disk: int
    offset: int
    disk_count: int
