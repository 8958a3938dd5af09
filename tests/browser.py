"""Drives a headless Chromium through its DevTools pipe. It can look up no host, so it stays on this machine."""

import base64
import itertools
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager

import pytest

PATIENCE_SECONDS = 120
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
]


@contextmanager
def chromium():
    """A `Tab`. The test is skipped if there is no Chromium."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3, answers on 4, and ends when they close.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
            yield Tab(process)


class Tab:
    def __init__(self, process):
        self._process, self._ids, self._unread, self._session = process, itertools.count(1), b"", {}
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)

    def call(self, method, **params):
        """The result of a DevTools command."""
        number = next(self._ids)
        command = {"id": number, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self._next_message()).get("id") != number:
            pass
        return message.get("result", {})

    def evaluate(self, expression):
        """The value of some JavaScript; None if it fails, as it does while a page is replaced."""
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return None if "exceptionDetails" in answer else answer.get("result", {}).get("value")

    def wait_for(self, expression):
        """The first value of `expression` that is true."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := self.evaluate(expression)):
            assert time.monotonic() < deadline, f"{expression}\n{self.evaluate('document.body.innerText')}"
            time.sleep(0.1)
        return value

    def resize(self, width, height=800):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, address):
        """Load a page anew, also if only the part after # differs."""
        self._replace_page("Page.navigate", url="about:blank")
        self._replace_page("Page.navigate", url=address)

    def reload(self):
        self._replace_page("Page.reload")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def _replace_page(self, method, **params):
        self.evaluate("window.isOld = true")
        self.call(method, **params)
        self.wait_for("!window.isOld && document.readyState == 'complete'")

    def _next_message(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0], "Chromium does not answer"
            chunk = self._process.stdout.read(2**20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
