"""Headless Chromium, driven with real mouse and key events over its debugging pipe."""

import json
import os
import select
import subprocess

import pytest
from harness import TIMEOUT, need, wait_until

# Without --allow-pre-commit-input, a page may drop the input that comes before its first frame.
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1200,800
--allow-pre-commit-input""".split()


class Browser:
    def __init__(self, box):
        need("chromium")
        flags = [*FLAGS, f"--user-data-dir={box / 'chromium'}", *([] if os.geteuid() else ["--no-sandbox"])]
        self.log = box / "chromium.log"
        self.process = box.start("sh", "-c", f'exec chromium "$@" 3<&0 4>&1 >{self.log.name} 2>&1', "sh", *flags,
                                 stdin=subprocess.PIPE, text=False, bufsize=0)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")
        self.call("Network.enable")

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            if not more and "No usable sandbox" in self.log.read_text():
                pytest.skip("Chromium has no sandbox here: it needs user namespaces, or chromium-sandbox")
            assert more, self.log.read_text()
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self.calls:
            self.events.append(message)
        return message.get("result", {})

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        loaded = f"location.href == '{path.as_uri()}' && document.readyState == 'complete'"
        wait_until(lambda: self.evaluate(loaded), "the page to load")

    def point(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
