"""Headless Chromium, and the stock OHIF viewer in front of an Orthanc. Neither reaches beyond loopback."""

import os
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests.support.outside import ROOT, program
from tests.support.servers import HOST
from tests.support.web import PASSWORD

_FLAGS = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--enable-unsafe-swiftshader",  # OHIF draws with WebGL
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}",
]


@contextmanager
def chromium():
    executable = program("chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_FLAGS)


def new_page(browser, width=1440, height=900):
    """A page with cookies of its own. Its `faults` are the errors that scripts left uncaught."""
    context = browser.new_context(viewport={"width": width, "height": height}, locale="en-GB")
    context.set_default_timeout(120_000)
    page = context.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error.stack))
    return page


def log_in(page, name, password=PASSWORD):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def pick(within, fact, value):
    within.get_by_role("group", name=fact, exact=True).get_by_role("button", name=value, exact=True).click()


@contextmanager
def ohif(port, pacs_url, thyrad_url):
    """Serves OHIF's built files with our example configuration, and passes DICOMweb on to the PACS."""
    folder = Path(os.environ.get("THYRAD_TEST_OHIF", ROOT / ".cache" / "ohif"))
    if not (folder / "index.html").exists():
        pytest.skip("OHIF's built files are absent; see .ci/run, or set THYRAD_TEST_OHIF")
    config = (
        (ROOT / "viewer" / "app-config.example.js").read_text().replace("http://localhost:8080", thyrad_url)
    )

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            with suppress(ConnectionError):
                if self.path == "/app-config.js":
                    self.answer(200, "text/javascript", config.encode())
                elif self.path.startswith("/dicom-web/"):
                    headers = {name: self.headers[name] for name in ("Accept", "Host")}
                    passed = requests.get(pacs_url + self.path, headers=headers, timeout=120)
                    self.answer(passed.status_code, passed.headers.get("Content-Type", ""), passed.content)
                else:
                    self.path = "/" if self.path.startswith("/viewer?") else self.path
                    super().do_GET()

        def answer(self, status, content_type, body):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server((HOST, port), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{port}"
        finally:
            server.shutdown()
