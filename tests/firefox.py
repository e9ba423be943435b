"""A stock Firefox, which Playwright cannot drive, through its own Marionette protocol.

What a Playwright page can do too has the same name here.
"""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

ENTER = "\ue007"
PREFERENCES = {
    "marionette.port": 0,  # any free one
    "network.dns.disabled": True,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
    "widget.gtk.overlay-scrollbars.enabled": True,  # as on a phone
}
ANY_WIDTH = ":root { min-width: 0 !important; } #navigator-toolbox { display: none !important; }"


class Firefox:
    """A message is its length, a colon and JSON."""

    def __init__(self, connection, patience):
        self.stream = connection.makefile("rwb")
        self._read()
        self.ask("NewSession", timeouts={"implicit": patience})

    def _read(self):
        length = b""
        while (digit := self.stream.read(1)).isdigit():
            length += digit
        return json.loads(self.stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, answer = self._read()
        assert not error, error
        return answer and answer.get("value")

    def wait_for_selector(self, selector):
        (element,) = self.ask("FindElement", using="css selector", value=selector).values()
        return element

    def click(self, selector):
        self.ask("ElementClick", id=self.wait_for_selector(selector))

    def text(self, selector):
        return self.ask("GetElementText", id=self.wait_for_selector(selector))

    def attribute(self, selector, name):
        return self.ask("GetElementAttribute", id=self.wait_for_selector(selector), name=name)

    def press(self, key):
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.ask("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def goto(self, address):
        self.ask("Navigate", url=address)

    def evaluate(self, function, argument=None):
        return self.ask("ExecuteScript", script=f"return ({function})(arguments[0])", args=[argument])

    def set_viewport_size(self, size):
        frame = self.evaluate("() => ({ width: outerWidth - innerWidth, height: outerHeight - innerHeight })")
        self.ask("SetWindowRect", **{side: size[side] + frame[side] for side in size})


@contextmanager
def firefox(program, profile, patience):
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in PREFERENCES.items()))
    (profile / "chrome").mkdir()
    (profile / "chrome/userChrome.css").write_text(ANY_WIDTH)
    command, port = [program, "--marionette", "--headless", "--profile", profile], profile / "MarionetteActivePort"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not (port.exists() and port.read_text()):
                assert process.poll() is None, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 2 * patience / 1_000) as connection:
                yield Firefox(connection, patience)
        finally:
            process.terminate()
