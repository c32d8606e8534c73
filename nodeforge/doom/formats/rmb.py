"""RMB option files, which shape a REJECT by hand."""

import re
from typing import NamedTuple

from nodeforge.core.text import as_utf8
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.rmb import GRAMMAR, Rule
from nodeforge.errors import FileError, MapError

_WORDS = sorted({name.split()[0] for name in GRAMMAR} | {"INVERT"})
_SECTION = re.compile(r"E[0-9]+M[0-9]+|MAP[0-9]+")
_ARGUMENT = re.compile(r"\s*(?:([0-9]{1,9})\b|\(([0-9\s,]*)\))[\s,]*")


class RmbFile(NamedTuple):
    defaults: list[Rule]
    sections: dict[str, list[Rule]]

    def rules_for(self, map_name: str) -> list[Rule]:
        return self.defaults + self.sections.get(map_name, [])


def read_rmb(name: str, data: bytes) -> RmbFile:
    text = str(as_utf8(data), "utf-8", "replace").partition("\x1a")[0]
    result = RmbFile([], {})
    rules = result.defaults
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = line.partition("#")[0].strip()
        if _SECTION.fullmatch(line.upper()):
            rules = result.sections.setdefault(line.upper(), [])
        elif line:
            rules.append(_rule(f"{name} line {number}", line))
    return result


def _keyword(where: str, line: str, choices: list[str]) -> tuple[str, str]:
    """Take the option that the first word begins, and return the rest of the line."""
    found = re.match(r"\s*([A-Za-z]*)", line)
    word = found[1].upper() if found else ""
    matches = [each for each in choices if word and each.startswith(word)]
    if not found or (word not in matches and len(matches) != 1):
        raise FileError(f"{where}: expected one of {', '.join(matches or choices)}. Correct it.")
    return word if word in matches else matches[0], line[found.end() :]


def _rule(where: str, line: str) -> Rule:
    name, rest = _keyword(where, line, _WORDS)
    if inverted := name == "INVERT":
        name, rest = _keyword(where, rest, ["BAND", "BLIND", "SAFE"])
    if name == "BAND":
        name, rest = _keyword(where, rest, ["BLIND", "SAFE"])
        name = f"BAND {name}"
    if GRAMMAR[name] == "*":
        return Rule(where, name, words=tuple(rest.split()))
    numbers: list[int] = []
    lists: list[tuple[int, ...]] = []
    while (found := _ARGUMENT.match(rest)) and len(numbers) + len(lists) < len(GRAMMAR[name]):
        values = tuple(map(int, re.findall("[0-9]{1,18}", found[0])))
        if GRAMMAR[name][len(numbers) + len(lists)] == "S":
            lists.append(values)
        elif found[1]:
            numbers.append(values[0])
        else:
            break
        rest = rest[found.end() :]
    if rest.strip() or len(numbers) + len(lists) < len(GRAMMAR[name]):
        form = " ".join("(sectors)" if kind == "S" else "number" for kind in GRAMMAR[name])
        raise FileError(f"{where}: write this option as: {name} {form}".strip())
    return Rule(where, name, inverted, tuple(numbers), tuple(lists))


def validate(rule: Rule, level: Level) -> None:
    grammar, lines = GRAMMAR[rule.name], level.lines
    named = [*(s for each in rule.lists for s in each), *(rule.numbers if "s" in grammar else ())]
    if named and max(named) >= level.sector_count:
        raise MapError(f"{rule.where}: there is no sector {max(named)}. Correct the number.")
    for line in rule.numbers if "l" in grammar else ():
        if line >= level.line_count or not 0 <= lines.front[line] != lines.back[line] >= 0:
            raise MapError(
                f"{rule.where}: linedef {line} does not join two sectors. Name one that does."
            )
