"""Headless Chromium, driven through its DevTools pipe. It can resolve no host name."""

import base64
import fcntl
import json
import os
import select
import subprocess
import tempfile

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]
KEY_CODES = {
    "Tab": 9,
    "Enter": 13,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "/": 191,
}
TIMEOUT_SECONDS = 180


class Browser:
    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        command_reader, self.command_writer = os.pipe()
        self.reply_reader, reply_writer = os.pipe()

        def move_pipes_to_fds_3_and_4():
            for index, descriptor in enumerate(
                [fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 5) for each in (command_reader, reply_writer)]
            ):
                os.dup2(descriptor, 3 + index)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, f"--user-data-dir={self.profile.name}", "about:blank"],
            preexec_fn=move_pipes_to_fds_3_and_4,
            close_fds=False,
            stderr=subprocess.DEVNULL,
        )
        os.close(command_reader)
        os.close(reply_writer)
        self.read_buffer, self.events, self.last_message_id, self.session = b"", [], 0, {}
        target = self.call_method("Target.createTarget", url="about:blank")
        self.session = self.call_method("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call_method(f"{domain}.enable")

    def close(self):
        os.close(self.command_writer)  # Chromium exits when its command pipe closes.
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            os.close(self.reply_reader)
            self.profile.cleanup()

    def receive_message(self):
        while b"\0" not in self.read_buffer:
            is_ready = select.select([self.reply_reader], [], [], TIMEOUT_SECONDS)[0]
            chunk = os.read(self.reply_reader, 1 << 20) if is_ready else b""
            assert chunk, f"Chromium closed its pipe or sent nothing for {TIMEOUT_SECONDS} seconds"
            self.read_buffer += chunk
        text, self.read_buffer = self.read_buffer.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call_method(self, method, **params):
        self.last_message_id += 1
        message = {"id": self.last_message_id, "method": method, "params": params, **self.session}
        os.write(self.command_writer, json.dumps(message).encode() + b"\0")
        while (reply := self.receive_message()).get("id") != self.last_message_id:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def get_events(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open_page(self, path, scheme="light", width=1200, height=800):
        self.call_method(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False
        )
        self.call_method("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call_method("Page.navigate", url=path.as_uri())
        while not self.get_events("Page.loadEventFired"):
            self.receive_message()

    def evaluate(self, expression):
        reply = self.call_method("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def get_texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((node) => node.textContent)")

    def press_keys(self, *keys):
        for key in keys:
            text = {"Enter": "\r", "/": "/"}.get(key, "")
            for kind in ("keyDown", "keyUp"):
                self.call_method(
                    "Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=KEY_CODES[key]
                )

    def type_text(self, text):
        self.call_method("Input.insertText", text=text)

    def get_errors(self):
        """Returns uncaught exceptions and log entries, which include Content-Security-Policy violations."""
        return self.get_events("Runtime.exceptionThrown") + self.get_events("Log.entryAdded")

    def save_screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call_method("Page.captureScreenshot")["data"]))
