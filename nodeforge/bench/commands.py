"""From a command as the user wrote it to the arguments of a process. No shell is involved."""

import os
import re
import shlex
import shutil
import site
import sys
from collections.abc import Iterator
from pathlib import Path

from nodeforge.core.jit.store import cache_root
from nodeforge.errors import UsageError

OURS = "nodeforge build {in} -o {out}"

_PLACEHOLDER = re.compile(r"\{(in|out|cwd)\}")
_NOT_IN_LABELS = ("{in}", "{out}", "-o")
_SHELL_OPERATORS = ("|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1")


def words_of(command: str) -> list[str]:
    """Split a command at the spaces outside quotes."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = ""  # Windows' paths are full of backslashes

    try:
        words = list(lexer)
    except ValueError:
        raise UsageError(f"a quote is not closed in the command: {command}") from None

    if not words or not words[0]:
        raise UsageError('a command names no program. Write one like "zdbsp {in} -o {out}".')
    return words


def label_of(command: str) -> str:
    """Shorten a command to the program's name and its options."""
    name, *arguments = words_of(command)
    options = [word for word in arguments if word not in _NOT_IN_LABELS]
    return " ".join([os.path.basename(name), *options])


def is_ours(command: str) -> bool:
    """Tell whether a command runs this very installation of nodeforge."""
    return words_of(command)[0] in ("nodeforge", "nodeforge-zdbsp", "nodeforge-q3map2")


def program(name: str) -> str | None:
    """Return a program's full path. One that is installed beside Python comes before PATH's."""
    beside_python = shutil.which(name, path=os.path.dirname(sys.executable))
    found = beside_python or shutil.which(name)
    return os.path.abspath(found) if found else None


def arguments_of(command: str, source: str, output: str) -> list[str]:
    """Return the arguments that run a command, or raise FileNotFoundError if it has no program."""
    paths = {"in": source, "out": output, "cwd": os.getcwd()}

    # Each word is filled in once, after the split, so nothing in a path has any meaning.
    name, *arguments = (
        _PLACEHOLDER.sub(lambda match: paths[match[1]], word) for word in words_of(command)
    )
    if name == "nodeforge":
        return [sys.executable, "-m", "nodeforge", *arguments]

    found = program(name)
    if found is None:
        raise FileNotFoundError(f"there is no program {name}. Install it, or give its path.")
    return [found, *arguments]


def variables_of(command: str) -> dict[str, str]:
    """Return a command's environment. Ours must find its code and kernels from any folder."""
    variables = dict(os.environ)
    if not is_ours(command):
        return variables

    variables["NODEFORGE_CACHE"] = os.path.abspath(cache_root())

    # A checkout may have been found only through the current folder.
    home = str(Path(__file__).parents[2])
    if home not in site.getsitepackages():
        search_path = filter(None, [home, variables.get("PYTHONPATH")])
        variables["PYTHONPATH"] = os.pathsep.join(search_path)
    return variables


def likely_mistakes(command: str) -> Iterator[str]:
    """Describe the words of a command that would work at a prompt, but will not work here."""
    for word in words_of(command)[1:]:
        if word in _SHELL_OPERATORS:
            yield f"no shell reads a command, so {word} is only an argument. Use a script."
        elif not os.path.isabs(word) and os.path.isfile(word):
            yield f"a command runs in a scratch folder. For your own {word}, write {{cwd}}/{word}."
