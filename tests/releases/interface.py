"""Describing nodeforge's public interface as JSON, and comparing two such descriptions.

`pin.py` stores a release's description, and the tests make the same one of today's code. Nothing
here names an internal module, so the package may be rearranged freely.
"""

import argparse
import contextlib
import dataclasses
import inspect
import os
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import nodeforge
from nodeforge.cli.main import main
from nodeforge.cli.zdbsp import main as zdbsp_main

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.json"))

Json = dict[str, Any]

# Each flag is tried with these, which pins what it accepts without naming its converter.
SAMPLE_VALUES = ["7", "1.5", "100,200", "800M", "2GiB", "word"]

# Ctrl-C arrives just as the command opens its first WAD.
INTERRUPT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".wad"):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
"""


def describe_parameters(function: Callable[..., Any]) -> Json:
    """Return each parameter's kind, and its position and default if it has them."""
    parameters = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        facts: Json = {"kind": parameter.kind.name}
        if parameter.kind < parameter.KEYWORD_ONLY:
            facts["position"] = position
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        facts["required"] = parameter.default is parameter.empty and not is_variadic
        if parameter.default is not parameter.empty:
            facts["default"] = repr(parameter.default)
        parameters[parameter.name] = facts
    return parameters


def describe_fields(cls: type) -> Json:
    """Return a dataclass's fields as the parameters of its constructor."""
    parameters = describe_parameters(cls)
    for field in dataclasses.fields(cls):
        if field.default_factory is not dataclasses.MISSING:
            parameters[field.name]["default"] = repr(field.default_factory())
    return parameters


def describe_name(name: str) -> Json:
    """Describe one name of `nodeforge.__all__`."""
    value = getattr(nodeforge, name)
    if not inspect.isclass(value):
        return {"kind": "function", "parameters": describe_parameters(value)}
    if issubclass(value, BaseException):
        return {"kind": "exception", "caught_by": [base.__name__ for base in value.__mro__]}
    if name in ("Blockmap", "Level", "Map", "Tree"):  # their constructors are not public
        return {"kind": "class"}
    if dataclasses.is_dataclass(value):
        return {
            "kind": "dataclass",
            "frozen": value.__dataclass_params__.frozen,
            "parameters": describe_fields(value),
        }
    return {"kind": "class", "parameters": describe_parameters(value)}


def make_examples() -> Json:
    """Return an instance of each class that has public members besides its fields."""
    level = nodeforge.Level.from_arrays(
        vertices=[(0, 0), (0, 128), (128, 128), (128, 0)],
        lines=[(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)],
        sectors=[(1, -1), (1, -1), (0, -1), (0, -1), (0, 1)],
    )
    examples = [
        level,
        nodeforge.read_maps(level.to_wad("MAP01"))[0],
        nodeforge.build_tree(level),
        nodeforge.build_blockmap(level),
        nodeforge.Textmap(b'namespace = "dsda";'),
        nodeforge.BuildReport(),
        nodeforge.FileReport(path=""),
        nodeforge.CheckReport(),
        nodeforge.FileCheck(path=""),
        nodeforge.MapCheck(name=""),
        nodeforge.Quake3Report(path="", output=""),
    ]
    return {type(example).__name__: example for example in examples}


def describe_member(example: object, name: str) -> Json:
    """Describe a member as a caller sees it, so that a field may become a property."""
    value = getattr(example, name)
    if not callable(value):
        return {"kind": "attribute"}
    needs_instance = getattr(value, "__self__", None) is example
    return {
        "kind": "method" if needs_instance else "class method",
        "parameters": describe_parameters(value),
    }


def describe_commands() -> Json:
    """Return the flags of `nodeforge` and of each subcommand, from the parser that it makes."""
    stop = mock.patch.object(
        argparse.ArgumentParser, "parse_known_args", autospec=True, side_effect=SystemExit
    )
    with stop as parse, contextlib.suppress(SystemExit):
        main([])
    top = parse.call_args.args[0]

    parsers = {"nodeforge": top}
    for action in top._actions:
        if action.nargs == argparse.PARSER:
            parsers |= {f"nodeforge {name}": parser for name, parser in action.choices.items()}
    return {name: {"flags": describe_flags(parser)} for name, parser in parsers.items()}


def describe_flags(parser: argparse.ArgumentParser) -> Json:
    """Describe each spelling of each flag. A positional argument goes by its position."""
    flags = {}
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        facts = {
            "values": action.nargs,
            "repeats": isinstance(action, argparse._AppendAction),
            "required": action.required,
            "default": repr(default_of(action)),
            "accepts": accepted_values(action),
        }
        if action.option_strings:
            facts["same_as"] = sorted(action.option_strings)
        for spelling in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            flags[spelling] = facts
    return flags


def default_of(action: argparse.Action) -> object:
    if isinstance(action.default, str) and action.type:
        return action.type(action.default)
    return action.default


def accepted_values(action: argparse.Action) -> list[str]:
    """Return those of a flag's choices, in either case, and of the samples that it takes."""
    if action.nargs == 0:
        return []
    choices = list(action.choices or ())
    convert = action.type or str

    accepted = []
    for text in [*choices, *map(str.upper, choices), *SAMPLE_VALUES]:
        with contextlib.suppress(ValueError, argparse.ArgumentTypeError):
            value = convert(text)
            if not choices or value in choices:
                accepted.append(text)
    return accepted


def describe_zdbsp_run(flags: str, wad: Path, folder: Path) -> Json:
    """Run `nodeforge-zdbsp` in an empty folder, and return the files and formats that it made."""
    with contextlib.chdir(folder):
        status = zdbsp_main([*flags.split(), str(wad)])

    written = {}
    for path in sorted(folder.iterdir()):
        first_map = nodeforge.check(path, rays=100, viewpoints=1, jobs=1).files[0].maps[0]
        written[path.name] = {"nodes": first_map.nodes, "gl": first_map.gl}
    return {"status": status, "written": written}


def run_command(line: str, folder: Path, interrupt: bool = False) -> subprocess.CompletedProcess:
    """Run a command in a process of its own, by the entry point that an install would use."""
    command, *arguments = shlex.split(line)
    if command == "python":
        start = []
    else:
        scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
        module, function = scripts[command].split(":")
        code = f"import sys, {module}; sys.exit({module}.{function}())"
        start = ["-c", INTERRUPT + code if interrupt else code]
    return subprocess.run(
        [sys.executable, *start, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(nodeforge.__file__).parents[1])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def find_breaks(old: Any, new: Any, where: str = "") -> list[str]:
    """Say how `new` breaks a caller of `old`. Additions break nobody, unless they are required."""
    if isinstance(old, list) and isinstance(new, list):
        return [f"{where}: {item!r} is gone" for item in old if item not in new]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [f"{where}: was {old!r}, is {new!r}"]

    breaks = []
    for key, value in old.items():
        if key not in new:
            breaks.append(f"{where}/{key} is gone")
        elif key == "required" and value is True:
            continue  # it may become optional
        elif key == "values" and value is None and new[key] == "+" and "/argument " in where:
            continue  # an argument that took one value may take several
        elif key == "default" and old.get("repeats") and {value, new[key]} == {"None", "[]"}:
            continue  # both mean that the flag was not given
        else:
            breaks += find_breaks(value, new[key], f"{where}/{key}")

    for key, value in new.items():
        if key not in old and isinstance(value, dict) and value.get("required") is True:
            breaks.append(f"{where}/{key} is new, and required")
    return breaks
