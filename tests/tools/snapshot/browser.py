"""A page in a real Chromium, driven through its debugging pipe. It can reach no host."""
import base64
import fcntl
import json
import os
import select
import subprocess

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1280,1400",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]
PATIENCE_SECONDS = 120
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "ArrowRight": 39, "/": 191}


class Browser:
    def __init__(self, directory):
        (commands, self.commands), (self.answers, answers) = os.pipe(), os.pipe()

        def give_pipes():  # Chromium takes descriptors 3 and 4
            for wanted, pipe in enumerate([fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 5)
                                           for each in (commands, answers)], 3):
                os.dup2(pipe, wanted)

        self.process = subprocess.Popen(
            ["chromium", *FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else []),
             f"--user-data-dir={directory / 'profile'}", "about:blank"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            close_fds=False, preexec_fn=give_pipes)
        os.close(commands)
        os.close(answers)
        self.unread, self.events, self.sent, self.session = b"", [], 0, {}
        self.target = None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        os.close(self.commands)  # which makes Chromium exit
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.process.kill()
            os.close(self.answers)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.answers], [], [], PATIENCE_SECONDS)[0], "Chromium is silent"
            more = os.read(self.answers, 1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(message)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **parameters):
        self.sent += 1
        command = {"id": self.sent, "method": method, "params": parameters, **self.session}
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def assert_clean(self, path):
        """The page ran without an error, and fetched nothing."""
        assert self.heard("Runtime.exceptionThrown") == self.heard("Log.entryAdded") == []
        assert {each["request"]["url"] for each in self.heard("Network.requestWillBeSent")} == {
            path.as_uri()}

    def open(self, path):
        """In a new tab, which takes the place of the last."""
        self.session, last = {}, self.target
        self.target = self.call("Target.createTarget", url="about:blank")
        if last:
            self.call("Target.closeTarget", **last)
        self.session = self.call("Target.attachToTarget", **self.target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.events = []
        self.load("Page.navigate", url=path.as_uri())

    def load(self, method, **parameters):
        """Makes a call that loads a document, and waits until that is drawn."""
        loads = len(self.heard("Page.loadEventFired"))
        self.call(method, **parameters)
        while len(self.heard("Page.loadEventFired")) == loads:
            self.receive()
        self.settle()

    def settle(self):
        self.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")

    def go(self, steps):
        """Back or forward among the entries that the page has added to the history."""
        self.evaluate("new Promise(gone => { addEventListener('popstate', () => gone(true));"
                      f"history.go({steps}); }})")

    def resize(self, width):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900,
                  deviceScaleFactor=1, mobile=False)
        self.settle()

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def click(self, element):
        """With the mouse, near the top left of the element that the expression gives."""
        x, y = self.evaluate(f"""(element => {{
            element.scrollIntoView({{block: 'center'}});
            const box = element.getBoundingClientRect();
            return [box.x + 6, box.y + 6];
        }})({element})""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES[key]}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def paste(self):
        self.call("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])

    def write_screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def write_snapshot(self, path):
        self.call("HeapProfiler.takeHeapSnapshot")
        chunks = self.heard("HeapProfiler.addHeapSnapshotChunk")
        path.write_text("".join(chunk["chunk"] for chunk in chunks))
        return path
