import contextlib
import io
import random
import subprocess
import zipfile

import inflate64
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodeforge import FileError
from nodeforge.containers.unzip import first_bytes, unpack
from nodeforge.containers.zip import read_zip, write_zip
from tests.support.installed import program
from tests.support.zips import implode, raw_zip, shrink, unzipped, zipped

rng = random.Random(1)
DATA = b"PWAD" + bytes(700) + bytes(rng.choices(b"abcdefghijklmnop", k=60_000)) + b"ab" * 500


def deflate64(data):
    deflater = inflate64.Deflater()
    return deflater.deflate(data) + deflater.flush()


def old_zips(data):
    yield raw_zip(b"A.WAD", data, shrink(data), 1)
    yield from (raw_zip(b"A.WAD", data, implode(data, f), 6, f) for f in (0, 2, 4, 6))
    yield raw_zip(b"A.WAD", data, deflate64(data), 9)


def test_old_methods_unpack_as_they_do_in_unzip(tmp_path):
    for archive in old_zips(DATA):
        (tmp_path / "a.zip").write_bytes(archive)
        (member,) = read_zip(archive).members
        assert subprocess.check_output([program("unzip"), "-p", tmp_path / "a.zip"]) == DATA
        assert (unpack(member), first_bytes(member)[:4]) == (DATA, b"PWAD")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_methods_unpack(method):
    assert unpack(read_zip(zipped({"a": DATA}, method)).members[0]) == DATA


SMALL = [*old_zips(DATA[600:1500]), zipped({"a": DATA[:900], "b": b"x"})]


@given(
    st.sampled_from(SMALL),
    st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 255)), max_size=3),
)
def test_a_fuzzed_zip_gives_its_true_bytes_or_a_message(archive, edits):
    data = bytearray(archive)
    for place, value in edits:
        data[place % len(data)] = value
    with contextlib.suppress(FileError):
        for member in read_zip(bytes(data)).members:
            assert unpack(member) in (DATA[600:1500], DATA[:900], b"x")


def test_all_but_the_replaced_member_keeps_its_bytes():
    source = zipped({"caf?.txt": b"text" * 99, "A.WAD": b"old", "z": b""}, comment=b"note")
    source = b"a self-extractor" + source.replace(b"caf?", b"caf\x82")
    old = read_zip(source)
    result = b"".join(write_zip(old, {1: DATA}))
    assert unzipped(result) == {"café.txt": b"text" * 99, "A.WAD": DATA, "z": b""}
    assert result.startswith(bytes(old.prefix) + old.members[0].stored)
    with zipfile.ZipFile(io.BytesIO(result)) as archive:
        info = archive.getinfo("A.WAD")
        assert (archive.comment, info.comment, info.date_time) == (
            b"note",
            b"about A.WAD",
            (1994, 5, 6, 7, 8, 10),
        )


def test_zip64_and_more_than_65535_members():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        with archive.open("wide", "w", force_zip64=True) as member:
            member.write(b"old")
        for number in range(65536):
            archive.writestr(str(number), b"")
    result = b"".join(write_zip(read_zip(out.getvalue()), {0: b"new"}))
    with zipfile.ZipFile(io.BytesIO(result)) as archive:
        assert (archive.read("wide"), len(archive.namelist())) == (b"new", 65537)
