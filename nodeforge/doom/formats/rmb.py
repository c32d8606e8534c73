"""RMB option files, which shape a REJECT by hand."""

import re
import string
from typing import NamedTuple

from nodeforge.core.text import as_utf8
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.rmb import GRAMMAR, Rule
from nodeforge.errors import FileError, MapError

_INVERT = "INVERT"
_FIRST_WORDS = sorted({name.split()[0] for name in GRAMMAR} | {_INVERT})
_SECTION = re.compile(r"E[0-9]+M[0-9]+|MAP[0-9]+")
_ARGUMENT = re.compile(r"\s*(?:(?P<number>[0-9]{1,9})\b|\([0-9\s,]*\))[\s,]*")
_BARE_LIST = re.compile(r"(?:\s*[0-9]{1,9}\b[\s,]*+)++")
_DOS_END_OF_FILE = "\x1a"

# The letters of GRAMMAR.
_SECTOR_LIST = "S"
_SECTOR = "s"
_LINEDEF = "l"
_ANYTHING = "*"


class RmbFile(NamedTuple):
    defaults: list[Rule]  # those before the first map's name, which hold for every map
    sections: dict[str, list[Rule]]  # by map

    def rules_for(self, map_name: str) -> list[Rule]:
        return self.defaults + self.sections.get(map_name, [])


def read_rmb(name: str, data: bytes) -> RmbFile:
    """Parse a file of one option a line, in which a map's name starts that map's section."""
    text = str(as_utf8(data), "utf-8", "replace")
    text, _, _ = text.partition(_DOS_END_OF_FILE)

    result = RmbFile(defaults=[], sections={})
    rules = result.defaults
    for number, whole_line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        before_comment, _, _ = whole_line.partition("#")
        line = before_comment.strip()

        if _SECTION.fullmatch(line.upper()):
            rules = result.sections.setdefault(line.upper(), [])
        elif line:
            rules.append(_rule(f"{name} line {number}", line))
    return result


def _keyword(where: str, line: str, choices: list[str]) -> tuple[str, str]:
    """Return the choice that the first word spells or abbreviates, and the rest of the line."""
    line = line.lstrip()
    rest = line.lstrip(string.ascii_letters)
    word = line.removesuffix(rest).upper()
    if word in choices:
        return word, rest

    matches = [choice for choice in choices if word and choice.startswith(word)]
    if len(matches) != 1:
        raise FileError(
            f"{where}: expected one of {', '.join(matches or choices)}. Correct it.",
            "rmb-unknown-word",
            where=where,
        )
    return matches[0], rest


def _rule(where: str, line: str) -> Rule:
    """Parse one option. `where` is its file and line, for messages."""
    name, rest = _keyword(where, line, _FIRST_WORDS)

    inverted = name == _INVERT
    if inverted:
        name, rest = _keyword(where, rest, ["BAND", "BLIND", "SAFE"])
    if name == "BAND":
        second_word, rest = _keyword(where, rest, ["BLIND", "SAFE"])
        name = f"BAND {second_word}"

    if GRAMMAR[name] == _ANYTHING:
        return Rule(where, name, words=tuple(rest.split()))

    numbers = []
    lists = []
    for place, kind in enumerate(GRAMMAR[name], 1):
        found = _ARGUMENT.match(rest)

        # A list that ends the option needs no brackets.
        if kind == _SECTOR_LIST and place == len(GRAMMAR[name]):
            found = _BARE_LIST.match(rest) or found
        if not found:
            raise _wrong_arguments(where, name)
        rest = rest[found.end() :]

        # A bare number will do for a list of one sector, but a list will not do for a number.
        if kind == _SECTOR_LIST:
            lists.append(tuple(map(int, re.findall("[0-9]{1,18}", found.group()))))
        elif found["number"]:
            numbers.append(int(found["number"]))
        else:
            raise _wrong_arguments(where, name)

    if rest.strip():
        raise _wrong_arguments(where, name)
    return Rule(where, name, inverted, tuple(numbers), tuple(lists))


def _wrong_arguments(where: str, name: str) -> FileError:
    arguments = ["(sectors)" if kind == _SECTOR_LIST else "number" for kind in GRAMMAR[name]]
    form = " ".join([name, *arguments])
    return FileError(
        f"{where}: write this option as: {form}".strip(), "rmb-arguments", where=where, option=name
    )


def validate(rule: Rule, level: Level) -> None:
    """Refuse a rule that names a missing sector, or a linedef that does not join two sectors."""
    grammar = GRAMMAR[rule.name]

    sectors = [sector for sector_list in rule.lists for sector in sector_list]
    if _SECTOR in grammar:
        sectors.extend(rule.numbers)
    if sectors and max(sectors) >= level.sector_count:
        raise MapError(
            f"{rule.where}: there is no sector {max(sectors)}. Correct the number.",
            "rmb-bad-sector",
            where=rule.where,
            sector=max(sectors),
        )

    if _LINEDEF in grammar:
        for line in rule.numbers:
            if not _joins_two_sectors(level, line):
                raise MapError(
                    f"{rule.where}: linedef {line} does not join two sectors. Name one that does.",
                    "rmb-bad-line",
                    where=rule.where,
                    line=line,
                )


def _joins_two_sectors(level: Level, line: int) -> bool:
    if line >= level.line_count:
        return False

    front = int(level.lines.front[line])
    back = int(level.lines.back[line])
    return front >= 0 and back >= 0 and front != back
