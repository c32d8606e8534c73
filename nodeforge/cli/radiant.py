"""Radiant's build monitor, which `-connect` names.

Radiant starts a step of a build and waits five seconds for it to connect. It shows the messages of
the XML document that the step sends, and starts the next step when the connection closes, unless
one of them was an error. The document travels in packets: a length, some text, and a zero.
"""

import contextlib
import html
import socket
import struct
from collections.abc import Iterable, Sequence

from nodeforge.cli.console import printable, say, show

_OPENING = '<?xml version="1.0"?><q3map_feedback version="1">'
_PACKET_TEXT = 1000  # bytes, since Radiant takes at most 1,024 in a packet
_PATIENCE = 3  # seconds to wait for Radiant

# The levels of a message.
_PLAIN = 1
_WARNING = 2
_ERROR = 3


class Monitor(contextlib.ExitStack):
    """Prints messages, and sends them to Radiant too. Leaving its `with` block ends the step."""

    def __init__(self, address: str | None) -> None:
        super().__init__()
        self._socket: socket.socket | None = None
        if address is None:
            return

        host, _, port = address.rpartition(":")
        try:
            if not host or not 0 < int(port) < 1 << 16:
                raise ValueError("it is not HOST:PORT")
            self._socket = self.enter_context(
                socket.create_connection((host, int(port)), _PATIENCE)
            )
        except (OSError, ValueError) as error:
            self.warn(f"cannot reach Radiant at {address} ({error}), so it will show no messages.")
        self._send(_OPENING)

    def tell(self, text: str) -> None:
        show(text)
        self._send_message(_PLAIN, text)

    def warn(self, text: str) -> None:
        say("warning", text)
        self._send_message(_WARNING, f"warning: {text}")

    def stop_build(self, text: str) -> None:
        """Send an error, so that Radiant starts no later step. The caller prints it."""
        self._send_message(_ERROR, f"error: {text}")

    def show_leak(self, trail: Iterable[Sequence[float]]) -> None:
        """Have Radiant draw a leak's trail. It stops the build, if the user has set it to."""
        points = "".join(f"<point>{x:f} {y:f} {z:f}</point>" for x, y, z in trail)
        self._send_message(_ERROR, "the map leaks", f"<polyline>{points}</polyline>")

    def _send_message(self, level: int, text: str, elements: str = "") -> None:
        escaped = html.escape(printable(text))
        self._send(f'<message level="{level}">{escaped}\n{elements}</message>')

    def _send(self, xml: str) -> None:
        if self._socket is None:
            return

        data = xml.encode("ascii", "xmlcharrefreplace")
        try:
            for start in range(0, len(data), _PACKET_TEXT):
                text = data[start : start + _PACKET_TEXT] + b"\0"
                self._socket.sendall(struct.pack("<i", len(text)) + text)
        except OSError:
            self._socket = None  # the build is still worth having if Radiant has gone
