"""Chromium and Firefox, driven with real clicks and keys through WebDriver BiDi.

Firefox speaks that protocol itself, and chromedriver speaks it for Chromium.
"""

import base64
import contextlib
import http.client
import json
import os
import re
import subprocess
import time

import psutil
from websockets.sync.client import connect

from tests.support.installed import program

PATIENCE = 60  # seconds

LAPTOP = (1366, 680)
PHONE = (390, 760)

TAB, ENTER, CONTROL, ESCAPE, END, DOWN = "\ue004\ue006\ue009\ue00c\ue010\ue015"

_FIREFOX_PREFERENCES = {
    "browser.download.folderList": 2,  # the folder that browser.download.dir names
    "browser.download.alwaysOpenPanel": False,
    "browser.newtabpage.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # the pages are files, and it should call no server of its own
}


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the browser never got there"
        time.sleep(0.02)
    return result


@contextlib.contextmanager
def _listening(command, folder, pattern):
    """Start a program with its home in `folder`, and yield the port that it prints."""
    (folder / "Downloads").mkdir()
    log = folder / "log"
    with log.open("w") as file:
        environment = os.environ | {"HOME": str(folder)}
        process = psutil.Popen(command, stdout=file, stderr=subprocess.STDOUT, env=environment)
    try:
        yield int(wait_for(lambda: re.search(pattern, log.read_text(errors="replace")))[1])
    finally:
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


@contextlib.contextmanager
def firefox(folder):
    preferences = _FIREFOX_PREFERENCES | {"browser.download.dir": str(folder / "Downloads")}
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()]
    (folder / "profile").mkdir()
    (folder / "profile/user.js").write_text("\n".join(lines))

    command = [program("firefox-esr"), "--headless", "--no-remote", "--remote-debugging-port=0"]
    command += ["--profile", folder / "profile"]
    with (
        _listening(command, folder, r"BiDi listening on ws://.*:(\d+)\n") as port,
        connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket,
    ):
        browser = Browser(socket, folder)
        browser.send("session.new", capabilities={})
        yield browser.in_new_tab()


@contextlib.contextmanager
def chromium(folder):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += [f"--user-data-dir={folder / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it

    options = {"binary": program("chromium"), "args": flags}
    wanted = {
        "capabilities": {"alwaysMatch": {"webSocketUrl": True, "goog:chromeOptions": options}}
    }

    command = [program("chromedriver"), "--port=0"]
    with _listening(command, folder, r"successfully on port (\d+)\.") as port:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as driver:
            driver.request("POST", "/session", json.dumps(wanted))
            session = json.load(driver.getresponse())["value"]

        assert "error" not in session, session
        with connect(session["capabilities"]["webSocketUrl"], proxy=None, max_size=None) as socket:
            yield Browser(socket, folder).in_new_tab()


class Browser:
    """One tab. What it downloads goes to Downloads in `folder`."""

    def __init__(self, socket, folder):
        self.socket = socket
        self.folder = folder
        self.sent = 0

    def send(self, method, **params):
        self.sent += 1
        self.socket.send(json.dumps({"id": self.sent, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(PATIENCE))).get("id") != self.sent:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def in_new_tab(self):
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        return self

    def tell_tab(self, method, **params):
        return self.send(f"browsingContext.{method}", context=self.tab, **params)

    def open(self, page, size=LAPTOP):
        self.tell_tab("setViewport", viewport={"width": size[0], "height": size[1]})
        self.tell_tab("navigate", url=page.as_uri(), wait="complete")
        wait_for(lambda: self.value("document.documentElement.dataset.ready ?? null"))

    def reload(self):
        self.tell_tab("reload", wait="complete")
        wait_for(lambda: self.value("document.documentElement.dataset.ready ?? null"))

    def value(self, expression):
        """Evaluate some JavaScript, in which `all(selector)` lists elements."""
        finder = "selector => [...document.querySelectorAll(selector)]"
        script = f"(all => JSON.stringify({expression}))({finder})"
        target = {"context": self.tab}
        reply = self.send("script.evaluate", expression=script, target=target, awaitPromise=False)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"].get("value", "null"))

    def texts(self, selector):
        return self.value(f"all({selector!r}).map(each => each.textContent)")

    def _find(self, selector, text):
        return f"all({selector!r}).find(each => each.textContent.includes({text!r}))"

    def box(self, selector, text=""):
        return self.value(f"{self._find(selector, text)}.getBoundingClientRect()")

    def click(self, selector, text=""):
        """Click the middle of the first element that holds some text."""
        self.value(f"{self._find(selector, text)}.scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector, text)
        x = int(box["x"] + box["width"] / 2)
        y = int(box["y"] + box["height"] / 2)

        actions = [{"type": "pointerMove", "x": x, "y": y}]
        actions += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", actions)

    def type(self, keys):
        self._keys([(kind, key) for key in keys for kind in ("keyDown", "keyUp")])

    def control(self, key):
        self._keys([("keyDown", CONTROL), ("keyDown", key), ("keyUp", key), ("keyUp", CONTROL)])

    def _keys(self, strokes):
        self._perform("key", [{"type": kind, "value": key} for kind, key in strokes])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.tab, actions=[source])

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.tell_tab("captureScreenshot")["data"]))
