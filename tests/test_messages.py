"""Every message has a code, and a report's texts agree with its messages."""

import ast
import io
import json
import re
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest

import nodeforge
from nodeforge.batch import messages as batch_messages
from nodeforge.doom.model import messages as doom_messages
from nodeforge.quake3.model import messages as quake3_messages

PACKAGE = Path(nodeforge.__file__).parent
ERRORS = {"FileError", "MapError", "LimitError", "LumpError", "WriteError", "type(error)"}
CODE = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


def nodes_in(folder):
    for path in sorted(folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path, node


def is_code(node):
    """Accept a code that is written out, or one that is passed on."""
    if isinstance(node, ast.Constant):
        return bool(CODE.fullmatch(node.value))
    return ast.unparse(node).split(".")[-1] == "code"


def test_every_error_is_made_with_a_code():
    made = [
        (path, node)
        for path, node in nodes_in(PACKAGE)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ERRORS
    ]
    lacking = [
        f"{path.relative_to(PACKAGE).as_posix()}: {ast.unparse(node)}"
        for path, node in made
        if len(node.args) < 2 or not is_code(node.args[1])
    ]

    assert len(made) > 100
    assert lacking == []


@pytest.mark.parametrize(
    ("folder", "table"),
    [("batch", batch_messages), ("doom", doom_messages), ("quake3", quake3_messages)],
)
def test_every_sentence_is_used_and_every_code_has_a_sentence(folder, table):
    written = set()
    asked_for = set()
    for path, node in nodes_in(PACKAGE / folder):
        if path == Path(table.__file__):
            continue
        if isinstance(node, ast.Constant):
            written.add(node.value)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "message":
            code = node.args[0]
            asked_for |= {code.value} if isinstance(code, ast.Constant) else set()

    # `Trial` puts these together from the name of its lump.
    written |= {f"{lump}-{end}" for lump in ("nodes", "blockmap") for end in ("kept", "changed")}
    written.add("reject-changed")

    assert set(table.SENTENCES) - written == set()
    assert asked_for - set(table.SENTENCES) == set()
    assert all(CODE.fullmatch(code) for code in table.SENTENCES)


def codes_of(report):
    """Return a report's codes, once it is sure that they stand for all its texts."""

    def texts(*severities):
        return [each.text for each in report.messages if each.severity in severities]

    assert " ".join(texts("error")) == report.cause
    assert texts("warning", "change") == getattr(report, "warnings", [])
    assert texts("notice") == getattr(report, "notices", [])
    return [each.code for each in report.messages]


def triangle():
    level = nodeforge.Level.from_arrays(
        vertices=[(0, 0), (0, 64), (64, 0)], lines=[(0, 1), (1, 2), (2, 0)], sectors=[(0, -1)] * 3
    )
    return level.to_wad()


def with_missing_vertex(wad):
    """Make linedef 0 start at vertex 9."""
    entry = wad.rindex(b"LINEDEFS") - 8
    start = int.from_bytes(wad[entry : entry + 4], "little")
    return wad[:start] + b"\x09" + wad[start + 1 :]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


def rows_in(report):
    return [json.loads(line) for line in report.read_text().splitlines()]


def test_a_cause_keeps_its_code_when_the_earlier_output_is_kept(tmp_path):
    source = tmp_path / "a.wad"
    output = tmp_path / "b.wad"
    source.write_bytes(triangle())
    assert nodeforge.build(source, output).ok

    source.write_bytes(with_missing_vertex(triangle()))
    [result] = nodeforge.build(source, output).files[0].maps
    assert codes_of(result) == ["missing-vertex"]
    assert result.messages[0].figures == {"line": 0, "vertex": 9, "vertices": 3, "kept": "b.wad"}

    source.write_bytes(b"")
    [file] = nodeforge.build(source, output).files
    assert codes_of(file) == ["empty-file"]
    assert file.cause.endswith(" The earlier b.wad is kept as it was.")


def test_build_bytes_gives_the_messages_of_an_archives_members():
    members = {"a.wad": b"PWAD", "b.wad": b"PWAD" + bytes(8), "c.wad": b"PWAD" + b"\x7f" * 8}
    _, report = nodeforge.build_bytes(zipped(members))

    assert codes_of(report) == ["no-maps", "wad-header", "directory-outside"]
    assert [each.figures["member"][-5:] for each in report.messages] == ["b.wad", "a.wad", "c.wad"]


def test_an_error_keeps_its_code_and_figures_behind_a_prefix():
    [source] = nodeforge.read_maps(with_missing_vertex(triangle()))
    with pytest.raises(nodeforge.MapError, match="MAP01: linedef 0") as raised:
        _ = source.level
    assert (raised.value.code, raised.value.figures["vertex"]) == ("missing-vertex", 9)

    with pytest.raises(nodeforge.FileError, match=r"a\.wad: the header") as raised:
        nodeforge.read_maps(zipped({"a.wad": b"PWAD"}))
    assert raised.value.code == "wad-header"


def test_rows_and_the_resume_state_carry_the_messages(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.wad").write_bytes(with_missing_vertex(triangle()))
    (folder / "b.wad").write_bytes(b"PWAD")
    (folder / "c.wad").write_bytes(b"PWAD")
    report = tmp_path / "r.jsonl"
    how = {"options": nodeforge.Options(maps="MAP01,MAP02"), "exclude": "c.wad", "jobs": 1}

    first = nodeforge.build(folder, tmp_path / "out", **how)
    again = nodeforge.build(folder, tmp_path / "out", report=report, **how)

    assert [codes_of(file) for file in again.files] == [
        ["no-such-map"],
        ["wad-header"],
        ["excluded"],
    ]
    assert all(file.resumed for file in again.files)
    assert again.files[0].maps[0].messages == first.files[0].maps[0].messages

    codes = [[each["code"] for each in row["messages"]] for row in rows_in(report)]
    assert sorted(codes) == [["no-such-map", "missing-vertex"], ["wad-header"]]


def test_a_check_gives_the_code_of_a_file_that_it_cannot_read(tmp_path):
    (tmp_path / "a.wad").write_bytes(triangle())
    (tmp_path / "a.gwa").write_bytes(b"PWAD")
    report = tmp_path / "r.jsonl"

    wad, gwa = nodeforge.check(tmp_path / "a.wad", report=report).files

    assert (codes_of(wad), codes_of(gwa)) == ([], ["wad-header"])
    assert [row["messages"] for row in rows_in(report)] == [[asdict(gwa.messages[0])], []]


def test_a_worker_past_its_limit_fails_with_a_code(tmp_path):
    nodeforge.generate(tmp_path / "in", lines=20_000, count=1, build=False)
    [source] = (tmp_path / "in").glob("*.wad")

    [file] = nodeforge.build(source, tmp_path / "b.wad", timeout=0.001).files

    assert codes_of(file) == ["timeout"]
    assert file.messages[0].figures["seconds"] == 0.001


def test_a_quake3_compile_gives_its_warnings_and_its_cause_with_codes(tmp_path):
    source = tmp_path / "maps" / "a.map"
    source.parent.mkdir()
    source.write_text('{ "classname" "worldspawn" }\n' + '{ "classname" "x" "_clone" "y" }\n' * 2)

    report = nodeforge.compile_quake3(source, tmp_path / "a.bsp")
    [result] = nodeforge.build_quake3(source, tmp_path / "a.bsp").files[0].maps

    assert codes_of(report) == codes_of(result) == ["key-ignored", "no-structure"]
    assert report.warnings[0].startswith("entities 1, 2 (x): its _clone is ignored, so it keeps")
    assert report.messages[0].figures["which"] == {"kind": "entity", "count": 2, "first": [1, 2]}
