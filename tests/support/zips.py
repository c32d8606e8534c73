"""Making zips, in the old methods too. The tests have Info-ZIP's unzip vouch for these."""

import io
import struct
import zipfile
import zlib


def zipped(members, method=zipfile.ZIP_DEFLATED, comment=b""):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.comment = comment
        for name, data in members.items():
            info = zipfile.ZipInfo(name, (1994, 5, 6, 7, 8, 10))
            info.comment = b"about " + name.encode()
            archive.writestr(info, data, method)
    return out.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def raw_zip(name, data, packed, method, flags=0, size=None):
    sizes = zlib.crc32(data), len(packed), len(data) if size is None else size, len(name), 0
    fields = struct.pack("<5H3I2H", 10, flags, method, 0, 33, *sizes)
    local = b"PK\3\4" + fields + name + packed
    central = b"PK\1\2\x0a\0" + fields + bytes(14) + name
    return (
        local
        + central
        + struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, len(central), len(local), 0)
    )


def _as_bytes(fields):
    bits = "".join(format(value, f"0{width}b")[::-1] for value, width in fields)
    return int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")


def shrink(data):
    table, free = {}, list(range(8191, 256, -1))
    fields, width, code = [], 9, data[0]
    for byte in [*data[1:], None]:
        if (code, byte) in table:
            code = table[code, byte]
            continue
        while code >> width:
            fields += [(256, width), (1, width)]
            width += 1
        fields.append((code, width))
        if not free:
            fields += [(256, width), (2, width)]
            prefixes = {prefix for prefix, _ in table}
            table = {key: entry for key, entry in table.items() if entry in prefixes}
            free = sorted(set(range(257, 8192)) - set(table.values()), reverse=True)
        table[code, byte], code = free.pop(), byte
    return _as_bytes(fields)


def _tree(size):
    """Return a tree's description, and each symbol's field. It has three lengths of code."""
    even = size.bit_length() - 1
    lengths = [even + 1] * (size // 2) + [even - 1] * (size // 4) + [even] * (size // 4)
    fields, code = {}, 0
    for symbol in sorted(range(size), key=lengths.__getitem__):
        bits = format(~code & 0xFFFF, "016b")[: lengths[symbol]]
        fields[symbol], code = (int(bits[::-1], 2), len(bits)), code + (1 << 16 - len(bits))
    return bytes([size // 16 - 1, *[0xF0 | length - 1 for length in lengths[::16]]]), fields


def implode(data, flags):
    (literal_head, literals), (head, codes) = _tree(256), _tree(64)
    low, least = 7 if flags & 2 else 6, 3 if flags & 4 else 2
    fields, at = [], 0
    while at < len(data):
        start, count = data.rfind(data[at : at + 4], max(0, at - (64 << low)), at + 3), 4
        if start < 0 or at + 4 > len(data):
            fields += [(1, 1), literals[data[at]] if flags & 4 else (data[at], 8)]
            at += 1
            continue
        while (
            count < 300
            and data[at + count : at + count + 1] == data[start + count : start + count + 1]
        ):
            count += 1
        high, rest = divmod(at - start - 1, 1 << low)
        fields += [(0, 1), (rest, low), codes[high], codes[min(count - least, 63)]]
        fields += [(count - least - 63, 8)] * (count - least >= 63)
        at += count
    return (literal_head if flags & 4 else b"") + head + head + _as_bytes(fields)
