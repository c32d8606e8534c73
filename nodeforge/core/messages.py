"""Turning a code and its figures into a message. Each game has a table of its sentences."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nodeforge.core.wording import SHOWN, counted, folded, plural
from nodeforge.reports import Message, Severity, as_data

if TYPE_CHECKING:
    from numpy.typing import NDArray

Sentences = Mapping[str, tuple[Severity, str]]
"""The severity and the sentence of each code. A sentence names its figures in braces."""


def worded(
    sentences: Sentences, code: str, at: tuple[float, float] | None, figures: Mapping[str, Any]
) -> Message:
    """Make the message that has this code. `at` is its place, in map units."""
    severity, sentence = sentences[code]
    data = as_data(dict(figures))
    at = at and (float(at[0]), float(at[1]))
    text = _Wording().format(sentence, **data)
    return Message(severity=severity, code=code, text=text, at=at, figures=data)


def some(noun: str, which: "NDArray[Any]") -> dict[str, Any]:
    """Make a figure of records, given by flag or by index. It reads as "linedefs 3, 7"."""
    indices = which.nonzero()[0] if which.dtype == bool else which
    return {"kind": noun, "count": len(indices), "first": indices[:SHOWN].tolist()}


def few(names: Sequence[str]) -> dict[str, Any]:
    """Make a figure of the first few names. It reads as "a, b and 5 more"."""
    return {"count": len(names), "first": list(names[:SHOWN])}


def extended(message: Message, words: str, **figures: Any) -> Message:
    """Return a message with more words at its end, and their figures."""
    return replace(message, text=message.text + words, figures=message.figures | as_data(figures))


class _Wording(string.Formatter):
    """Also words records, messages within messages, and lists.

    A list's format is its separator, and a count's may be a noun: "{count:place}".
    """

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return (format_spec or ", ").join(self.format_field(each, "") for each in value)
        if format_spec.isidentifier() and len(format_spec) > 1:
            return counted(value, format_spec)
        if not isinstance(value, dict):
            return format(value, format_spec)
        if "text" in value:
            return str(value["text"])

        names = folded(value["first"], value["count"])
        return f"{plural(value['kind'], value['count'])} {names}" if "kind" in value else names
